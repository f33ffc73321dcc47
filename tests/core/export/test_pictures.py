import random
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.support.handmade_models import AWKWARD_TEXTS, THRESHOLDS, chain, model_of, node, random_model
from whytree.core.explain.wording import ENGLISH, name_text, outcome_text
from whytree.core.export import export
from whytree.core.export.drawing import palette
from whytree.core.export.drawing.layout import ROW_GAP, arrange
from whytree.core.problems import InputError
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.formulas import Formulas
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import BLEND

SVG = "{http://www.w3.org/2000/svg}"
TEXTS = [
    *AWKWARD_TEXTS,
    "</text><script>x</script>", "]]>", "]", "&amp;", "&#10;", "it's", "\\N \\G \\l \\n", "ends\\", '\\"',
    "\x00\x0b\r\t", "\uffff\ud800", "😀", "", '"]; 0 -> 0 [x="',
]  # fmt: skip


def parsed(model, format, **options):
    """The picture as XML. Graphviz draws the DOT, and must have nothing to warn of."""
    content = export(model, format, **options).content
    if format == "dot":
        if not shutil.which("dot"):
            pytest.skip("Graphviz is not installed")
        done = subprocess.run(["dot", "-Tsvg"], input=content, capture_output=True, check=True)
        assert not done.stderr
        content = done.stdout
    return ElementTree.fromstring(content)


def lines_of(element):
    return [text.text for text in element.iter(f"{SVG}text")]


class Card:
    def __init__(self, group):
        self.lines = lines_of(group)
        link = group.find(f".//{SVG}a")
        title = "{http://www.w3.org/1999/xlink}title"
        self.tooltip = group.findtext(f"{SVG}title") if link is None else link.get(title)
        shapes = [each for each in group.iter() if each.tag in (f"{SVG}rect", f"{SVG}polygon")]
        self.fill = shapes[1].get("fill")


def cards_of(picture):
    cards = {}
    for group in picture.iter(f"{SVG}g"):
        if group.get("class") == "node":
            cards[int(group.findtext(f"{SVG}title"))] = Card(group)
        elif group.get("id", "").startswith("node-"):
            cards[int(group.get("id").removeprefix("node-"))] = Card(group)
    return cards


@pytest.fixture(params=["svg", "dot"])
def format(request):
    return request.param


@pytest.fixture
def cards(format):
    return lambda model, **options: cards_of(parsed(model, format, **options))


def changed(model, **fields):
    return replace(model, trees=(replace(model.trees[0], **fields),))


def fan(categories, values=None, classes=("no", "yes"), **root):
    """One split, with a leaf per category."""
    values = values or [(1.0, 0.0)] * len(categories)
    routes = {code: code for code in range(len(categories))}
    nodes = [node(-1, 0, routes=routes, value=values[0], **root), *(node(0, value=each) for each in values)]
    return model_of(nodes, [Feature("kind", "category", tuple(categories))], classes)


def luminance(colour):
    parts = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("seed", range(6))
def test_every_node_has_a_card_with_its_condition(cards, seed):
    model = random_model(seed)
    tree, drawn = model.trees[0], cards(model)
    assert sorted(drawn) == list(range(tree.n_nodes))
    for at, parent in list(enumerate(tree.parent))[1:]:
        also = "missing" if tree.saw_missing[parent] else None
        feature = model.schema.features[tree.feature[parent]]
        clause = ENGLISH.clause(condition_into(tree, model.schema, at), feature, also)
        assert "".join(drawn[at].lines).startswith(clause)
        assert drawn[at].tooltip.startswith(clause)


@pytest.mark.parametrize("name", ["x", "长" * 300])
def test_a_threshold_is_printed_exactly_and_on_one_line(cards, name):
    thresholds = [*THRESHOLDS, -2.2250738585072014e-308]
    model = changed(chain(len(thresholds)), threshold=np.append(np.repeat(thresholds, 2), np.nan))
    drawn = cards(replace(model, schema=replace(model.schema, features=(Feature(name, "number"),))))
    for level, threshold in enumerate(thresholds):
        assert float(re.search(r"<=\s+(\S+)", "\n".join(drawn[2 * level + 1].lines))[1]) == threshold


def test_users_text_stays_text(format):
    model = fan(TEXTS, np.eye(len(TEXTS)).tolist(), classes=TEXTS)
    picture = parsed(replace(model, target="<i>\\G&\n"), format)
    drawn = cards_of(picture)
    assert name_text("<i>\\G&\n") in lines_of(picture)
    assert len(drawn) == len(TEXTS) + 1
    assert not [each for each in picture.iter() if each.tag.endswith(("script", "}b", "}i"))]
    for at, text in enumerate(TEXTS, 1):
        clause = ENGLISH.clause(condition_into(model.trees[0], model.schema, at), model.schema.features[0])
        assert "".join(drawn[at].lines).startswith(f"{clause}{outcome_text(text)} · 100%")
        assert drawn[at].tooltip.startswith(f"{clause}\n{outcome_text(text)},")


@pytest.mark.parametrize("filler", ["x", " ", "\u0301", "&", "😀", "\\"])
def test_a_very_long_category_is_shortened_and_says_so(cards, filler):
    card = cards(fan([f"a{filler * 20_000}z", "b"]))[1]
    assert len(card.lines) < 10
    assert "more characters" in "".join(card.lines)
    assert len(card.tooltip) > 20_000


def test_the_tooltip_lists_thousands_of_categories(cards):
    names = tuple(f"城市{code}" for code in range(4000))
    nodes = [node(-1, 0, routes={code: code % 2 for code in range(4000)}), node(0), node(0)]
    card = cards(model_of(nodes, [Feature("城市", "category", names)]))[2]
    assert len(card.lines) < 10
    assert card.tooltip.startswith(f"城市 in {{{', '.join(names[1::2])}}}")


def test_a_card_is_wide_enough_for_chinese():
    picture = parsed(fan(["好" * 15, "坏"]), "svg")
    card = picture.find(".//*[@id='node-1']")
    assert lines_of(card)[0] == "kind = " + "好" * 15
    # A character is as wide as the font is high, and `kind = ` takes three more such widths.
    text = card.find(f"{SVG}text")
    assert float(card.find(f"{SVG}rect").get("width")) > int(text.get("x")) + 18 * int(text.get("font-size"))


def test_colour_tells_the_class_and_its_depth_the_purity(cards):
    drawn = cards(fan("abcd", [(0.6, 0.4), (0.8, 0.2), (1.0, 0.0), (0.0, 1.0)]))
    assert luminance(drawn[1].fill) > luminance(drawn[2].fill) > luminance(drawn[3].fill)
    (red, _, blue), (other_red, _, other_blue) = (bytes.fromhex(drawn[at].fill[1:]) for at in (3, 4))
    assert blue > red and other_red > other_blue


def test_a_regression_is_coloured_by_value_and_marks_what_it_rounds(cards):
    drawn = cards(fan("abc", [(-1.7e308,), (1 / 3,), (1.7e308,)], classes=()))
    assert luminance(drawn[1].fill) > luminance(drawn[2].fill) > luminance(drawn[3].fill)
    assert "≈ 0.33333" in drawn[2].lines
    assert repr(1 / 3) in drawn[2].tooltip


def test_text_can_be_read_on_the_deepest_fills():
    fills = [palette.class_fill(index, 1.0) for index in range(len(palette.CLASS_COLOURS))]
    for fill in [*fills, palette.value_fill(1.0)]:
        assert (luminance(fill) + 0.05) / (luminance(palette.INK) + 0.05) >= 4.5


def test_only_a_pure_node_says_100_percent(cards):
    assert "no · >99.9%" in cards(fan("ab", [(0.99999, 0.00001), (1.0, 0.0)]))[1].lines


def test_blends_and_empty_branches_are_told(cards):
    rows = np.array([10, 2.5, 7.5, 0])
    drawn = cards(changed(fan("abc", missing=BLEND, saw_missing=True), samples=rows, weight=rows))
    assert drawn[1].lines[2:] == ["≈ 2.5 rows · rule 1", "takes 25% of a missing value"]
    assert drawn[3].lines[2:] == ["no training rows · rule 3"]
    assert drawn[3].fill == palette.PAPER


def test_a_formula_has_a_whole_term_on_each_line(cards):
    coefficients = np.zeros((3, 30))
    coefficients[1, [0, 2]], coefficients[2] = (0.1 + 0.2, -4), 1
    nodes = [node(-1, 0, 1.0, value=(1.0,)), node(0, value=(0.0,)), node(0, value=(2.0,))]
    model = model_of(nodes, [Feature(f"x{index}", "number") for index in range(30)], ())
    drawn = cards(changed(model, formulas=Formulas(np.arange(30), np.zeros(30), np.ones(3), coefficients)))
    assert drawn[1].lines[1:4] == ["y = 1", "+ 0.30000000000000004 × x0", "- 4 × x2"]
    assert drawn[2].lines[-3:-1] == ["+ 1 × x11", "[… 18 more terms]"]
    assert "+ 1 × x29\n" in drawn[2].tooltip


def test_a_cut_off_picture_says_what_is_hidden(cards):
    drawn = cards(chain(5000), max_depth=2)
    assert sorted(drawn) == [0, 1, 2, 3, 4]
    assert drawn[4].lines[-1] == "hidden: 9,996 nodes, 4,999 rules"
    assert list(cards(chain(3), max_depth=0)) == [0]
    assert len(cards(chain(3), max_depth=10**30)) == 7


def test_one_tree_of_a_forest_is_drawn(format):
    picture = parsed(replace(chain(1), trees=chain(1).trees + chain(3).trees), format, tree=1)
    assert len(cards_of(picture)) == 7
    assert any(line.startswith("tree 1 of a forest of 2") for line in lines_of(picture))


@pytest.mark.parametrize(("option", "value"), [("max_depth", -1), ("tree", 1), ("tree", -1)])
def test_a_wrong_option_is_refused(format, option, value):
    with pytest.raises(InputError, match=option):
        export(chain(1), format, **{option: value})


def test_a_tree_5000_deep_is_drawn():
    assert cards_of(parsed(chain(5000), "svg"))[10_000].lines[0] == "x > 4999"
    assert export(chain(5000), "dot").content.count(b" -> ") == 10_000


def test_thousands_of_branches_are_drawn():
    assert len(cards_of(parsed(fan([f"c{code}" for code in range(2000)]), "svg"))) == 2001


@pytest.mark.parametrize("seed", range(20))
def test_boxes_keep_their_order_and_never_overlap(seed):
    chance = random.Random(seed)
    parents = random_model(seed).trees[0].parent.tolist()
    boxes = arrange(parents, [(chance.randint(20, 200), chance.randint(10, 150)) for _ in parents])
    assert min(box.y for box in boxes) == 0
    assert all(boxes[parent].right < box.x for parent, box in zip(parents[1:], boxes[1:], strict=True))
    columns = sorted({(box.x, box.right) for box in boxes})
    assert all(left[1] < right[0] for left, right in pairwise(columns))
    for upper, lower in combinations(boxes, 2):
        assert upper.x != lower.x or upper.bottom + ROW_GAP <= lower.y
