import pytest
from click.testing import CliRunner

from whytree.service.cli import main


@pytest.fixture
def whytree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def train_loan(whytree, worked):
    return lambda *more: whytree(
        "train", worked / "loan.csv", "--target", "decision", "--algorithm=cart", *more
    )
