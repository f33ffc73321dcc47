from dataclasses import replace

import pytest

from tests.support.handmade_models import chain, model_of, node, random_model, random_rows
from whytree.core.explain.explainer import Explainer
from whytree.core.export import FORMATS, export
from whytree.core.problems import InputError
from whytree.core.tree import document
from whytree.core.tree.declarations import Declared
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import BLEND

MODEL = model_of(
    [
        node(-1, 0, routes={0: 0, 1: 1, 2: 2}),
        node(0, 1, 0.354, missing=1, saw_missing=True),
        node(1),
        node(1, value=(0.25, 0.75)),
        node(0),
        node(0),
    ],
    [Feature("home", "category", ("boat", "own", "rent")), Feature("debt", "number")],
)


def text_of(model, **options):
    return export(model, "text", **options).content.decode().splitlines()


def test_text_is_an_outline_of_the_tree():
    assert text_of(MODEL) == [
        "y  (1 row)",
        "├─ home = boat  (1 row)",
        "│  ├─ debt <= 0.354 → no  (rule 2: 1 row, 100.0%)",
        "│  └─ (debt > 0.354 or missing) → yes  (rule 3: 1 row, 75.0%)",
        "├─ home = own → no  (rule 4: 1 row, 100.0%)",
        "└─ home = rent → no  (rule 5: 1 row, 100.0%)",
    ]


def test_text_says_where_it_was_cut_off():
    assert text_of(MODEL, max_depth=1)[1:3] == ["├─ home = boat  (1 row, split further)", text_of(MODEL)[4]]


@pytest.mark.parametrize("seed", range(20))
def test_any_name_stays_on_its_line(seed):
    model = random_model(seed)
    lines = text_of(model)
    assert len(lines) == model.trees[0].n_nodes
    assert all(line.isprintable() for line in lines)


def test_a_deep_tree_has_short_lines():
    lines = text_of(chain(5000))
    assert max(map(len, lines)) < 200
    assert "[depth 5000] └─ x > 4999 → yes" in lines[-1]


@pytest.mark.parametrize("seed", range(20))
def test_the_json_export_answers_as_the_model_does(seed):
    model = random_model(seed)
    original, loaded = Explainer(model), Explainer(document.loads(export(model, "json").content))
    for row in random_rows(model, seed):
        assert loaded.answer(row) == original.answer(row)


@pytest.mark.parametrize("format", FORMATS)
def test_a_single_leaf_exports(format):
    assert b"yes" in export(model_of([node(-1, value=(1.0,))], [], ["yes"]), format).content


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("pdf", {}, "'json', 'text'"),
        ("json", {"max_depth": 2}, "no option `max_depth`"),
        ("text", {"max_depth": -1}, "0 or more"),
        ("text", {"tree": 1}, "no tree 1"),
    ],
)
def test_a_wrong_format_or_option_is_named(format, options, message):
    with pytest.raises(InputError, match=message):
        export(MODEL, format, **options)


@pytest.mark.parametrize("format", ["sql", "pmml", "onnx"])
def test_a_required_category_is_blended_only_where_it_has_no_branch(format):
    def model_with(*categories):
        nodes = [node(-1, 0, routes={0: 0, 1: 1}, missing=BLEND), node(0), node(0)]
        model = model_of(nodes, [Feature("home", "category", categories)])
        return replace(model, declared={"home": Declared(required=True)})

    assert b"would blend" not in export(model_with("own", "rent"), format).content
    with pytest.raises(InputError, match="blend=no_answer"):
        export(model_with("own", "rent", "boat"), format)
    assert b"would blend" in export(model_with("own", "rent", "boat"), format, blend="no_answer").content
