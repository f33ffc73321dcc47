"""What the charts draw, from a version's stored facts. An import's misfits are left out."""

from typing import Any

import orjson

from whytree.core.export.drawing.palette import slot_of
from whytree.core.measure.metrics import METRICS
from whytree.core.tree.faults import is_number
from whytree.service.console.charts import shade

_MOST_CLASSES = 30


def best_scores(version: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """Which rows say most about new cases, and the scores on them."""
    for part in ("validation", "out_of_bag", "training"):
        if scores := version["metrics"].get(part):
            return part, scores
    return None, {}


def chart_data(version: dict[str, Any], scores: dict[str, Any]) -> dict[str, Any]:
    classes = version["classes"]
    adverse = classes.index(version["adverse"]) if version["adverse"] in classes else None
    pruning = version.get("pruning") or {}
    curve = _complete(pruning.get("curve"), "alpha", "leaves", "error", "standard_error")
    return {
        "importances": sorted(
            (each for each in version["importances"].items() if each[1]), key=lambda each: -each[1]
        ),
        "confusion": _confusion(version["classes"], scores.get("confusion")),
        "slots": [slot_of(index, adverse) for index in range(len(classes))],
        "roc": _roc(version, scores.get("roc", {})),
        "residuals": _complete(scores.get("residuals"), "predicted", "rows", "mean", "deviation"),
        "curve": curve,
        "kept": [each for each in curve if each["alpha"] == pruning.get("alpha")],
        "sizes": _complete(version.get("readability", {}).get("by_leaves"), "leaves", "score"),
        "search": _search(version.get("search") or {}),
    }


def _complete(points: object, *keys: str) -> list[dict[str, Any]]:
    return [
        each
        for each in (points if isinstance(points, list) else [])
        if isinstance(each, dict) and all(is_number(each.get(key)) and abs(each[key]) < 1e300 for key in keys)
    ]


def _confusion(classes: list[str], counts: list[list[int]] | None) -> list[tuple[str, list[Any]]]:
    if not counts or {len(counts), *map(len, counts)} != {len(classes)} or len(classes) > _MOST_CLASSES:
        return []
    return [
        (name, [{"fill": shade(count, 0, sum(row) or 1), "words": f"{count:,}"} for count in row])
        for name, row in zip(classes, counts, strict=True)
    ]


def _roc(version: dict[str, Any], curves: dict[str, Any]) -> list[tuple[int, Any]]:
    """Each class's index and curve. Of two classes, the adverse one is the one to be found."""
    classes = version["classes"]
    if len(classes) == 2 and version.get("adverse") == classes[0] and classes[1] in curves:
        return [(0, [(1 - true, 1 - false) for false, true in reversed(curves[classes[1]])])]
    return [(index, curves[name]) for index, name in enumerate(classes) if name in curves]


def _search(search: dict[str, Any]) -> dict[str, Any] | None:
    """Of several parameters, the last goes across and the others go down."""
    cells = [each for each in _complete(search.get("cells"), "score") if isinstance(each.get("params"), dict)]
    if not cells:
        return None
    names = list(cells[0]["params"])
    down, across = (names[:-1], names[-1:]) if len(names) > 1 else (names, [])
    is_loss = any(name == search.get("metric") and each.better == "lower" for name, each in METRICS.items())
    worst, *_, best = sorted([each["score"] for each in cells] * 2, reverse=is_loss)
    found = {
        (_values(each, down), _values(each, across)): {
            "fill": shade(each["score"], worst, best),
            "words": f"{each['score']:,.4f}" if abs(each["score"]) < 100 else f"{each['score']:,.1f}",
            "is_marked": each["params"] == search.get("best"),
        }
        for each in cells
    }
    rows, columns = (list(dict.fromkeys(labels)) for labels in zip(*found, strict=True))
    return {
        "down": ", ".join(down),
        "across": ", ".join(across),
        "columns": columns,
        "rows": [(row, [found.get((row, column)) for column in columns]) for row in rows],
    }


def _values(cell: dict[str, Any], names: list[str]) -> str:
    values = (cell["params"].get(name) for name in names)
    return ", ".join(each if isinstance(each, str) else orjson.dumps(each).decode() for each in values)
