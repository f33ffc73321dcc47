import csv
import io
import subprocess
import sys

import pytest


@pytest.fixture
def score(whytree, train_loan, tmp_path):
    train_loan("-o", "model.json")

    def score(content, *options):
        (tmp_path / "rows.csv").write_text(content, encoding="utf-8")
        result = whytree("predict", "model.json", "rows.csv", *options)
        return result, list(csv.DictReader(io.StringIO(result.stdout)))

    return score


def test_train_prints_the_tree_and_its_scores(train_loan):
    result = train_loan()
    assert result.exit_code == 0
    assert "monthly_income <= 5000 → reject" in result.stdout
    assert "training: accuracy 1," in result.stdout
    assert "validation (5 folds): accuracy" in result.stdout


def test_params_are_json_or_bare_words(train_loan):
    assert "2 leaves" in train_loan("--param", "max_depth=1", "--param", "criterion=entropy").stdout


def test_a_large_regression_tree_is_cut_short_and_says_so(whytree, tmp_path):
    (tmp_path / "line.csv").write_text("x,y\n" + "".join(f"{x},{x}\n" for x in range(256)))
    printed = whytree("train", "line.csv", "--target", "y", "--algorithm", "cart").stdout
    assert "256 leaves, depth 8 (the top 5 levels are shown)" in printed
    assert "rmse" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "decison"], "Did you mean 'decision'?"),
        (["--algorithm", "magic"], "'cart'"),
        (["--param", "max_dept=3"], "Did you mean 'max_depth'?"),
        (["--param", "max_depth=deep"], "whole number"),
        (["--param", "max_depth"], "has no value"),
        (["--param", "max_depth=1", "--param", "max_depth=2"], "given twice"),
        (["--ignore", "nothing"], "no column 'nothing'"),
        (["-o", "nowhere/model.json"], "does not exist"),
    ],
)
def test_a_bad_training_is_a_plain_message_and_saves_nothing(train_loan, tmp_path, options, message):
    result = train_loan("-o", "model.json", *options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_model_never_overwrites_the_table(whytree, tmp_path):
    (tmp_path / "table.csv").write_text("x,y\n1,a\n")
    assert "overwrite" in whytree("train", "table.csv", "--target", "y", "-o", "./table.csv").stderr
    assert (tmp_path / "table.csv").read_text() == "x,y\n1,a\n"


def test_predict_writes_answers_beside_the_files_own_columns(score):
    result, rows = score("id,monthly_income,owns_house\n007,4200.0, No \n", "--explain")
    assert result.exit_code == 0
    assert rows == [
        {
            "id": "007",
            "monthly_income": "4200.0",
            "owns_house": " No ",
            "prediction": "reject",
            "probability_approve": "0",
            "probability_reject": "1",
            "rule_id": "2",
            "explanation": "IF owns_house = no AND monthly_income <= 5000 THEN reject",
            "reasons": "",
            "reason_codes": "",
            "warnings": "",
            "error": "",
        }
    ]


def test_a_bad_row_gets_an_error_and_the_rest_are_answered(score):
    result, rows = score("owns_house,monthly_income\nno,abc\nno,\nno,6000\n")
    assert result.exit_code == 1
    assert "Data row 1: 'monthly_income' must be" in result.stderr
    assert [row["prediction"] for row in rows] == ["", "reject", "approve"]
    assert "'abc'" in rows[0]["error"]
    assert rows[1]["warnings"] == "missing_value: monthly_income"


def test_a_column_that_the_model_tests_must_be_there(score):
    result, rows = score("owns_house,monthly income\nno,1\n")
    assert (result.exit_code, rows) == (1, [])
    assert "'monthly_income', which the file lacks. The nearest column is 'monthly income'" in result.stderr


def test_the_models_schema_decides_the_types(score, whytree, tmp_path):
    (tmp_path / "codes.csv").write_text("code,y\n1.0,yes\n1,no\nx,no\ny,no\n")
    whytree("train", "codes.csv", "--target", "y", "--algorithm", "cart", "-o", "model.json")
    assert [row["prediction"] for row in score("code\n1.0\n1\n")[1]] == ["yes", "no"]


def test_beside_a_decimal_comma_a_point_only_marks_thousands(score):
    _, rows = score(
        "owns_house;monthly_income\nno;5000,5\nno;6.000\nno;6.5\n", "--delimiter=;", "--decimal=,"
    )
    assert [row["prediction"] for row in rows] == ["approve", "approve", ""]
    assert "6.5" in rows[2]["error"]


def test_own_columns_are_neither_shadowed_nor_run_by_a_spreadsheet(score):
    [row] = score("owns_house,monthly_income,prediction\nno,-5,=1+1\n")[1]
    assert (row["monthly_income"], row["prediction"], row["whytree_prediction"]) == ("-5", "'=1+1", "reject")


def test_a_file_that_is_no_model_is_refused(whytree, worked):
    result = whytree("predict", worked / "loan.csv", worked / "loan.csv")
    assert result.exit_code == 1
    assert "not a whytree model" in result.stderr


def test_the_command_starts_without_heavy_imports():
    code = "import sys, whytree.service.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "flask", "sqlalchemy", "rich"} & set(loaded)


def test_predict_gives_reasons_in_the_language_asked_for(score, train_loan):
    train_loan("--adverse", "reject", "-o", "model.json")
    content = "owns_house,monthly_income\nno,-999\nno,4200\n"
    [_, english], [blank, chinese] = (
        score(content, "--explain", "--missing=-999", f"--lang={lang}")[1] for lang in ("en", "zh")
    )
    assert "monthly income (4,200)" in english["reasons"]
    assert not chinese["reasons"].isascii()
    assert blank["warnings"] == "missing_value: monthly_income"
    result, rows = score(content, "--lang=fr")
    assert (result.exit_code, rows) == (1, [])
