"""Between the training form's flat texts and the body that the API takes."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from whytree.core.learn.params import ALGORITHMS, MONOTONE_ALGORITHMS, ONLY_TASK, Param
from whytree.core.problems import InputError
from whytree.core.tree.declarations import SIDES
from whytree.core.tree.model import Task
from whytree.service.console.field_texts import (
    advice_in,
    advice_of,
    as_lines,
    as_listed,
    cut_lines,
    cuts_in,
    formulas_in,
    listed,
    number_in,
    outcome_fields,
    outcomes_in,
    parse_json,
    reworded,
    text_of,
)
from whytree.service.console.filters import exact
from whytree.service.console.language import _
from whytree.service.console.train_rows import ROW_PREFIXES, judgement_in, row_fields, rows_in, rows_of
from whytree.service.console.typed_numbers import plain_list, plain_number
from whytree.service.registry.recipe import Recipe

Fields = Mapping[str, str]

_PLAIN = ("model", "dataset", "target", "algorithm", "task", "weight")
_INHERITED_ALONE = ("adverse", "threshold", "inference", "derived", "audit_cuts")
_REASON_KEYS = tuple(f"reasons.{side}.{part}" for side in SIDES for part in ("text", "code"))
_WORDING_KEYS = ("reason", "code", "required", "categories", "meanings")
_ENDS = ("min", "max")
_INHERITED_BY_COLUMN = ("use.", "categorical.", "monotone.", "features.", "outcome_words.")


def inherited_fields(recipe: Recipe) -> dict[str, str]:
    """What a new version inherits, as the form shows it."""
    fields = {
        name: str(value)
        for name, value in recipe.items()
        if name in ("adverse", "threshold") and value is not None
    }
    fields |= outcome_fields(recipe.get("outcome_words"))
    if derived := recipe.get("derived"):
        fields["derived"] = as_lines(derived)
    if cuts := recipe.get("audit_cuts"):
        fields["audit_cuts"] = cut_lines(cuts)
    fields |= {f"use.{name}": "ignore" for name in recipe["ignore"]}
    fields |= {f"use.{name}": "audit" for name in recipe["audit"]}
    fields |= {f"categorical.{name}": "yes" for name in recipe["categorical"]}
    if isinstance(monotone := recipe["monotone"], str):
        fields["inference"] = monotone
    else:
        fields |= {f"monotone.{name}": way for name, way in monotone.items()}
    for name, declared in recipe["features"].items():
        fields |= {f"features.{name}.{key}": text for key, text in _shown(declared).items() if text}
    return fields | row_fields(rows_of(recipe))


def repeated_fields(recipe: Recipe) -> dict[str, str]:
    """All that a training was asked, as the form shows it."""
    settings: Mapping[str, Any] = recipe
    fields = {name: settings[name] for name in (*_PLAIN, "search_metric") if settings.get(name)}
    fields |= {f"use.{name}": "keep" for name in recipe["keep"]}
    tried = {name: [each] for name, each in recipe["params"].items()} | (recipe["search"] or {})
    for name in tried.keys() - {"monotone"}:
        texts = (
            each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in tried[name]
        )
        fields[f"params.{name}"] = ", ".join(texts)
    if validation := recipe.get("validation"):
        fields["validation"] = "date" if "column" in validation else next(iter(validation))
        fields |= {f"validation.{name}": str(each) for name, each in validation.items()}
    elif "validation" in recipe:
        fields["validation"] = "none"
    return fields | inherited_fields(recipe)


def is_setting(name: str) -> bool:
    """Whether a control's text goes into the training, as the page's own tokens do not."""
    alone = (*_PLAIN, *_INHERITED_ALONE, "validation", "search_metric", "has_rows")
    return name in alone or name.startswith((*_INHERITED_BY_COLUMN, *ROW_PREFIXES, "params.", "validation."))


def with_inherited(typed: Fields, shown: Fields, inherited: Fields) -> dict[str, str]:
    """A field follows what is inherited now, unless it was changed from what the page had `shown`."""

    def is_own(name: str, text: str) -> bool:
        can_inherit = name in _INHERITED_ALONE or name.startswith(_INHERITED_BY_COLUMN)
        return not can_inherit or text != shown.get(name, "")

    # A row that was removed sends nothing, so a list is compared whole. A page may lack the lists.
    own, before, now = (rows_in(each) for each in (typed, shown, inherited))
    rows = {
        kind: own[kind] if typed.get("has_rows") and own[kind] != before[kind] else now[kind] for kind in own
    }
    fields = {**inherited, **{name: text for name, text in typed.items() if is_own(name, text)}}
    return {name: text for name, text in fields.items() if not name.startswith(ROW_PREFIXES)} | row_fields(
        rows
    )


def column_fields(name: str) -> list[str]:
    declared = [
        f"features.{name}.{key}"
        for key in ("label", "unit", "special", "change", "order", *_ENDS, *_REASON_KEYS, *_WORDING_KEYS)
    ]
    return [f"use.{name}", f"categorical.{name}", f"monotone.{name}", *declared]


def parameters_of(algorithm: str, task: Task | None) -> dict[str, Param]:
    if task is None or algorithm not in ALGORITHMS or ONLY_TASK.get(algorithm, task) != task:
        return {}
    return {name: param for name, param in ALGORITHMS[algorithm](task).items() if name != "monotone"}


def training_body(
    fields: Fields,
    recipe: Recipe,
    columns: Collection[str],
    task: Task | None,
    repeated: Recipe | None = None,
) -> dict[str, Any]:
    """A setting that is as `recipe` inherits it is left out, so the service carries it over whole.

    What has no control, such as a label in the other language, comes from a training that is `repeated`.
    """
    algorithm, target = fields.get("algorithm") or "auto", fields.get("target", "")
    # What was typed for a column before it became the target has no control now. Only its type still counts.
    resting, inherited = set(column_fields(target)) - {f"categorical.{target}"}, inherited_fields(recipe)
    fields = {**fields, **{name: inherited.get(name, "") for name in resting}}
    body: dict[str, Any] = {name: fields[name] for name in _PLAIN if fields.get(name)}
    body |= _parameters(fields, parameters_of(algorithm, task)) | _validation(fields)
    if body["search"] and fields.get("search_metric"):
        body["search_metric"] = fields["search_metric"]
    body["keep"] = [name for name in columns if fields.get(f"use.{name}") == "keep"]
    before = _inheritable(inherited, recipe, columns)
    body |= {
        name: value
        for name, value in _inheritable(fields, repeated or recipe, columns).items()
        if value != before[name]
    }
    if "monotone" in body:
        named, inference = body.pop("monotone")
        if algorithm in MONOTONE_ALGORITHMS:
            others = [name for name in _with_formulas(fields, columns) if name != target]
            body["params"]["monotone"] = _monotone(named, inference, others)
    if task == "regression":
        body |= {"adverse": None, "threshold": None, "policy": None, "bands": None}
        body |= {"outcome_words": None} if outcomes_in(fields) or recipe.get("outcome_words") else {}
    return body


def _with_formulas(fields: Fields, columns: Collection[str]) -> list[str]:
    return [*columns, *formulas_in(fields.get("derived", ""))]


def _inheritable(fields: Fields, recipe: Recipe, columns: Collection[str]) -> dict[str, Any]:
    columns = _with_formulas(fields, columns)
    features = {name: _declared(fields, name, recipe["features"].get(name, {})) for name in columns}
    return {
        **judgement_in(fields, recipe),
        "adverse": fields.get("adverse") or None,
        "threshold": plain_number(fields.get("threshold", ""), is_share=True) or None,
        "outcome_words": outcomes_in(fields),
        "derived": formulas_in(fields.get("derived", "")),
        "ignore": [name for name in columns if fields.get(f"use.{name}") == "ignore"],
        "audit": [name for name in columns if fields.get(f"use.{name}") == "audit"],
        "audit_cuts": cuts_in(fields.get("audit_cuts", "")) or None,
        "categorical": [name for name in columns if fields.get(f"categorical.{name}")],
        "monotone": (
            {name: way for name in columns if (way := fields.get(f"monotone.{name}"))},
            fields.get("inference", ""),
        ),
        "features": {name: declared for name, declared in features.items() if declared},
    }


def _monotone(named: dict[str, str], inference: str, columns: Collection[str]) -> object:
    """Naming some features infers the rest, so to infer none the rest are named as free."""
    if inference == "off":
        return dict.fromkeys(columns, "free") | named if named else {}
    return named or inference or None


def _with_reason(reasons: Mapping[str, Any], side: str, part: str, text: str) -> dict[str, Any] | None:
    reason = {**reasons.get(side, {}), part: reworded(reasons.get(side, {}).get(part), text)}
    changed = {**reasons, side: {key: each for key, each in reason.items() if each}}
    return {key: each for key, each in changed.items() if each} or None


def _shown(declared: Mapping[str, Any]) -> dict[str, str]:
    words = {key: text_of(declared.get(key)) for key in ("label", "unit", "reason", "code")}
    words["required"] = "yes" if declared.get("required") else ""
    for key, phrases in ("categories", declared.get("categories") or {}), ("meanings", _meanings(declared)):
        words[key] = "\n".join(f"{name} = {text_of(each)}" for name, each in phrases.items() if text_of(each))
    for key in _REASON_KEYS:
        _, side, part = key.split(".")
        words[key] = text_of((declared.get("reasons") or {}).get(side, {}).get(part))
    lists = {key: as_listed(declared.get(key) or ()) for key in ("special", "order")}
    ends = {key: "" if declared.get(key) is None else exact(declared[key]) for key in _ENDS}
    return {**words, **lists, **ends, "change": advice_of(declared)}


def _declared(fields: Fields, name: str, inherited: Mapping[str, Any]) -> dict[str, Any]:
    """What the form has no control for stays, such as a label in the other language."""
    declared = dict(inherited)
    for key, shown in _shown(inherited).items():
        text = fields.get(f"features.{name}.{key}", "").replace("\r\n", "\n")
        if text == shown:
            continue
        if key == "change":
            declared |= advice_in(text)
        elif key in ("special", "meanings"):
            declared["special"] = _special_codes(fields, f"features.{name}", _meanings(inherited))
        elif key in _ENDS:
            declared[key] = number_in(text) if text.strip() else None
        elif key == "required":
            declared[key] = bool(text) or None
        elif key == "categories":
            declared[key] = _words_by_value(text, inherited.get(key) or {}, f"features.{name}.{key}")
        elif key == "order":
            declared[key] = listed(text) or None
        elif key in _REASON_KEYS:
            _, side, part = key.split(".")
            declared["reasons"] = _with_reason(declared.get("reasons") or {}, side, part, text)
        else:
            declared[key] = reworded(inherited.get(key), text)
    return {key: value for key, value in declared.items() if value is not None}


def _meanings(declared: Mapping[str, Any]) -> Mapping[str, Any]:
    return special if isinstance(special := declared.get("special"), Mapping) else {}


def _special_codes(fields: Fields, feature: str, before: Mapping[str, Any]) -> dict[str, Any] | None:
    """An inherited meaning goes with its code."""
    of_codes, of_meanings = f"{feature}.special", f"{feature}.meanings"
    codes = [str(each) for each in listed(plain_list(fields.get(of_codes, ""), of_codes))]
    meanings = _words_by_value(fields.get(of_meanings, ""), before, of_meanings) or {}
    if stray := [code for code in meanings if code not in codes and code not in before]:
        message = _(
            "%(code)s is not among the codes for a blank. Add it there, or remove its line.", code=stray[0]
        )
        raise InputError(message, of_meanings)
    return {code: meanings.get(code) for code in codes} or None


def _words_by_value(text: str, before: Mapping[str, Any], control: str) -> dict[str, Any] | None:
    typed = {}
    for number, line in enumerate(text.split("\n"), 1):
        name, sign, words = line.partition(" = " if " = " in line else "=")
        if sign:
            typed[name.strip()] = words
        elif line.strip():
            raise InputError(_("Line %(line)s needs a value, then =, then its words.", line=number), control)
    worded = {name: reworded(before.get(name), typed.get(name, "")) for name in {**before, **typed}}
    return {name: each for name, each in worded.items() if each} or None


def _parameters(fields: Fields, names: Collection[str]) -> dict[str, Any]:
    """Several values, with commas between them, are searched."""
    params, search = {}, {}
    for name in names:
        if text := fields.get(f"params.{name}", "").strip():
            text = plain_list(text, f"params.{name}")
            parts = [part.strip() for part in text.replace("，", ",").split(",")]
            values = parse_json(f"[{text}]", None) or [parse_json(part, part) for part in parts]
            if len(values) > 1:
                search[name] = values
            else:
                params[name] = values[0]
    return {"params": params, "search": search or None}


def _validation(fields: Fields) -> dict[str, Any]:
    way = fields.get("validation")
    if not way:
        return {}
    if way == "date":
        return {"validation": {name: fields.get(f"validation.{name}", "") for name in ("column", "from")}}
    text = fields.get(f"validation.{way}", "")
    value = text if way == "dataset" else parse_json(plain_number(text, is_share=way == "holdout"), text)
    return {"validation": None if way == "none" else {way: value}}
