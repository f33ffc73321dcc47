from xml.etree import ElementTree

import pytest

from tests.support.fitting import trained
from whytree.core.export import export
from whytree.core.table.reading import read_table


@pytest.mark.parametrize(
    ("algorithm", "file"),
    [("id3", "watermelon"), ("c45", "loan"), ("model_tree", "curve_train"), ("forest", "loan")],
)
def test_each_algorithm_gives_a_picture_with_all_its_rules(worked, algorithm, file):
    model = trained(read_table(worked / f"{file}.csv").table, algorithm).model
    picture = ElementTree.fromstring(export(model, "svg", tree=len(model.trees) - 1).content)
    lines = [text.text for text in picture.iterfind(".//{*}text")]
    rules = [int(line.split(" · rule ")[1]) for line in lines if " · rule " in line]
    assert rules == model.trees[-1].is_leaf.nonzero()[0].tolist()
