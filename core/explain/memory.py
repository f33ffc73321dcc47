"""How much an `Explainer` keeps of what it works out, and the most memory that it can come to hold."""

from whytree.core.explain.wording import LANGUAGES
from whytree.core.tree.lines import score_range
from whytree.core.tree.model import Model

MOST_RULED_TEMPLATES = 1000  # Of answers in which a policy rule fired.
MOST_OF_A_CARD = 1000  # Of a scorecard's totals, of its reasons, and of its features' ways to move.
_KEPT_STEPS = 20_000
_CATEGORIES_PER_STEP = 20  # So many listed categories count as one more step.


def most_kept(model: Model) -> tuple[int, int]:
    """How many worded steps, and how many leaves."""
    widest = max((len(model.schema.features[index].categories) for index in model.tested), default=0)
    steps = max(1, _KEPT_STEPS // (1 + widest // _CATEGORIES_PER_STEP))
    return steps, 1 + steps // (1 + model.trees[0].max_depth)


def most_bytes(model: Model) -> int:
    """With the model, once it has answered from every leaf in every language. A test checks this."""
    features, first, languages = model.schema.features, model.trees[0], len(LANGUAGES)
    letters = [len(ascii((each.name, each.categories, model.declared.get(each.name)))) for each in features]
    # A step lists about half of its feature's categories.
    worded = sum(letters[index] for index in first.feature[~first.is_leaf]) // first.n_nodes
    depth = int(first.depth[first.is_leaf].mean()) + 1
    steps, leaves = most_kept(model)
    nodes = sum(tree.n_nodes for tree in model.trees)
    routes = sum(len(tree.route_code) for tree in model.trees)
    leaves = min(leaves, languages * first.n_leaves) if model.is_one_tree else 0
    classes = len(model.classes)
    return (
        20_000
        + (_for_card(model) if model.points else 0)
        + _for_judgement(model, letters, nodes, leaves, depth * (200 + 4 * worded))
        + sum(3000 + 250 * len(each.categories) + size for each, size in zip(features, letters, strict=True))
        + 70 * routes
        + nodes * (2000 + 100 * classes if classes else 600)  # Unpacked, and searched for changes.
        + min(steps, languages * nodes) * (600 + 2 * worded)
        + leaves * ((5000 if classes else 1500) + 100 * classes + depth * (200 + 4 * worded))
        + languages * sum(30_000 + 100 * letters[index] for index in model.tested if classes)  # Sentences.
    )


def _for_card(model: Model) -> int:
    lowest, highest = score_range(model)
    totals = min(MOST_OF_A_CARD, highest - lowest + 1) * (600 if model.classes else 400)
    if not model.classes:
        return totals
    lines = sum(tree.n_leaves for tree in model.trees)
    categories = sum(len(model.schema.features[index].categories) for index in model.tested)
    has_pairs = any(len(tree.tested) > 1 for tree in model.trees)
    reasons = min(MOST_OF_A_CARD, lines * (8 if has_pairs else 1))
    return totals + 1200 * reasons + 600 * min(MOST_OF_A_CARD, lines + categories)


def _for_judgement(model: Model, letters: list[int], nodes: int, leaves: int, path_bytes: int) -> int:
    judgement, languages = model.judgement, len(LANGUAGES)
    if not (judgement.has_actions or judgement.derived):
        return 0
    rules = [len(ascii(rule)) for rule in judgement.policy]
    templates = min(MOST_RULED_TEMPLATES, 2 * leaves * (2 ** len(rules) - 1))
    return (
        400 * sum(map(len, judgement.derived.values()))
        + 30 * sum(rules)
        + templates * (2000 + path_bytes + 4 * max(rules, default=0))
        + 1000 * nodes  # Searched for changes at the cut-off that accepts.
        + languages * sum(30_000 + 100 * letters[index] for index in {*model.used} - {*model.tested})
    )
