import json

import pytest
from click.testing import CliRunner

from tests.service.servers import KEY, new_name
from tests.support.console_blocks import ROOT, check_console_blocks, shell_in
from whytree.service.cli import main
from whytree.service.client import Client


@pytest.fixture
def whytree(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, url=server.url):
        runner = CliRunner(env={"WHYTREE_URL": url, "WHYTREE_KEY": KEY})
        # With colour on, click strips no escape sequence by itself.
        result = runner.invoke(main, list(map(str, arguments)), catch_exceptions=False, color=True)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.mark.slow
def test_the_release_in_the_manual_goes_as_shown(server, tmp_path):
    page = (ROOT / "docs/releasing.md").read_text(encoding="utf-8")
    check_console_blocks(page, shell_in(tmp_path, WHYTREE_URL=server.url, WHYTREE_KEY=KEY))


def test_a_training_takes_the_offline_options_and_inherits_the_rest(whytree, worked):
    name, table = new_name(), new_name()
    whytree("datasets", "upload", worked / "loan.csv", "--name", table)
    assert table in whytree("datasets", "list").stdout
    train = ("models", "train", name, "--target=decision", "--algorithm=cart", "--json")
    first = json.loads(whytree(*train, "--dataset", table, "--ignore=age", "--param=max_depth=1").stdout)
    second = json.loads(whytree(*train, worked / "loan.csv", "--delimiter=,").stdout)
    assert (first["depth"], second["depth"], second["ignore"]) == (1, 2, ["age"])
    assert "either FILE or --dataset" in whytree(*train, status=2).stderr
    whytree("datasets", "upload", worked / "loan.csv", "--name", table)
    assert "2 datasets are called" in whytree(*train, "--dataset", table, status=2).stderr


def test_a_terminal_sees_a_progress_bar(whytree, loans, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")  # Tells rich that it writes to a terminal.
    result = whytree("models", "train", new_name(), "--dataset", loans, "--target=decision", "--json")
    assert "100%" in result.stderr and json.loads(result.stdout)["version"] == 1


def test_users_text_stays_text(whytree, tmp_path):
    name, trap = f"[red]{new_name()}", "\x1b[2J\x9b\u202e[bold]"
    rows = "".join(f"{size},{trap if size < 6 else 'fine'}\n" for size in range(12))
    (tmp_path / "t.csv").write_text(f"size,kind\n{rows}", encoding="utf-8")
    whytree("models", "train", name, "t.csv", "--target=kind", "--algorithm=cart")
    whytree("models", "promote", name, 1, "--alias=staging", f"--note={trap}\nforged")
    predict = ("models", "predict", name, "-f", "size=1")
    for arguments in (("models", "show", name), ("models", "history", name, "--alias=staging"), predict):
        for output in (whytree(*arguments).output, whytree(*arguments, "--json").output):
            assert not set(output) & set("\x1b\x9b\u202e") and "\nforged" not in output
        assert "[bold]" in whytree(*arguments).output
    assert json.loads(whytree(*predict, "--json").stdout)["prediction"] == trap
    assert name in whytree("models", "list").stdout


def test_a_version_travels_as_a_file(whytree, loan):
    whytree("models", "export", loan, "-o", "loan.json")
    imported = json.loads(whytree("models", "import", new_name(), "loan.json", "--json").stdout)
    assert imported["sha256"] == json.loads(whytree("models", "show", loan, "--json").stdout)["sha256"]
    assert "owns_house = no" in whytree("models", "export", loan, "--format=text").stdout


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_bad_row_fails_the_command_and_the_rest_are_answered(whytree, loan, tmp_path, flags):
    (tmp_path / "rows.csv").write_text("owns_house,monthly_income,error\nno,4200,x\nno,abc,\n")
    result = whytree("models", "predict", loan, "rows.csv", "--what-if", *flags, status=1)
    assert "THEN reject" in result.stdout
    assert "1 of the rows got no answer. Data row 2" in result.stderr


def test_a_refusal_is_a_message_and_for_scripts_problem_json(whytree):
    result = whytree("models", "show", new_name(), "--json", status=1)
    assert json.loads(result.stdout)["detail"] in result.stderr


def test_ctrl_c_cancels_the_training(whytree, cramped, worked, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Client, "wait_for", interrupted)
    name = new_name()
    whytree("models", "train", name, worked / "loan.csv", "--target=decision", url=cramped.url, status=1)
    assert [job["state"] for job in cramped.all_items("/trainings") if job["model"] == name] == ["cancelled"]


def test_a_regression_is_compared_challenged_and_gated(whytree, worked):
    name = new_name()
    train = ("models", "train", name, worked / "loan.csv", "--target=monthly_income", "--algorithm=cart")
    whytree(*train, "--param=max_depth=1")
    whytree(*train)
    assert "version 2 is the challenger" in whytree("models", "challenger", name, 2).stdout
    unused = whytree("models", "compare", name).stdout
    assert "Settings:\n  params.max_depth: 1 → " in unused and "0 of 0" not in unused
    whytree("models", "predict", name, worked / "loan.csv")
    assert "of 36 recent decisions" in whytree("models", "compare", name).stdout
    assert "mean absolute" in whytree("models", "challenger", name).stdout
    assert "no challenger" in whytree("models", "challenger", name, "--remove").stdout
    assert "rmse of at most 0.0" in whytree("models", "gate", name, "--metric=rmse", "--at-most=0").stdout
    assert "add --force" in whytree("models", "promote", name, 2, status=1).stderr
    assert "has no gate" in whytree("models", "gate", name, "--remove").stdout
    assert whytree("models", "list", name).stdout.count("rmse") == 2


def test_a_first_version_with_one_answer_is_plain_in_the_summary(whytree, tmp_path):
    (tmp_path / "flat.csv").write_text("x,y\n" + "1,good\n2,good\n" * 20 + "1,bad\n2,bad\n")
    result = whytree("models", "train", new_name(), "flat.csv", "--target=y", "--algorithm=cart")
    assert "gives everyone the same answer, and it is in production" in result.stdout


def test_a_search_takes_its_metric(whytree, worked):
    options = ("--target=decision", "--algorithm=cart", "--search=max_depth=1,2", "--search-metric=log_loss")
    result = whytree("models", "train", new_name(), worked / "loan.csv", *options, "--json")
    assert json.loads(result.stdout)["search"]["metric"] == "log_loss"
