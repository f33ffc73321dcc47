"""A model card: all that a reviewer needs to know of one version, as JSON or as a printable page."""

from bisect import bisect_left
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from whytree.core.explain.repertoire import possible_reasons
from whytree.core.explain.rules import clauses_of, rules
from whytree.core.explain.wording import Wording, wording_for
from whytree.core.languages.documents import IN_ENGLISH, Phrases, phrases_for
from whytree.core.tree.direction_words import directions_in_words
from whytree.core.tree.lines import lines_of, score_range
from whytree.core.tree.model import Model
from whytree.core.tree.score_bands import score_ranges
from whytree.service.access.caller import Caller
from whytree.service.base.messages import reword
from whytree.service.context import Service
from whytree.service.registry.catalog import show_version
from whytree.service.registry.evaluations import evaluations_of
from whytree.service.registry.facts import scale_of
from whytree.service.registry.lookup import find_version
from whytree.service.registry.measured import measured_of
from whytree.service.registry.notes import show_notes
from whytree.service.registry.provenance import provenance_of
from whytree.service.registry.rendering import render

_OF_THE_VERSION = ("model", "version", "aliases", "created_at", "sha256", "target", "task", "classes")
_SIZES = ("trees", "leaves", "nodes", "depth", "lines")


def model_card(
    service: Service, caller: Caller, name: str, ref: str, *, format: str, lang: str, max_rules: int
) -> bytes:
    version = find_version(service.db, caller, "read", name, ref)
    shown = show_version(service.db, caller, version.model, str(version.number))
    source = provenance_of(service.db, version)
    settings = {key: shown[key] for key in source["settings"] if key not in ("dataset", "search")}
    notes = show_notes(service.db, caller, version.model)
    card = {
        **{key: shown[key] for key in _OF_THE_VERSION},
        "notes": {key: each for key, each in notes.items() if key != "model"},
        "origin": shown.get("origin"),
        "edits": shown.get("edits", []),
        "size": {key: shown[key] for key in _SIZES if key in shown},
        "data": {**(source["data"] or {}), "columns": source["columns"]},
        "settings": {**settings, "monotone": shown["monotone"], "search": source["settings"]["search"]},
        "monotone_inferred": shown["monotone_inferred"],
        "metrics": shown["metrics"],
        "measured": measured_of(shown),
        "evaluations": evaluations_of(service.db, caller, version),
        "readability": shown.get("readability"),
        "group_rates": shown.get("audit_rates", {}),
        "warnings": shown["warnings"],
    }
    return render(service, version, _completed, card, format, lang, max_rules)


def _completed(model: Model, card: dict[str, Any], format: str, lang: str, max_rules: int) -> bytes:
    reasons = possible_reasons(model, lang)
    say = phrases_for(lang) if format == "html" else IN_ENGLISH
    wording = wording_for(say.lang)
    importances = model.importances()
    card = dict(card)
    inferred = card.pop("monotone_inferred")
    card |= {
        "directions": directions_in_words(model, card["settings"]["monotone"], inferred, say),
        "inputs": [_input(model, name, importances[name]) for name in model.inputs],
        "rules": list(islice(rules(model, 0, wording), max_rules))
        if model.is_one_tree or model.points
        else [],
        "rules_note": _rules_note(model, max_rules, say),
        "reasons": reasons,
        "reasons_note": _reasons_note(model, reasons, say),
    }
    if model.points:
        card["scorecard"] = scale_of(model)
        if model.points.odds and (bands := model.judgement.bands):
            ranges = score_ranges(model.points.odds, [each.start for each in bands])
            card["scorecard"]["bands"] = {
                each.name: {"lowest": lowest, "highest": highest}
                for each, (lowest, highest) in zip(bands, ranges, strict=True)
            }
        if model.points.odds and model.adverse is not None:
            card["scorecard"]["adverse_at_most"] = _highest_adverse_score(model)
    if judgement := _judgement(model):
        card["judgement"] = judgement
    if format == "html":
        points = _table_of_points(model, wording, say)
        page = _environment().get_template("card.html.jinja")
        words = {"_": partial(_phrase, say), "word": say.form, "said": partial(_said, lang)}
        return page.render(card, points=points, lang=lang, **words).encode()
    return orjson.dumps(card, option=orjson.OPT_UTC_Z)


def _phrase(say: Phrases, english: str, /, **values: object) -> Markup:
    """What fills the gaps is escaped."""
    return Markup(say.form(english)).format(**values)


def _said(lang: str, message: str) -> str:
    """An English card keeps the API's words, since it is not read in the console alone."""
    return reword(message, lang) if lang == "zh" else message


def _highest_adverse_score(model: Model) -> int:
    """One less than the lowest score if the card never gives the adverse class."""
    assert model.points
    (lowest, highest), answer = score_range(model), model.points.answer

    def is_favourable(score: int) -> bool:
        return int(model.choose(np.array(answer(score)))) != model.adverse_index

    return lowest + bisect_left(range(lowest, highest + 1), True, key=is_favourable) - 1


def _table_of_points(model: Model, wording: Wording, say: Phrases) -> list[dict[str, Any]]:
    """For each tree of a scorecard, what it tests, and the conditions of its lines in words."""
    return [
        {
            "features": [model.schema.features[index].name for index in tree.tested],
            "conditions": [
                wording.conjunction.join(clauses) or say("Every row")
                for _, clauses in clauses_of(model, tree, range(tree.n_nodes), wording)
            ],
        }
        for tree in (model.trees if model.points else ())
    ]


def _judgement(model: Model) -> dict[str, Any]:
    ranges = {
        model.schema.features[index].name: {"min": (own := model.declared_of(index)).min, "max": own.max}
        for index in model.valid_ranges
    }
    return ({"ranges": ranges} if ranges else {}) | model.judgement.to_json()


def _input(model: Model, name: str, importance: float) -> dict[str, Any]:
    index = model.schema.index_of[name]
    declared = model.declared_of(index)
    return {
        "name": name,
        "type": model.schema.features[index].type,
        "importance": importance,
        "required": declared.required,
        "locked": declared.locked,
    }


def _rules_note(model: Model, max_rules: int, say: Phrases) -> str | None:
    if model.points:
        total = len(lines_of(model))
        note = "These are the first {shown:,} of {total:,} lines. Raise max_rules for more."
        return say(note, shown=max_rules, total=total) if total > max_rules else None
    if len(model.trees) > 1:
        note = "No one rule decides: {trees:,} trees are averaged. The rules route lists each one's."
        return say(note, trees=len(model.trees))
    if (total := model.trees[0].n_leaves) > max_rules:
        note = "These are the first {shown:,} of {total:,} rules. Raise max_rules for more."
        return say(note, shown=max_rules, total=total)
    return None


def _reasons_note(model: Model, reasons: list[dict[str, Any]], say: Phrases) -> str | None:
    if model.adverse is None:
        return say("No class is declared adverse, so this version gives no reasons.")
    if model.points:
        return None if reasons else say("No line costs points for a reason that can be named.")
    if any(each["rules"] is None for each in reasons):
        return say(
            "An answer that blends several rules can name any feature that is listed without rules. "
            "Unless a reason was declared for it, its words depend on the rules that were blended."
        )
    return None if reasons else say("No rule gives the adverse outcome for a reason that can be named.")


def _shown(value: object) -> str:
    """A setting or a figure, in full."""
    if value is None or value == [] or value == {}:
        return "–"
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _figure(value: object) -> str:
    return f"{value:,.6g}" if isinstance(value, float) else _shown(value)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("card_templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(shown=_shown, figure=_figure)
    return environment
