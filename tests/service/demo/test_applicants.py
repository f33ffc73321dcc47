from whytree.core.learn.request import Holdout, TrainingRequest
from whytree.core.learn.training import train
from whytree.core.table.reading import read_table
from whytree.service.demo.applicants import TARGET, made_up_applicants


def test_the_seed_decides_the_table():
    assert made_up_applicants(50, seed=1) == made_up_applicants(50, seed=1) != made_up_applicants(50, seed=2)


def test_the_table_has_categories_blanks_and_a_noisy_signal(tmp_path):
    (tmp_path / "table.csv").write_bytes(made_up_applicants())
    reading = read_table(tmp_path / "table.csv")
    assert (reading.table.n_rows, reading.warnings) == (4000, [])
    assert {each.type for each in reading.table.columns if each.is_missing().any()} == {"number", "category"}
    held_out = TrainingRequest(TARGET, validation=Holdout(0.3))
    assert 0.7 < train(reading.table, held_out).metrics["validation"]["auc"] < 0.95
