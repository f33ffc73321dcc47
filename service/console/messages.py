"""Says a warning or a refusal in the reader's language, naming the page's controls for the API's fields."""

import re

from whytree.service.base.errors import Problem
from whytree.service.base.messages import reword
from whytree.service.console.language import CHINESE, current_language

# The label of the control that sets each field. Its Chinese is the control's own, in zh.po.
CONTROLS: dict[str, str] = {
    "format": "File format",
    "encoding": "Encoding",
    "delimiter": "Delimiter",
    "decimal": "Decimal mark",
    "header_row": "Header row",
    "footer_rows": "Footer rows",
    "sheet": "Sheet",
    "date_order": "Order in dates",
    "missing": "Marks of a missing value",
    "types": "Column types",
    "dataset": "Table",
    "target": "Target",
    "task": "Kind of prediction",
    "algorithm": "Algorithm",
    "adverse": "Adverse class",
    "threshold": "Cut-off",
    "weight": "Row weights",
    "validation": "Validation",
    "folds": "Number of folds",
    "holdout": "Share held out",
    "validation.from": "Score from this day on",
    "search_metric": "Choose among them by",
    "ignore": "Ignore",
    "audit": "Audit only",
    "keep": "Even if like an ID",
    "audit_cuts": "Where audited groups start",
    "categorical": "Treat as",
    "label": "Label for applicants",
    "unit": "Unit",
    "min": "Least valid",
    "max": "Greatest valid",
    "special": "Codes for a blank",
    "order": "Order, from low to high",
    "direction": "Advice to change it",
    "locked": "Never (locked)",
    "monotone": "As it grows",
    "inference": "Directions that are not set below",
    "derived": "Names and formulas",
    "policy": "Policy rules",
    "bands": "Bands",
    "op": "How it is tested",
    "value": "Compared with",
    "or_missing": "A blank meets this test too",
    "gain": "Gain from a good case",
    "loss": "Loss from a bad case",
    "reference_column": "Column of references",
    "outcome_column": "Column of outcomes",
    "observed_at_column": "Column of dates",
}
_FIELD = re.compile(r"`([a-z_]+(?:\.[^`=]+)?)(?:=([^`]*))?`")


def said(message: str | None) -> str:
    return reword(message or "", current_language(), _name_controls)


def refusal(problem: Problem) -> str:
    """For a page that has no controls to put the errors beside."""
    field, message = problem.errors[0] if problem.errors else (None, "")
    if field and problem.detail.startswith(f"{field}: {message}"):
        return " ".join(f"{field}: {said(text)}" if field else said(text) for field, text in problem.errors)
    return said(problem.detail)


def _name_controls(text: str) -> str:
    return _FIELD.sub(_control, text)


def _control(found: re.Match[str]) -> str:
    path, value = found.groups()
    first, last = path.partition(".")[0], path.rpartition(".")[2]
    if label := CONTROLS.get(path) or CONTROLS.get(last) or CONTROLS.get(first):
        label = CHINESE.get(label, label) if current_language() == "zh" else label
    # A parameter's control has the parameter's own name.
    shown = f"“{label or path.removeprefix('params.')}”"
    return shown if value is None else f"{shown} = {value}"
