"""How a version's decisions turned out: in all, lately, and by band, rule and month. It runs in a child."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date
from typing import Any, NamedTuple

import numpy as np

from whytree.core.measure.performance import FALSE_ALARMS, Performance, measure_of
from whytree.core.table.table import Array
from whytree.core.tree.binding import Binder
from whytree.core.tree.model import Model
from whytree.core.tree.routing import Router
from whytree.core.tree.tree import BLEND
from whytree.service.decisions.packing import Packer
from whytree.service.storage.db import Row

LEAST_FOR_STABLE = 100
NEWEST = 1000
_RECENT_MONTHS = (1, 2, 3, 6)
_MOST_RULES = 50
_RISK_BANDS = 5
_MEASURES = {"bad_rate": "bad rate", "error_rate": "error rate", "mean": "mean outcome"}


class Case(NamedTuple):
    day: date  # of the decision, in UTC
    prediction: Any
    truth: str
    answer: list[float]
    band: str | None
    rule: int | None


def cases_of(model: Model, packer: Packer, rows: Iterable[Row]) -> list[Case]:
    """With the answers that were given. One that was not explained names no rule, so it is routed again."""
    binder, router, classes, cases = Binder(model), Router(model.trees[0]), model.classes, []
    has_rules, has_bands = model.is_one_tree, bool(model.judgement.bands)
    for created_at, _, packed, truth in rows:
        answer, rule = packer.answer(packed), None
        if has_rules and (rule := (answer.get("explanation") or {}).get("rule_id")) is None:
            leaf = router.leaf(binder.bind(packer.unpack(packed)[0]).values)
            rule = None if leaf == BLEND else leaf
        prediction, band = answer["prediction"], answer.get("band") if has_bands else None
        values = [answer["probabilities"][name] for name in classes] or [prediction]
        cases.append(Case(created_at.astimezone(UTC).date(), prediction, truth, values, band, rule))
    return cases


def performance_of(
    model: Model, metrics: Mapping[str, Any], cases: Sequence[Case], newest: Sequence[Case] = ()
) -> dict[str, Any]:
    """`cases` are all that have outcomes, oldest first. If a sample, `newest` has the last in full."""
    report: dict[str, Any] = {"measure": measure_of(model), "count": len(cases), "sampled": bool(newest)}
    if not cases:
        nothing: dict[str, Any] = {"overall": None, "recent": [], "bands": [], "rules": [], "months": []}
        return {"status": "too_few", "message": _too_few(0), "basis": None, **report, **nothing}
    everyone, index_of = [*cases, *newest], {name: index for index, name in enumerate(model.classes)}
    truth = [index_of.get(each.truth, -1) if index_of else float(each.truth) for each in everyone]
    measured = Performance(
        model, metrics, np.array([each.answer for each in everyone], float), np.array(truth)
    )

    def table(key: str, groups: Mapping[Any, Array], *, ranked: bool = False) -> list[dict[str, Any]]:
        figures = measured.of_each(list(groups.values()), FALSE_ALARMS, ranked=ranked)
        return [{key: name, **each} for name, each in zip(groups, figures, strict=True)]

    months = _grouped((each.day.year, each.day.month) for each in cases)
    spans = _recent(list(months.values()), len(cases), len(everyone))
    overall = measured.figures(np.arange(len(cases)), FALSE_ALARMS / (2 if spans else 1))
    recent = [
        {"since": min(everyone[at].day for at in span.tolist()).isoformat(), **each}
        for span, each in zip(spans, measured.of_each(spans, FALSE_ALARMS / 2), strict=True)
    ]
    rules = sorted(_grouped(each.rule for each in cases).items(), key=lambda each: -len(each[1]))
    by_month = {f"{year:04}-{month:02}": each for (year, month), each in months.items()}
    return {
        **_verdict(measured.measure, overall, recent),
        **report,
        "basis": measured.expected.basis,
        "overall": overall,
        "recent": recent,
        "bands": table("band", _bands(model, cases, measured)),
        "rules": table("rule_id", dict(rules[:_MOST_RULES])),
        "months": table("month", by_month, ranked=True),
    }


def _grouped(keys: Iterable[Any]) -> dict[Any, Array]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        if key is not None:
            groups[key].append(index)
    return {key: np.array(groups[key]) for key in sorted(groups)}


def _recent(months: list[Array], n_cases: int, n_read: int) -> list[Array]:
    """The spans that are judged apart from the whole, so that good early months hide no decay."""
    spans = [np.concatenate(months[-count:]) for count in _RECENT_MONTHS if count < len(months)]
    if n_read > n_cases:
        spans.insert(0, np.arange(n_cases, n_read))
    elif n_cases > NEWEST and all(len(each) != NEWEST for each in spans):
        spans.insert(0, np.arange(n_cases - NEWEST, n_cases))
    return spans


def _bands(model: Model, cases: Sequence[Case], measured: Performance) -> dict[str, Array]:
    """The version's own, or else fifths of the cases, named by their range of predictions."""
    if model.judgement.bands:
        groups = _grouped(each.band for each in cases)
        return {band.name: groups[band.name] for band in model.judgement.bands if band.name in groups}
    predicted = measured.predicted[: len(cases)]
    edges = np.quantile(predicted, np.arange(1, _RISK_BANDS) / _RISK_BANDS, method="lower")
    named: dict[str, Array] = {}
    for group in _grouped(np.searchsorted(edges, predicted).tolist()).values():
        ends = (shown(measured.measure, end) for end in (predicted[group].min(), predicted[group].max()))
        name = " – ".join(dict.fromkeys(ends))
        named[name] = np.append(named.get(name, group[:0]), group)
    return named


def shown(measure: str, value: float) -> str:
    return f"{value:,.6g}" if measure == "mean" else f"{value:.1%}"


def _too_few(count: int) -> str:
    return f"Too few true outcomes to judge performance: {count}, and it takes {LEAST_FOR_STABLE}."


def _verdict(measure: str, overall: dict[str, Any], recent: list[dict[str, Any]]) -> dict[str, str]:
    failing = [each for each in (*recent, overall) if each["failed"]]
    if not failing and overall["count"] < LEAST_FOR_STABLE:
        return {"status": "too_few", "message": _too_few(overall["count"])}
    told = overall if overall["failed"] or not failing else failing[0]
    observed, predicted, expected = (
        shown(measure, told[key]) for key in ("observed", "predicted", "expected")
    )
    since = f" since {told['since']}" if "since" in told else ""
    message = (
        f"Among {told['count']:,} decisions{since} with a true outcome, "
        f"the {_MEASURES[measure]} is {observed}. The version predicted {predicted} for them"
    )
    message += (
        "." if expected == predicted else f", so {expected} was expected, allowing for its known error."
    )
    if not failing:
        return {"status": "stable", "message": f"{message} Nothing is worse than chance explains."}
    if {"rate", "mean"} & set(told["failed"]):
        message += f" Chance does not explain the gap between {observed} and {expected}."
    return {"status": "degraded", "message": message + other_failures(told)}


def other_failures(figures: Mapping[str, Any]) -> str:
    """A sentence for each failed test but that of the rate or the mean."""
    return "".join(
        f" Their {key.upper()} is {figures[key]['observed']:,.4g}, "
        f"worse beyond chance than the {figures[key]['expected']:,.4g} expected."
        for key in ("auc", "rmse")
        if key in figures["failed"]
    )
