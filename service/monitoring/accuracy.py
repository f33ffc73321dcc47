"""How right the answers were over time, among the decisions whose true outcome is known."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

PERIODS = ("day", "week", "month")
LEAST_OUTCOMES = 30


class Observed(NamedTuple):
    day: date  # of the decision, in UTC
    prediction: Any
    truth: Any


def accuracy_over_time(observed: Sequence[Observed], period: str | None) -> dict[str, Any]:
    period = period or fitting_period([each.day for each in observed])
    by_start = defaultdict(list)
    start_on = {day: start_of(period, day) for day in {each.day for each in observed}}
    for each in observed:
        by_start[start_on[each.day]].append(each)
    periods = [{"start": start.isoformat(), **_scores(by_start[start])} for start in sorted(by_start)]
    return {**_scores(observed), "period": period, "periods": periods}


def start_of(period: str, day: date) -> date:
    if period == "month":
        return day.replace(day=1)
    return day - timedelta(day.weekday()) if period == "week" else day


def fitting_period(days: list[date]) -> str:
    span = (max(days) - min(days)).days if days else 0
    return "day" if span <= 31 else "week" if span <= 182 else "month"


def _scores(observed: Sequence[Observed]) -> dict[str, Any]:
    count = len(observed)
    scores: dict[str, Any] = {"count": count, "accuracy": None, "rmse": None, "mae": None}
    if count < LEAST_OUTCOMES:
        return scores | {"status": "too_few"}
    if isinstance(observed[0].prediction, str):
        scores["accuracy"] = sum(each.prediction == each.truth for each in observed) / count
    else:
        errors = [abs(each.prediction - float(each.truth)) for each in observed]
        scores["rmse"] = math.hypot(*errors) / math.sqrt(count)
        scores["mae"] = sum(error / count for error in errors)
    return scores | {"status": "measured"}
