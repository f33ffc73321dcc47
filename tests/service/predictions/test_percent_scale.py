import pytest

from tests.support.table_files import as_xlsx
from whytree.core.table.options import ReadLimits, ReadOptions
from whytree.core.table.reading import read_table
from whytree.service.predictions.file_rows import Wanted, read_rows

FORMS = {
    "signs": b"rate,id\n3%,a\n12%,b\n28%,c\n",
    "fractions": b"rate,id\n0.03,a\n0.12,b\n0.28,c\n",
    "sheet": as_xlsx([["rate", "id"], [0.03, "a"], [0.12, "b"], [0.28, "c"]]),
}


@pytest.mark.parametrize("trained", FORMS)
@pytest.mark.parametrize("scored", FORMS)
def test_scoring_tells_a_change_of_percent_scale_and_only_that(tmp_path, trained, scored):
    path = tmp_path / "table"
    path.write_bytes(FORMS[trained])
    largest = max(read_table(path).table["rate"].cells())
    path.write_bytes(FORMS[scored])
    wanted = Wanted({"rate": "number"}, {}, ("rate",), {"rate": largest})
    codes = [each.code for each in read_rows(path, wanted, ReadOptions(), ReadLimits()).warnings]
    assert ("percent_scale" in codes) == ((trained == "signs") != (scored == "signs"))
