from xml.etree import ElementTree

import pytest


@pytest.mark.parametrize("algorithm", ["auto", "id3", "c45"])
def test_each_builder_prints_its_tree(train_loan, algorithm):
    printed = train_loan("--algorithm", algorithm).stdout
    assert f"{algorithm} classification: " in printed
    assert "→ reject" in printed


def test_a_model_tree_is_trained_on_numbers(whytree, worked):
    printed = whytree("train", worked / "curve_train.csv", "--target=y", "--algorithm=model_tree").stdout
    assert "model_tree regression: " in printed


def test_a_forest_prints_its_features_and_out_of_bag_score(train_loan, whytree):
    printed = train_loan("--algorithm=forest", "--param", "n_estimators=5", "-o", "model.json").stdout
    assert "%  monthly_income" in printed
    assert "forest classification: 5 trees" in printed
    assert "out of bag: accuracy" in printed
    assert "→" in whytree("export", "model.json", "--tree", 4).stdout


def test_a_search_lists_its_cells_and_marks_the_chosen(train_loan):
    printed = train_loan("--search", "max_depth=1,null", "--search", "criterion=gini,entropy").stdout
    cells = [line for line in printed.splitlines() if "±" in line]
    assert len(cells) == 4
    [chosen] = [line for line in cells if "chosen" in line]
    assert "max_depth=null" in chosen


def test_searched_values_may_be_objects(train_loan):
    assert train_loan("--search", 'class_weight=null,{"approve": 1, "reject": 2}').stdout.count("±") == 2


def test_a_prune_file_chooses_the_pruning(whytree, worked):
    file = worked / "watermelon_train.csv"
    target = file.read_text(encoding="utf-8").splitlines()[0].split(",")[-1]
    command = ["train", file, "--target", target, "--algorithm=id3", "--param=criterion=gini"]
    command += ["--param=prune=reduced_error", "--prune-file"]
    printed = whytree(*command, worked / "watermelon_prune.csv").stdout
    assert "3 leaves, depth" in printed
    assert "pruning (reduced_error): 8 leaves removed" in printed
    assert "training file" in whytree(*command, file).stderr
    assert target in whytree(*command, worked / "loan.csv").stderr


def test_an_id_column_needs_keep(whytree, tmp_path):
    (tmp_path / "ids.csv").write_text("name,y\n" + "".join(f"n{row},{row % 2}\n" for row in range(60)))
    command = ["train", "ids.csv", "--target=y", "--algorithm=cart"]
    assert "`keep`" in whytree(*command).stderr
    assert "training: accuracy 1," in whytree(*command, "--keep=name").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--search", "max_depth"], "max_depth=3,5,10"),
        (["--search", "max_depth="], "max_depth"),
        (["--search", "max_depth=1,deep"], "whole number"),
        (["--search", "max_depth=1", "--search", "max_depth=2"], "given twice"),
        (["--param", "prune_dataset=rows.csv"], "--prune-file"),
    ],
)
def test_a_bad_search_or_pruning_is_a_plain_message(train_loan, options, message):
    result = train_loan(*options)
    assert result.exit_code != 0
    assert message in result.stderr


def test_export_takes_its_format_from_the_option_or_the_ending(train_loan, whytree, tmp_path):
    train_loan("-o", "model.json")
    whytree("export", "model.json", "-o", "tree.svg")
    assert "monthly_income" in "".join(ElementTree.parse(tmp_path / "tree.svg").getroot().itertext())
    assert whytree("export", "model.json", "--format=dot").stdout.count(" -> ") == 4
    assert whytree("export", "model.json", "--format=dot", "--max-depth=1").stdout.count(" -> ") == 2
    for options, message in [
        (["-o", "tree.png"], "--format"),
        (["--format=png"], "'svg'"),
        (["--tree=1"], "no tree 1"),
        (["-o", "model.json"], "overwrite"),
    ]:
        assert message in whytree("export", "model.json", *options).stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["model.json", "tree.svg"]
