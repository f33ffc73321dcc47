import pytest
from click.testing import CliRunner

from whytree.core.tree import document
from whytree.service.cli import main


@pytest.fixture
def train(worked, tmp_path):
    def run(features, *options):
        (tmp_path / "features.json").write_text(features)
        arguments = [worked / "loan.csv", "--target", "decision", "--features", tmp_path / "features.json"]
        return CliRunner().invoke(main, ["train", *map(str, [*arguments, "--algorithm", "cart", *options])])

    return run


def test_declarations_reach_the_model_and_the_report(train, tmp_path):
    options = ["--adverse", "reject", "--threshold", "0.3", "--audit", "age", "-o", tmp_path / "model.json"]
    result = train('{"owns_house": {"locked": true}}', *options)
    assert result.exit_code == 0, result.output
    assert "ks 1, approval_rate 0.6667, bad_rate 0" in result.output
    assert "approved" in result.output.partition("audit of age")[2]
    model = document.loads((tmp_path / "model.json").read_bytes())
    assert (model.adverse, model.threshold, model.declared["owns_house"].locked) == ("reject", 0.3, True)


def test_an_audit_needs_no_adverse_class(train):
    assert "reject" in train("{}", "--audit", "education").output.partition("audit of education")[2]


@pytest.mark.parametrize(("features", "named"), [("age: locked", "not JSON"), ('{"x": {}}', "owns_house")])
def test_a_bad_features_file_is_explained(train, features, named):
    result = train(features)
    assert result.exit_code
    assert named in result.output
