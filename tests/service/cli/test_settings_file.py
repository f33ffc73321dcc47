import json

import pytest

from tests.service.servers import KEY, new_name

SETTINGS = """
target = "decision"
algorithm = "cart"
adverse = "reject"
validation = {folds = 3}
params = {max_depth = 2, min_samples_leaf = 2}
derived = {backed = "owns_house == 'yes' or monthly_income > 5000"}
bands = [{name = "A", from = 0, action = "accept"}, {name = "B", from = 0.5, action = "refuse"}]

[[policy]]
name = "schooling"
action = "refer"
when = [{feature = "education", op = "in", value = ["school"]}]
"""


@pytest.fixture
def settings(tmp_path):
    (path := tmp_path / "loans.toml").write_text(SETTINGS)
    return path


def test_one_file_trains_offline_and_on_the_service(whytree, worked, settings, server, monkeypatch, tmp_path):
    monkeypatch.setenv("WHYTREE_URL", server.url)
    monkeypatch.setenv("WHYTREE_KEY", KEY)
    name, given = new_name(), (worked / "loan.csv", "--settings", settings, "--param=max_depth=1")
    assert "on validation rows" in whytree("train", *given, "-o", "model.json").stdout
    version = json.loads(whytree("models", "train", name, *given, "--json").stdout)
    assert version["sha256"] == json.loads((tmp_path / "model.json").read_text())["sha256"]
    assert (version["params"]["max_depth"], version["params"]["min_samples_leaf"]) == (1, 2)
    settings.write_text(SETTINGS.replace('"refer"', '"refuse"'))
    revised = whytree("models", "revise", name, "--settings", settings)
    assert "policy: schooling (refuse)" in revised.stdout
    assert "Passed over" in revised.stderr
    assert "best: " in whytree("models", "profit", name, "--gain=1", "--loss=3").stdout


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("target = ", "is not TOML"),
        ('target = "decision"\npolcy = []', "polcy"),
        ('target = "decision"\nignore = "age"', "ignore"),
        ('model = "mine"', "on the command line"),
        ('algorithm = "cart"', "--target"),
        ('target = "decision"\nvalidation = {dataset = "x"}', "dataset of the service"),
    ],
)
def test_a_bad_file_is_refused(whytree, worked, settings, text, said):
    settings.write_text(text)
    result = whytree("train", worked / "loan.csv", "--settings", settings)
    assert result.exit_code and said in result.stderr
