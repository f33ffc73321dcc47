"""A CSV of names and addresses, matched to the decisions of a batch of letters."""

import csv
import io
from collections.abc import Mapping

from whytree.core.problems import InputError
from whytree.service.console.language import _

FIELD = "addressees"
_KEYS = ("decision_id", "reference")


def read_addressees(content: bytes, references: Mapping[str, str | None]) -> dict[str, dict[str, str]]:
    """Each decision's filled cells. `references` is by decision id, and rows of others are passed over."""
    header, *rows = _rows(content)
    names = [name.strip().lower() for name in header]
    key = next((name for name in _KEYS if name in names), None)
    if key is None or "name" not in names:
        raise _refusal(_("The first row must name the columns: decision_id or reference, name and address."))
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise _refusal(_("The file has two columns named %(name)s. Remove one.", name=twice))
    decisions_of: dict[str, list[str]] = {}
    for decision_id, reference in references.items():
        decisions_of.setdefault((reference or "").strip() if key == "reference" else decision_id, []).append(
            decision_id
        )
    found: dict[str, dict[str, str]] = {}
    for number, row in enumerate(rows, 2):
        if any(cell.strip() for cell in row[len(names) :]):
            raise _refusal(
                _("Row %(row)s has too many cells. Put an address that has commas in quotes.", row=number)
            )
        cells = {name: cell.strip() for name, cell in zip(names, row, strict=False) if name and cell.strip()}
        fields = {name: cell for name, cell in cells.items() if name not in _KEYS}
        for decision_id in decisions_of.get(cells[key], []) if key in cells else []:
            if found.setdefault(decision_id, fields) != fields:
                raise _refusal(
                    _("Two rows differ for %(name)s. Keep the one that is right.", name=cells[key])
                )
    if not found:
        raise _refusal(_("No row's %(column)s is that of a decision below.", column=key))
    return found


def _rows(content: bytes) -> list[list[str]]:
    try:
        # A guessed encoding could misspell a name, so there is one.
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)) or [[]]
    except (UnicodeDecodeError, csv.Error):
        raise _refusal(
            _("This is no CSV file in UTF-8. Save it as “CSV UTF-8”, and choose it again.")
        ) from None


def _refusal(message: str) -> InputError:
    return InputError(message, FIELD)
