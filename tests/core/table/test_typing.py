import random

import pytest

from tests.support.typed_cells import cells_of, scored, typed
from whytree.core.problems import InputError
from whytree.core.table.options import ReadOptions
from whytree.core.table.reading.column_types import type_cells


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\u00a0 12\u3000", 12), ("1,5", 1.5), ("0,351", 0.351), ("1,5E-03", 0.0015), ("1,234.5", 1234.5),
        ("1.234,5", 1234.5), ("1.234.567", 1234567), ("1\u202f234,5", 1234.5), ("1’234.5", 1234.5),
        ("12,34,567", 1234567), ("$1,230", 1230), ("-$5", -5), ("$-5", -5), ("($1,230.50)", -1230.5),
        ("3,5 €", 3.5), ("CHF 40", 40), ("￥１２", 12), ("80元", 80), ("12.5%", 12.5), ("−7", -7), ("7-", -7),
    ],
)  # fmt: skip
def test_a_number_as_people_write_it(text, value):
    assert typed([text])[0] == scored([text], "number") == [value]


@pytest.mark.parametrize(
    "text", ["1,2,3", "12 34", "(5", "-5-", "(-5)", "5+", "$5%", "1-2", "5²", "5 kg", "inf"]
)
def test_what_only_resembles_a_number_stays_text(text):
    assert typed([text])[0] == scored([text], "number") == [text]


@pytest.mark.parametrize(("group", "mark"), [(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")])
@pytest.mark.parametrize("frame", ["-{}", "({})", "{}-", "−€{}", "-{} %"])
def test_formatted_numbers_read_back_exactly(group, mark, frame):
    draw = random.Random(0)
    values = [-draw.randrange(1, 10 ** draw.randint(1, 11)) / 100 for _ in range(60)]
    marks = str.maketrans({",": group, ".": mark})
    texts = [frame.format(f"{-value:,.2f}".translate(marks)) for value in values]
    assert typed(texts, ";")[0] == scored(texts, "number", delimiter=";") == values


@pytest.mark.parametrize(("witness", "mark", "value"), [("2,5", ",", 1234), ("2.5", ".", 1.234)])
def test_another_column_settles_the_decimal_mark(witness, mark, value):
    table, read_as, _ = type_cells(cells_of({"x": ["1.234"], "y": [witness]}, ";"), ReadOptions())
    assert (table["x"].cells(), read_as) == ([value], {"decimal": mark})


@pytest.mark.parametrize(
    ("text", "delimiter", "refused"), [("1.234", ";", True), ("1,234", "\t", True), ("1,234", ",", False)]
)
def test_an_ambiguous_number_names_decimal(text, delimiter, refused):
    with pytest.raises(InputError, match=r"'x', data row 2 .*`decimal`"):
        scored(["7", text], "number", delimiter=delimiter)
    if refused:
        with pytest.raises(InputError, match="`decimal`"):
            typed([text], delimiter)
    else:
        assert "`decimal`" in typed([text], delimiter)[1]["ambiguous_decimal"]
    assert typed([text], delimiter, decimal=text[1])[0] == [1.234]


def test_numbers_that_the_file_declares_ignore_the_decimal_mark():
    table, _, warnings = type_cells(cells_of({"x": ["1.234"]}, None, "number"), ReadOptions(decimal=","))
    assert (table["x"].cells(), warnings) == ([1.234], [])


@pytest.mark.parametrize(
    ("texts", "code", "row"),
    [
        (["1", "01", "001"], "leading_zeros", 2),
        (["9007199254740993", "9007199254740992"], "long_codes", 1),
        (["$5", "3 €"], "mixed_units", 2),
        (["12%", "0.5"], "mixed_units", 2),
        (["1", "2", "3", "ask"], "mostly_numbers", 4),
        (["1", "ask", "ask", "2", "ask", "ask", "3"], "mostly_numbers", 2),
        (["1", "1e999", "2"], "mostly_numbers", 2),
        (["1.5", "2.5", "3,5"], "mostly_numbers", 3),
    ],
)
def test_what_a_number_would_misstate_stays_text_with_a_warning(texts, code, row):
    values, warnings = typed(texts)
    assert (values, list(warnings)) == (texts, [code])
    assert f"data row {row} " in warnings[code]


@pytest.mark.parametrize(
    ("texts", "missing", "values", "codes"),
    [
        (["1", "NA", "-", "None", ""], None, [1, None, None, None, None], ["missing_markers"]),
        (["car", "None", "-", "?", "NA"], None, ["car", "None", "-", None, None], ["missing_markers"]),
        (["DE", "NA", "FR"], None, ["DE", "NA", "FR"], ["marker_kept"]),
        (["car", "NA", ""], (), ["car", "NA", None], []),
        (["car", "NA", "None"], ("None",), ["car", "NA", None], ["missing_markers"]),
        (["1", "-999", "-999.0"], ("-999",), [1, None, None], ["missing_markers"]),
    ],
)
def test_markers_of_missing_are_reported_and_can_be_chosen(texts, missing, values, codes):
    read, warnings = typed(texts, missing=missing)
    assert (read, list(warnings)) == (values, codes)
    known = [value for value in values if isinstance(value, str)]
    kind = "category" if known else "number"
    assert [scored([text], kind, known, missing=missing)[0] for text in texts] == values


def test_cases_merge_into_the_commonest_unless_told_not_to():
    texts = ["Yes", "yes", "yes", "No"]
    values, warnings = typed(texts)
    assert values == ["yes", "yes", "yes", "No"] == scored(texts, "category", ["yes", "No"])
    assert "data row 1 " in warnings["case_merged"]
    assert typed(texts, types={"x": "category"}) == (texts, {})
    assert scored([*texts, "YES"], "category", texts) == [*texts, "YES"]


def test_types_override_the_guess():
    assert typed(["007", "12"], types={"x": "number"}) == ([7, 12], {})
    assert typed(["1.0", "2"], types={"x": "category"}) == (["1.0", "2"], {})


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ({"y": "number"}, "no column 'y'"),
        ({"x": "numeric"}, "Did you mean 'number'"),
        ({"x": "number"}, "'x', data row 2 has 'ask'"),
        ({"x": "date"}, "'x', data row 1 has '1'"),
    ],
)
def test_a_type_that_cannot_be_had_is_refused(types, message):
    with pytest.raises(InputError, match=message) as refusal:
        typed(["1", "ask"], types=types)
    assert refusal.value.field == "types"


def test_any_texts_are_typed_or_refused_and_scored_as_they_were_trained():
    draw = random.Random(1)
    pieces = [
        "1",
        "12",
        "234",
        "2024",
        "0",
        ".",
        ",",
        "/",
        "-",
        " ",
        "%",
        "€",
        "(",
        ")",
        "NA",
        "May",
        "٣",
        "e",
    ]
    for _ in range(300):
        texts = ["".join(draw.choices(pieces, k=draw.randint(0, 5))) for _ in range(draw.randint(1, 2))]
        try:
            column = type_cells(cells_of({"x": texts}), ReadOptions())[0]["x"]
            again = scored(texts, column.type, column.categories)
        except InputError as refusal:
            assert refusal.field in ("decimal", "date_order")
        else:
            assert again == column.cells(), texts


def test_options_reach_a_column_of_plain_digits():
    assert (
        typed(["1", "99"], missing=("99",))[0] == scored(["1", "99"], "number", missing=("99",)) == [1, None]
    )
    assert typed(["1", "99"], types={"x": "category"})[0] == scored(["1", "99"], "category") == ["1", "99"]
