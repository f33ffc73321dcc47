"""What a training finds out about the sentences that its model can send."""

import numpy as np

from whytree.core.explain.flags import FLAGS
from whytree.core.explain.statements import Shares, blank_key, repertoire_of, sampled_shares
from whytree.core.problems import Caveat, listing
from whytree.core.table.table import Array, Table
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Regions
from whytree.core.tree.scoring import Columns, align, encode, find_visits, predict_rows

FLAG_WARNINGS = tuple(f"statements_{flag}" for flag in FLAGS)
_SAMPLED_ROWS = 200
# A training must not wait for a huge tree's whole list.
_MOST_LEAVES = 200


def shares_on_rows(model: Model, columns: Columns, rows: Array, answers: Array) -> Shares | None:
    """Changes are counted on evenly spaced refused rows. `answers` are the model's for `rows`."""
    if model.adverse is None or not (model.is_one_tree or model.points) or not model.tested:
        return None
    refused = rows[model.choose(answers) == model.adverse_index]
    sample = refused[np.linspace(0, len(refused) - 1, min(len(refused), _SAMPLED_ROWS)).astype(int)]
    values = np.full((len(sample), len(model.schema.features)), np.nan)
    # A change is stated in what a formula uses, and has to satisfy the rules.
    known = model.used if model.judgement.policy else model.behind(model.tested)
    values[:, known] = encode([columns[index] for index in known], sample).T
    shares = sampled_shares(model, values.tolist())
    return shares if model.points else shares | _blank_shares(model, columns, refused)


def _blank_shares(model: Model, columns: Columns, refused: Array) -> Shares:
    """Of each leaf's rows, the share that lacks a feature on its path."""
    [tree] = model.trees
    position, leaf, part = find_visits(tree, columns, refused)
    rows, regions, shares = np.bincount(leaf, part, tree.n_nodes), Regions(model, tree), {}
    for index in model.tested:
        blanks = np.bincount(leaf, part * columns[index].is_missing()[refused[position]], tree.n_nodes)
        for each in np.flatnonzero(blanks).tolist():
            if index in regions.box(each):
                shares[blank_key(each, index)] = float(blanks[each] / rows[each])
    return shares


def shares_on_table(model: Model, table: Table) -> Shares | None:
    columns, rows = align(model, table), np.flatnonzero(~table[model.target].is_missing())
    return shares_on_rows(model, columns, rows, predict_rows(model.trees, columns, rows, points=model.points))


def flag_warnings(model: Model, shares: Shares | None) -> list[Caveat]:
    """One for each kind of flag."""
    found, warnings = repertoire_of(model, "en", shares, _MOST_LEAVES), []
    for (flag, (meaning, cure)), code in zip(FLAGS.items(), FLAG_WARNINGS, strict=True):
        if flagged := [each for each in found.items if flag in each["flags"]]:
            names = list(dict.fromkeys(each["feature"] for each in flagged))
            share = max(each["share"] or 0 for each in flagged)
            reach = f" The commonest is in {share:.1%} of refusals." if share else ""
            count = f"{len(flagged):,}" if found.complete else f"at least {len(flagged):,}"
            total = f"{len(found.items):,}"
            message = f"Statements that {meaning}: {count} of {total}, about {listing(names)}.{reach} {cure}"
            warnings.append(Caveat(code, None, message))
    return warnings
