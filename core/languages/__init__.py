"""The message catalogues: each TOML file in this folder is one language, named by its code."""

import tomllib
from importlib.resources import files
from typing import Any

from whytree.core.problems import unknown

Catalogue = dict[str, dict[str, Any]]

# A translation made before a sentence was added says the same with one that it has.
_STAND_INS = {
    "too_low": "at_most",
    "only_just_too_low": "at_most",
    "too_high": "above",
    "provided_hurt": "provided",
    "change_if_provided": "change",
    "not_worked_out": "not_provided",
    "or_not_worked_out": "or_not_provided",
}
_NOTE_STAND_INS = dict.fromkeys(("no_changes_accepted", "no_accepted_changes_found"), "no_changes_found")
_WORDLESS = {
    "about": "≈{value}",
    "moves_from_nothing": "",  # Each blank is then named by itself.
    **dict.fromkeys(("below", "below_date", "too_low_in_order"), "{subject} < {high}"),
    **dict.fromkeys(("at_least", "at_least_date"), "{subject} ≥ {low}"),
}


def _read(text: str) -> Catalogue:
    catalogue = tomllib.loads(text)
    own = catalogue["sentences"]
    catalogue["sentences"] = _WORDLESS | {new: own[old] for new, old in _STAND_INS.items()} | own
    notes = catalogue["notes"]
    catalogue["notes"] = {new: notes[old] for new, old in _NOTE_STAND_INS.items()} | notes
    catalogue["letter"] = {
        **{"foreign": "", "units": {}, "meaning": {}, "sentences": {}, "no_advice": ""},
        **{key: own[key] for key in ("question", "favourable", "unfavourable")},
        "plural": own["question"],
    } | catalogue.get("letter", {})
    return catalogue


CATALOGUES: dict[str, Catalogue] = {
    file.name.removesuffix(".toml"): _read(file.read_text(encoding="utf-8"))
    for file in sorted(files(__name__).iterdir(), key=lambda file: file.name)
    if file.name.endswith(".toml")
}
# No applicant reads these, so English stands in for those that a translation lacks.
for _catalogue in CATALOGUES.values():
    _catalogue["rules"] = CATALOGUES["en"]["rules"] | _catalogue["rules"]
    # A letter can do without its courtesies. Its marks and the US template's headings must be there.
    _own = _catalogue["notice"]
    _plain = dict.fromkeys(("greeting", "greeting_unnamed", "closing", "welcome", "beyond_limit"), "")
    _plain |= dict.fromkeys(("quote_id", "quote_reference", "full_stop"), "")
    _plain |= {"no_changes": _own["changes"], "questions": _own["review"]}
    _catalogue["notice"] = CATALOGUES["en"]["notice"] | _plain | {"decided_again": _own["overridden"]} | _own


def catalogue_for(lang: str) -> Catalogue:
    if lang not in CATALOGUES:
        raise unknown("language", lang, CATALOGUES, "lang")
    return CATALOGUES[lang]
