"""What the training form says under a parameter's control."""

import re
from collections.abc import Mapping

from whytree.core.learn.params import Param
from whytree.service.base.messages import reword_phrase
from whytree.service.console.language import _, current_language

# Ceilings that only the machine cares about.
_NO_CEILING = re.compile(r" to (?:4294967295|1e\+100)| 至 (?:4294967295|1e\+100) ")


def parameter_hints(parameters: Mapping[str, Param]) -> dict[str, str]:
    """What each one means, and what it takes."""
    meanings, language = _meanings(), current_language()
    hints = {}
    for name, param in parameters.items():
        takes = _NO_CEILING.sub(
            " 及以上" if language == "zh" else " up", reword_phrase(param.expected, language)
        )
        hints[name] = " ".join(filter(None, (meanings.get(name), takes.replace("'", ""))))
    return hints


def _meanings() -> dict[str, str]:
    return {
        "criterion": _("How a split is scored:"),
        "splitter": _("Whether cuts are searched for or drawn at random:"),
        "max_features": _("The columns drawn at each node:"),
        "max_depth": _("The most tests on a path:"),
        "min_samples_split": _("The fewest rows in a node that splits:"),
        "min_samples_leaf": _("The fewest rows in a leaf:"),
        "min_weight_fraction_leaf": _("The least share of the total weight in a leaf:"),
        "max_leaf_nodes": _("The most leaves:"),
        "min_impurity_decrease": _("The least fall in impurity for a split:"),
        "min_error_drop": _("The least fall in summed squared error for a split:"),
        "class_weight": _("How much each class counts:"),
        "ccp_alpha": _("The fall in impurity that each added leaf must bring:"),
        "prune": _("How the tree is pruned:"),
        "one_se": _("Take the smallest tree within one standard error of the best:"),
        "prune_fraction": _("The share of rows held out for pruning:"),
        "confidence": _("For pessimistic pruning, where lower prunes more:"),
        "subtree_raising": _("Let a node's heaviest branch replace it:"),
        "random_state": _("The seed of every random draw:"),
        "epsilon": _("The least gain for a split:"),
        "binarize": _("The only threshold at which a number may be split:"),
        "alpha": _("The penalty that keeps coefficients small:"),
        "n_estimators": _("The number of trees:"),
        "bootstrap": _("Each tree draws its rows with replacement:"),
        "max_lines": _("The most lines on the card:"),
        "base_score": _("The score that stands for the base odds:"),
        "base_odds": _("Good cases to each bad one at the base score:"),
        "points_to_double": _("The points that double the odds:"),
    }
