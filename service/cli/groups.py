"""Audited groups' error rates, as a table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from whytree.service.cli.terminal import table

_HEADINGS = {
    "approval_rate": "approved",
    "approval_ratio": "ratio",
    "error_rate": "wrong",
    "false_refusal_rate": "good refused",
    "false_approval_rate": "bad approved",
    "bad_rate": "bad rate",
}


def with_interval(value: float | None, interval: Sequence[float] | None, form: str = ".1%") -> str:
    if value is None:
        return "-"
    return f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")


def group_lines(by_column: Mapping[str, Any], rows: str) -> Iterator[str]:
    for column, rates in by_column.items():
        groups = rates["groups"]
        shown = [name for name in _HEADINGS if any(each.get(name) is not None for each in groups)]
        yield from ("", f"groups of {column} on {rows}, with 95% intervals:")
        cells = [_cells(each, shown) for each in groups]
        yield from table(("group", "rows", *(_HEADINGS[name] for name in shown), " "), cells)


def _cells(group: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    intervals = group.get("intervals", {})
    figures = [
        with_interval(group.get(name), intervals.get(name), ".2f" if name == "approval_ratio" else ".1%")
        for name in names
    ]
    return [group["group"], f"{group['rows']:,}", *figures, "a small group" if group["small"] else " "]
