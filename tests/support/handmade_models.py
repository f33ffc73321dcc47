"""Models built by hand or by chance, in shapes that no one grower would make."""

import math
import random
from dataclasses import replace

import numpy as np

from whytree.core.tree.formulas import Formulas
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature, Schema
from whytree.core.tree.tree import BLEND, LEAF, NO_PARENT, PRESENCE, Tree

AWKWARD_TEXTS = [
    "plain", "loan term", "loan-term", "年收入", "größe", "debt, [k]", "a AND b", "x <= 3", "THEN",
    "is missing", "missing", "or", '"quoted"', "{a}", "(b)", "two\nlines", " padded ", "back\\slash",
    "\x1b[31m", "001", "TRUE", "<b>", "\u202eright", "a = b",
]  # fmt: skip
THRESHOLDS = [-1e300, -2.5, 0.0, 5e-8, 0.1 + 0.2, 0.354, 3.0, 5000.0, 16777216.0, 2.0**53, 1e22]


def node(
    parent, feature=LEAF, threshold=math.nan, routes=None, missing=0, saw_missing=False, value=(1.0, 0.0)
):
    return {
        "parent": parent,
        "feature": feature,
        "threshold": threshold,
        "routes": sorted((routes or {}).items()),
        "missing": missing,
        "saw_missing": saw_missing,
        "value": value,
    }


def model_of(nodes, features, classes=("no", "yes")):
    """From nodes in preorder."""

    def field(name, dtype):
        return np.array([each[name] for each in nodes], dtype)

    routes = [route for each in nodes for route in each["routes"]]
    tree = Tree(
        parent=field("parent", np.int32),
        feature=field("feature", np.int32),
        threshold=field("threshold", np.float64),
        missing_branch=field("missing", np.int32),
        saw_missing=field("saw_missing", np.bool_),
        route_start=np.cumsum([0, *(len(each["routes"]) for each in nodes)]),
        route_code=np.array([code for code, _ in routes], np.int32),
        route_branch=np.array([branch for _, branch in routes], np.int32),
        samples=np.ones(len(nodes)),
        weight=np.ones(len(nodes)),
        impurity=np.zeros(len(nodes)),
        value=field("value", np.float64),
    )
    return Model((tree,), Schema(tuple(features)), "y", tuple(classes))


def chain(depth):
    """The leaf for `x` lies about `x` deep."""
    nodes = []
    for level in range(depth):
        nodes += [node(max(2 * level - 2, NO_PARENT), 0, float(level), missing=1), node(2 * level)]
    return model_of([*nodes, node(2 * depth - 2, value=(0.0, 1.0))], [Feature("x", "number")])


def random_model(seed):
    """With multiway and presence splits, repeated features, awkward names and unreachable leaves."""
    chance = random.Random(seed)
    names = chance.sample(AWKWARD_TEXTS, 4)
    features = [Feature(name, "number") for name in names[:2]] + [
        Feature(name, "category", tuple(sorted(chance.sample(AWKWARD_TEXTS, chance.randint(1, 6)))))
        for name in names[2:]
    ]
    classes = sorted(chance.sample(AWKWARD_TEXTS, chance.choice([0, 2, 3])))
    return random_tree(chance, features, classes)


def random_tree(chance, features, classes, blends=False):
    nodes, waiting = [], [(NO_PARENT, 0)]
    while waiting:
        parent, depth = waiting.pop()
        shares = [chance.random() for _ in classes]
        value = [share / sum(shares) for share in shares] or [chance.uniform(-9, 9)]
        if chance.random() < 0.05 + depth * 0.15:
            nodes.append(node(parent, value=value))
            continue
        index = chance.randrange(len(features))
        branches, threshold, routes = 2, math.nan, None
        if chance.random() < 0.15:
            threshold = PRESENCE
        elif features[index].type == "number":
            threshold = chance.choice(THRESHOLDS)
        else:
            branches = chance.randint(2, 4)
            codes = range(len(features[index].categories))
            routes = {code: chance.randrange(branches) for code in codes if chance.random() < 0.8 or blends}
            routes = routes or {0: 0}  # A split lists at least one category.
        missing = 1 if threshold == PRESENCE else chance.randrange(branches)
        if blends and threshold != PRESENCE and chance.random() < 0.8:
            missing = BLEND
        waiting += [(len(nodes), depth + 1)] * branches
        nodes.append(node(parent, index, threshold, routes, missing, chance.random() < 0.5, value))
    return model_of(nodes, features, classes)


def changed(model, **arrays):
    """A model of one tree, with some of the tree's fields replaced."""
    return replace(model, trees=(replace(model.trees[0], **arrays),))


def random_mixture(seed, trees=1, blends=False, formulas=False):
    """As `random_model`, with uneven weights and empty branches; a forest, C4.5's blends or formulas."""
    chance, base = random.Random(seed), random_model(seed)
    classes = () if formulas else base.classes
    grown = []
    for _ in range(trees):
        [tree] = random_tree(chance, base.schema.features, classes, blends).trees
        may_be_empty = tree.is_leaf & (tree.branch > 0)
        weight = np.array(
            [0 if may and chance.random() < 0.2 else chance.uniform(1, 9) for may in may_be_empty]
        )
        tree = replace(tree, weight=weight, samples=weight)
        if formulas:
            numbers = np.random.default_rng(chance.randrange(2**32)).normal
            coefficients = numbers(size=(tree.n_nodes, 2)) * (numbers(size=(tree.n_nodes, 2)) < 0.5)
            features = np.array([0, 1], np.int32)
            tree = replace(
                tree, formulas=Formulas(features, numbers(size=2), numbers(size=tree.n_nodes), coefficients)
            )
        grown.append(tree)
    return replace(base, trees=tuple(grown), classes=classes)


def random_rows(model, seed, count=40):
    """Values at and beside the thresholds, blanks, and categories never seen."""
    chance = random.Random(seed)
    numbers = [
        math.nextafter(each, towards) for each in THRESHOLDS for towards in (-math.inf, each, math.inf)
    ]

    def value(feature):
        if chance.random() < 0.2:
            return None
        return chance.choice([*feature.categories, "never seen"] if feature.type == "category" else numbers)

    return [{feature.name: value(feature) for feature in model.schema.features} for _ in range(count)]
