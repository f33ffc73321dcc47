"""Population stability of requests against training, per feature and across leaves or scores."""

import math
from array import array
from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from whytree.core.arithmetic import dot, each_of
from whytree.core.measure.totals import counts_up_to, read_bins
from whytree.core.table.table import Array
from whytree.core.tree.baselines import Baseline
from whytree.core.tree.binding import Binder
from whytree.core.tree.deriving import of_columns
from whytree.core.tree.model import Model
from whytree.core.tree.points import Points
from whytree.core.tree.routing import Router
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import BLEND, Tree

LEAST_ROWS = 100
DRIFT_PSI = 0.1
# The chance, shared among all the figures of a report, that sampling alone passes `noise`.
_FALSE_ALARMS = 0.001
_LEAST_GROUP_SHARE = 0.05
_NO_FIGURES = {"psi": None, "noise": None}
# A feature's bins, training's counts (the last is of missing values), and each side's.
_Binned = tuple[list[dict[str, Any]], list[int], list[list[int]]]


def stability(training: Array, observed: Array, n_figures: int = 1) -> dict[str, Any]:
    """From the counts per bin: the index, the most that sampling explains, and the verdict."""
    used = training + observed > 0
    # Half a row in each bin keeps the logarithm finite.
    before, after = ((counts[used] + 0.5) / (counts[used] + 0.5).sum() for counts in (training, observed))
    psi = float(dot(after - before, each_of(math.log, after / before)))
    # With no drift, the index is about chi-squared, scaled by the two sizes.
    quantile = _chi_squared(max(1, int(used.sum()) - 1), _FALSE_ALARMS / n_figures)
    noise = quantile * float(1 / training.sum() + 1 / observed.sum())
    return {"status": "drift" if psi > max(DRIFT_PSI, noise) else "stable", "psi": psi, "noise": noise}


def _chi_squared(degrees: int, tail: float) -> float:
    """Wilson and Hilferty's approximation of the upper quantile."""
    variance = 2 / (9 * degrees)
    return degrees * (1 - variance - NormalDist().inv_cdf(tail) * math.sqrt(variance)) ** 3


def measure_drift(
    model: Model,
    requests: Iterable[Mapping[str, object]],
    answers: Array | None = None,
    totals: object = None,
) -> dict[str, Any]:
    """`{drifted, features, leaves, scores}` for requests that the model has answered.

    A scorecard has `scores` in place of `leaves`, given its `answers` to them and its `totals` in training.
    """
    return Sample(model, requests, answers, totals).drift()


class _Values(NamedTuple):
    """One feature in some requests. `unseen` counts the new categories, which are not among `known`."""

    known: Array
    sent: int
    unseen: int

    @property
    def missing(self) -> int:
        return self.sent - len(self.known) - self.unseen


class Sample:
    """Requests that are bound and routed once, so that any part of them is quick to measure."""

    def __init__(
        self,
        model: Model,
        requests: Iterable[Mapping[str, object]],
        answers: Array | None = None,
        totals: object = None,
    ) -> None:
        self._model, self._answers, self._totals = model, answers, totals
        features, index_of = model.schema.features, model.schema.index_of
        binder, router = Binder(model), Router(model.trees[0])
        bound, unseen, visits, kinds = [], list[tuple[int, int]](), list[tuple[int, int, float]](), []
        keys: dict[tuple[str, ...], int] = {}  # Nearly all requests have the same keys.
        for at, request in enumerate(requests):
            row = binder.bind(request)
            bound.append(array("d", row.values))
            kinds.append(keys.setdefault(tuple(request), len(keys)))
            if row.unseen:
                unseen += [(index, at) for index in row.unseen]
            if model.points:
                continue
            if (leaf := router.leaf(row.values)) != BLEND:
                visits.append((at, leaf, 1.0))
            else:
                visits += [(at, *each) for each in router.route(row.values).leaves.items()]
        self._columns = np.frombuffer(b"".join(bound)).reshape(len(bound), len(features)).T.copy()
        self._everyone = np.ones(len(bound), bool)
        self._visits = np.reshape(visits, (len(visits), 3)).T
        self._unseen = np.zeros(self._columns.shape, bool)
        for cell in unseen:
            self._unseen[cell] = True
        has = [[each.name in names for each in features] for names in map(set, keys)]
        self._sent = np.array(has, bool).reshape(len(keys), len(features))[kinds].T
        # A derived feature counts as sent where all that its formula uses was.
        for index, term in model.terms.items():
            behind = [each for each in model.behind([index]) if each not in model.terms]
            self._sent[index] = self._sent[behind].all(axis=0)
            derived = of_columns(term, model.schema, self._columns, len(bound))
            self._columns[index] = np.where(self._sent[index], derived, np.nan)
        ruled = (index_of[each.feature] for rule in model.judgement.policy for each in rule.when)
        self._tested = set(model.behind([*model.tested, *ruled]))

    def drift(
        self, chosen: Array | None = None, n_reports: int = 1, against: "Sample | None" = None
    ) -> dict[str, Any]:
        """Of the requests that the mask `chosen` marks. `n_reports` share one chance of a false alarm.

        The requests of `against` take the place of the training rows, in the same bins.
        """
        model = self._model
        chosen = self._everyone if chosen is None else chosen
        now = self._by_feature(chosen)
        before = against._by_feature(against._everyone) if against else [None] * len(now)
        n_figures = n_reports * (1 + sum(each.sent >= LEAST_ROWS for each in now))
        reports: list[dict[str, Any]] = [
            {"feature": each.name, "tested": at in self._tested, "sent": now[at].sent}
            | _of_feature(each, model.baselines.get(each.name), now[at], before[at], n_figures)
            for at, each in enumerate(model.schema.features)
        ]
        moved = sorted((each for each in reports if each["status"] == "drift"), key=lambda each: -each["psi"])
        leaves = scores = None
        if chosen.sum() >= LEAST_ROWS and not model.points:
            usual = against._reached(against._everyone) if against else model.trees[0].samples
            leaves = _of_leaves(model.trees[0], usual, self._reached(chosen), n_figures)
        elif chosen.sum() >= LEAST_ROWS and model.points and self._answers is not None:
            earlier = against._answers if against else None
            scores = _of_scores(model.points, self._answers[chosen], earlier, self._totals, n_figures)
        return {
            "drifted": [each["feature"] for each in moved],
            "features": reports,
            "leaves": leaves,
            "scores": scores,
        }

    def _by_feature(self, chosen: Array) -> list[_Values]:
        sent, unseen = (each[:, chosen].sum(axis=1).tolist() for each in (self._sent, self._unseen))
        known = (values[~np.isnan(values)] for values in self._columns[:, chosen])
        return list(map(_Values, known, sent, unseen))

    def _reached(self, chosen: Array) -> Array:
        (row, leaf), share = self._visits[:2].astype(np.intp), self._visits[2]
        return np.bincount(leaf, share * chosen[row], self._model.trees[0].n_nodes)


def _of_feature(
    feature: Feature, baseline: Baseline | None, now: _Values, before: _Values | None, n_figures: int
) -> dict[str, Any]:
    if before and before.sent < LEAST_ROWS <= now.sent:
        baseline = None
    if baseline is None or now.sent < LEAST_ROWS:
        status = "no_baseline" if baseline is None else "too_few" if now.sent else "not_sent"
        return {"status": status, **_NO_FIGURES, "missing": None, "unseen": None, "bins": []}
    sides, unseen = [now, before] if before else [now], now.unseen
    if feature.type == "category":
        bins, training, counts = _categories(feature, baseline, sides)
    else:
        bins, training, counts = _ranges(feature, baseline, sides)
        unseen = int(np.count_nonzero((now.known < feature.low) | (now.known > feature.high)))
    observed = np.array([*counts[0], now.missing])
    usual = np.array([*counts[1], before.missing] if before else training, np.float64)
    bins = _with_shares([*bins, {"kind": "missing"}], usual, observed)
    return {
        **stability(usual, observed, n_figures),
        "missing": {"training": bins[-1]["training"], "observed": bins[-1]["observed"]},
        "unseen": unseen / now.sent,
        "bins": bins,
    }


def _categories(feature: Feature, baseline: Baseline, sides: list[_Values]) -> _Binned:
    """New categories go with the rare ones: a column that has many rare ones will always bring some."""
    counts, codes = [], list(baseline.codes)
    for side in sides:
        listed = np.bincount(side.known.astype(np.intp), minlength=len(feature.categories))[codes].tolist()
        counts.append([*listed, side.sent - side.missing - sum(listed)])
    bins = [{"kind": "category", "category": feature.categories[code]} for code in codes]
    return [*bins, {"kind": "other"}], list(baseline.counts), counts


def _ranges(feature: Feature, baseline: Baseline, sides: list[_Values]) -> _Binned:
    """Values beyond either end of training's range get a bin, or they would hide in the outermost one."""
    low, high = feature.low or 0.0, feature.high or 0.0
    edges, training = list(baseline.edges), list(baseline.counts)
    values = [side.known for side in sides]
    if high not in edges and any((known > high).any() for known in values):
        edges.append(high)
        training.insert(-1, 0)
    counts = [
        np.bincount(np.searchsorted(edges, known[known >= low]), minlength=len(edges) + 1).tolist()
        for known in values
    ]
    shown = [feature.to_json(edge) for edge in edges]
    ranges = zip([None, *shown], [*shown, None], strict=True)
    bins: list[dict[str, Any]] = [
        {"kind": "range", "above": above, "up_to": up_to} for above, up_to in ranges
    ]
    if any(lower := [int(np.count_nonzero(known < low)) for known in values]):
        bins.insert(0, {"kind": "range", "above": None, "up_to": None, "below": feature.to_json(low)})
        training, counts = [0, *training], [[first, *rest] for first, rest in zip(lower, counts, strict=True)]
    return bins, training, counts


def _of_leaves(tree: Tree, usual: Array, reached: Array, n_figures: int) -> dict[str, Any]:
    """Neighbouring leaves are pooled: a small one was cut to fit its own rows, which new ones will not."""
    leaves = np.flatnonzero(tree.is_leaf)
    samples = usual[leaves]
    if not samples.sum() > 0:
        return {"status": "no_baseline", **_NO_FIGURES, "bins": []}
    least, starts, held, left = _LEAST_GROUP_SHARE * samples.sum(), [0], 0.0, samples.sum()
    for position, count in enumerate(samples.tolist()):
        if held >= least and left >= least:
            starts.append(position)
            held = 0.0
        held, left = held + count, left - count
    training, observed = np.add.reduceat(samples, starts), np.add.reduceat(reached[leaves], starts)
    groups = [
        {"kind": "rules", "first_rule": int(group[0]), "last_rule": int(group[-1])}
        for group in np.split(leaves, starts[1:])
    ]
    return {**stability(training, observed, n_figures), "bins": _with_shares(groups, training, observed)}


def _of_scores(
    points: Points, answers: Array, earlier: Array | None, totals: object, n_figures: int
) -> dict[str, Any]:
    if (found := read_bins(totals)) is None:
        return {"status": "no_baseline", **_NO_FIGURES, "bins": []}
    edges, training = found
    training = training if earlier is None else counts_up_to(points, earlier, edges)
    observed, ranges = counts_up_to(points, answers, edges), zip([None, *edges], [*edges, None], strict=True)
    bins = [{"kind": "range", "above": above, "up_to": up_to} for above, up_to in ranges]
    return {**stability(training, observed, n_figures), "bins": _with_shares(bins, training, observed)}


def _with_shares(bins: list[dict[str, Any]], training: Array, observed: Array) -> list[dict[str, Any]]:
    shares = zip(
        bins, (training / training.sum()).tolist(), (observed / observed.sum()).tolist(), strict=True
    )
    return [each | {"training": before, "observed": after} for each, before, after in shares]
