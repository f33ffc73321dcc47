import math
import random
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest

from tests.support.export_cases import CASES, answers_of, case
from tests.support.handmade_models import chain, model_of, node, random_mixture, random_rows
from whytree.core.export import export
from whytree.core.export.sql_dialects import DIALECTS, quoted_name
from whytree.core.problems import InputError
from whytree.core.tree.declarations import Declared
from whytree.core.tree.schema import Feature

TABLE = 'my "rows"; -- é'
NO_ANSWER = (None, None)


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, rows, types):
        table = quoted_name(TABLE)
        columns = ", ".join(f"{quoted_name(name)} {type}" for name, type in types.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} (place integer, {columns})")
        cells = [(place, *(row[name] for name in types)) for place, row in enumerate(rows)]
        if self.dialect == "sqlite":
            self.connection.executemany(f"INSERT INTO {table} VALUES (?{', ?' * len(types)})", cells)
            return
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for each in cells:
                copy.write_row(each)

    def answers(self, model, rows, types=None, **options):
        usual = {"number": "double precision", "category": "text", "date": "date"}
        self.load(rows, types or {each.name: usual[each.type] for each in model.schema.features})
        query = export(model, "sql", dialect=self.dialect, table=TABLE, **options).content.decode()
        wrapped = f"SELECT prediction, rule_id FROM ({query}) AS scored ORDER BY place"
        return self.connection.execute(wrapped).fetchall()


@pytest.fixture(scope="module")
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", connection)


@pytest.fixture(scope="module")
def postgresql(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True, options="-c jit=off") as connection:
        yield Database("postgresql", connection)


@pytest.fixture(
    params=[pytest.param(name, marks=[] if name == "sqlite" else pytest.mark.slow) for name in DIALECTS]
)
def database(request):
    return request.getfixturevalue(request.param)


def expected(model, answers):
    return [
        NO_ANSWER
        if model.trees[0].blends and each["rule_id"] is None
        else (each["prediction"], each["rule_id"])
        for each in answers
    ]


def assert_alike(database, model, rows, types=None):
    assert database.answers(model, rows, types, blend="no_answer") == expected(model, answers_of(model, rows))


def one_split(type, threshold):
    """Rule 2 is at most the threshold, rule 3 above it, and rule 4 missing."""
    nodes = [node(-1, 0, math.inf, missing=1), node(0, 0, threshold), node(1), node(1), node(0)]
    return model_of(nodes, [Feature("x", type)])


def rule_ids(database, model, values, type):
    return [rule for _, rule in database.answers(model, [{"x": value} for value in values], {"x": type})]


@pytest.mark.parametrize("id", CASES)
def test_it_gives_the_services_answers_to_the_last_bit(database, id, shared_data):
    held = case(id, shared_data)
    assert database.answers(held.model, held.rows, blend="no_answer") == expected(held.model, held.answers)


@pytest.mark.parametrize("kind", [{}, {"trees": 3}, {"blends": True}, {"formulas": True}])
def test_trees_of_any_shape_answer_alike(database, kind):
    for seed in range(10):
        model = random_mixture(seed, **kind)
        rows = random_rows(model, seed)
        if "formulas" in kind:  # PostgreSQL stops at a product that underflows.
            rows = [row for row in rows if not {5e-324, -5e-324} & set(row.values())]
        assert_alike(database, model, rows)


def test_every_constant_is_read_back_exactly(database):
    chance = random.Random(0)
    numbers = [0.0, 5e-324, 1.7976931348623157e308, 2.0**53, -(2.0**63), 1e22, 1e-23, 0.1 + 0.2]
    numbers += [round(chance.uniform(-1e4, 1e4), chance.randrange(17)) for _ in range(1000)]
    numbers += filter(math.isfinite, struct.unpack("500d", chance.randbytes(4000)))
    constants = ", ".join(map(DIALECTS[database.dialect].number, numbers))
    assert list(database.connection.execute(f"SELECT {constants}").fetchone()) == numbers


def test_a_deep_tree_runs(database):
    assert_alike(database, chain(3000), [{"x": x} for x in (0, 1500.5, 2999, 3000, None)])


def test_a_large_even_tree_runs(database):
    nodes, waiting = [], [(-1, 0, 4096)]
    while waiting:
        parent, low, high = waiting.pop()
        if high - low == 1:
            nodes.append(node(parent))
            continue
        middle = (low + high) // 2
        waiting += [(len(nodes), middle, high), (len(nodes), low, middle)]
        nodes.append(node(parent, 0, middle / 3, missing=len(nodes) % 2))
    rows = [{"x": x / 3} for x in range(0, 4100, 7)]
    assert_alike(database, model_of(nodes, [Feature("x", "number")]), [*rows, {"x": None}])


def test_the_most_trees_run_and_a_tie_goes_to_the_first_class(database):
    agreeing, split = chain(1).trees, chain(2).trees
    forest = replace(chain(1), trees=(agreeing + split) * 450)
    assert database.answers(forest, [{"x": 0.5}, {"x": 2}]) == [("no", None), ("yes", None)]


def test_the_most_inputs_run(sqlite):
    features = [Feature(f"x{index}", "number") for index in range(1600)]
    declared = {each.name: Declared(required=True) for each in features}
    model = replace(model_of([node(-1)], features), declared=declared)
    assert_alike(sqlite, model, [dict.fromkeys(declared, 1.0)])


def test_a_single_leaf_answers_every_row(database):
    assert_alike(database, model_of([node(-1)], [Feature("x", "number")]), [{"x": 1}, {"x": None}])


@pytest.mark.parametrize("type", ["numeric", "real", "double precision", "text"])
def test_a_decimal_at_the_threshold_is_at_most_it_in_any_column(database, type):
    assert rule_ids(database, one_split("number", 0.1), [0.1, 0.1001, -3, None], type) == [2, 3, 2, 4]


def test_whole_numbers_compare_as_float64(database):
    assert rule_ids(database, one_split("number", 2.5), [2, 3], "integer") == [2, 3]
    assert_alike(
        database, one_split("number", 2.0**53), [{"x": 2**53 + 1}, {"x": 2**53 + 2}], {"x": "bigint"}
    )


def test_nan_is_missing_and_infinity_has_no_answer(database):
    values = [math.nan, math.inf, -math.inf]
    assert rule_ids(database, one_split("number", 1.0), values, "double precision") == [4, None, None]


def test_sqlite_does_not_misread_text(sqlite):
    numbers = ["", " ", " 2 ", "10", "abc", "1,000", b"1"]
    assert rule_ids(sqlite, one_split("number", 3.0), numbers, "text") == [4, 4, 2, 3, None, None, None]
    dates = ["", "2024-03-31T23:30-08:00", "2024-04-01", "2024-02-30", "31/03/2024", "now", 2460400]
    assert rule_ids(sqlite, one_split("date", 19813.0), dates, "") == [4, 2, 3, None, None, None, None]


def test_a_timestamp_counts_as_its_date(database):
    times = ["2024-03-31 23:59:59", "2024-04-01 00:00:00", "infinity"]
    assert rule_ids(database, one_split("date", 19813.0), times, "timestamp") == [2, 3, None]


@pytest.mark.parametrize("required", [False, True])
def test_categories_are_matched_and_required_as_in_the_service(database, required):
    categories = ("1", "Own", "own", "Rent", "a\r\nb", "É")
    routes = {code: code for code in range(6)}
    nodes = [node(-1, 0, routes=routes, missing=6)] + [node(0)] * 7
    model = model_of(nodes, [Feature("x", "category", categories)])
    model = replace(model, declared={"x": Declared(required=required)})
    known = [*categories, "1.0", " rENT ", " Own", "É "]
    type = "text COLLATE NOCASE" if database.dialect == "sqlite" else "varchar(9)"
    assert_alike(database, model, [{"x": value} for value in known], {"x": type})
    assert rule_ids(database, model, [None, "", "OWN", "boat"], type) == [None if required else 7] * 4


def test_an_absent_column_is_an_error_and_not_a_string(sqlite):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite.answers(chain(1), [{"y": 1}], {"y": "real"})


def test_a_long_name_and_a_target_with_line_breaks_run(database):
    name = "年收入" * 10
    model = model_of([node(-1, 0, 1.0), node(0), node(0)], [Feature(name, "number")])
    assert_alike(database, replace(model, target="y\n*/ oops\roops"), [{name: 1}, {name: 2}])


def naming(*names):
    nodes = [node(-1, 0, 1.0), node(0), node(0, 1, 1.0), node(2), node(2)]
    return model_of(nodes, [Feature(name, "number") for name in names])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (chain(1), {"dialect": "postgres"}, "Did you mean 'postgresql'"),
        (chain(1), {"table": ""}, "a table's name"),
        (chain(1), {"blend": "guess"}, "'no_answer'"),
        (
            model_of([node(-1, 0, 1.0, missing=-1), node(0), node(0)], [Feature("x", "number")]),
            {},
            "blend=no_answer",
        ),
        (naming("age", "AGE"), {}, "for one column"),
        (naming("x" * 63 + "a", "x" * 63 + "b"), {"dialect": "postgresql"}, "for one column"),
        (naming("a\0", "b"), {}, "NUL"),
        (replace(chain(1), trees=chain(1).trees * 901), {}, "up to 900 trees"),
        (replace(chain(1), trees=chain(500).trees * 300), {}, "up to 500,000 nodes"),
    ],
)
def test_what_sql_cannot_say_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        export(model, "sql", **options)
