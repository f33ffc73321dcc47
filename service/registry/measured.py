"""On which rows each of a version's scores was measured, and by whom."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict


class Measured(TypedDict):
    by: Literal["service", "import"]
    on: str  # `training`, `out_of_bag`, or a validation's method: `folds`, `holdout`, `date` or `dataset`.
    dataset: str | None
    held_out: bool
    trusted: bool  # Held out, and measured here.


def measured_of(version: Mapping[str, Any]) -> dict[str, Measured]:
    """From a version's settings and facts together. It is derived, so that no document can claim it."""
    # An import clears `dataset`, and a revision keeps what it finds.
    is_ours = version["dataset"] is not None
    is_shared = has_warning(version, "shared_rows")
    found: dict[str, Measured] = {}
    for part, scores in version["metrics"].items():
        if not scores:
            continue
        on = str(scores.get("method", part)) if part == "validation" else part
        dataset = (version.get("validation") or {}).get("dataset") if on == "dataset" else version["dataset"]
        held_out = part != "training" and not (part == "validation" and is_shared)
        found[part] = {
            "by": "service" if is_ours else "import",
            "on": on,
            "dataset": dataset if is_ours else None,
            "held_out": held_out,
            "trusted": is_ours and held_out,
        }
    return found


def has_warning(version: Mapping[str, Any], code: str) -> bool:
    return any(each["code"] == code for each in version["warnings"])
