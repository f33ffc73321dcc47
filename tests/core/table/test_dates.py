import random
from datetime import date, timedelta

import pytest

from tests.support.typed_cells import cells_of, scored, typed
from whytree.core.problems import InputError
from whytree.core.table.options import ReadOptions
from whytree.core.table.reading.column_types import type_cells


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d.%m.%y",
        "%m/%d/%y", "%d %B %Y", "%d-%b-%y", "%b %d, %Y", "%A, %B %d, %Y", "%d%b%Y", "%Y年%m月%d日",
        "%Y-%m-%dT23:30:00+08:00", "%m/%d/%Y 1:05 PM", "%Y-%m-%d 00:00:00",
    ],
)  # fmt: skip
def test_dates_read_back_in_each_spelling(spelling):
    draw = random.Random(0)
    days = [date(1930, 1, 1) + timedelta(draw.randrange(36500)) for _ in range(60)]
    texts = [day.strftime(spelling) for day in days]
    values, warnings = typed(texts)
    assert values == scored(texts, "date") == [day.isoformat() for day in days]
    assert ("two_digit_years" in warnings) == ("%y" in spelling)
    assert ("time_dropped" in warnings) == (":" in spelling and "00:00:00" not in spelling)


@pytest.mark.parametrize(
    "text", ["2024年3月5日", "5. März 2024", "March 5th, 2024", "5 de marzo de 2024", "2024/3/5"]
)
def test_one_row_is_enough_where_the_spelling_is_clear(text):
    assert typed([text])[0] == scored([text], "date") == ["2024-03-05"]


@pytest.mark.parametrize(
    "texts",
    [["03/04/2024"], ["31/02/24"], ["05/05/2024", "3.4.24 10:00", "03.04.24"], ["13/04/2024", "04/13/2024"]],
)
def test_a_column_that_cannot_tell_asks_for_the_order(texts):
    for read in (typed, lambda texts: scored(texts, "date")):
        with pytest.raises(InputError, match=r"'x', data row \d .*`date_order`") as refusal:
            read(texts)
        assert refusal.value.field == "date_order"


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2005-04-03"), ("mdy", "2005-03-04"), ("ymd", "2003-04-05")]
)
def test_date_order_settles_it(order, day):
    assert typed(["03/04/05"], date_order=order)[0] == scored(["03/04/05"], "date", date_order=order) == [day]


def test_each_column_has_its_own_order():
    cells = cells_of({"eu": ["13/04/2024", "03/04/2024"], "us": ["04/13/2024", "03/04/2024"]})
    table, _, warnings = type_cells(cells, ReadOptions(date_order="dmy"))
    assert [column.cells()[1] for column in table.columns] == ["2024-04-03", "2024-03-04"]
    assert [(warning.code, warning.feature) for warning in warnings] == [("date_order", "us")]


def test_a_day_that_does_not_exist_is_named():
    texts = ["2024-02-28", "2024-02-29", "2024-02-30"]
    values, warnings = typed(texts)
    assert values == texts
    assert "data row 3 " in warnings["mostly_dates"]
    assert scored(["28.02.2024", "30.02.2024", "NA"], "date") == ["2024-02-28", "30.02.2024", None]


def test_eight_digits_are_a_date_only_when_asked_for():
    assert typed(["20240305"])[0] == [20240305]
    assert typed(["20240305"], types={"x": "date"})[0] == ["2024-03-05"]
