"""What a notice says. A template sees nothing else, so it cannot repeat an outcome that was overridden."""

from dataclasses import replace
from typing import Any

from whytree.core.explain.explainer import Explainer
from whytree.core.explain.merging import Allowed
from whytree.core.explain.precision import decimals_for
from whytree.core.explain.sentences import Sentences, number_text
from whytree.core.explain.wording import printable
from whytree.core.languages import catalogue_for
from whytree.core.tree.binding import Binder
from whytree.core.tree.conditions import Condition
from whytree.core.tree.model import Model
from whytree.service.base.errors import conflict
from whytree.service.decisions.record import Decision


def standing_outcome(decision: Decision) -> str | float:
    outcome = decision.answer["prediction"] if decision.final_outcome is None else decision.final_outcome
    return outcome if isinstance(decision.answer["prediction"], str) else float(outcome)


def notice_content(decision: Decision, explainer: Explainer, lang: str, contact: str) -> dict[str, Any]:
    if decision.awaits_person:
        raise conflict(
            "This case was referred to a person, and nobody has decided it, so it has no notice yet. "
            "Add a review with an `outcome` first."
        )
    model, words = explainer.model, catalogue_for(lang)["notice"]
    outcome, day = standing_outcome(decision), decision.created_at
    reviewed = decision.final_outcome is not None
    referred = decision.is_referred
    overridden = not referred and outcome != decision.answer["prediction"]
    is_persons_own = referred or overridden
    adverse = outcome == model.adverse
    how = "referred" if referred else "overridden" if overridden else "upheld" if reviewed else "automatic"
    summary = [words[how]]
    if adverse:
        summary = [words["adverse"], *summary, *([words["ask_for_reasons"]] if is_persons_own else [])]
    if isinstance(outcome, str):
        outcome_text = Sentences(model, lang).outcome(outcome)
    else:
        # A person's figure is exact. The last digits of a leaf's mean say nothing.
        shown = outcome if overridden else round(outcome, max(2, decimals_for(outcome, 4)))
        outcome_text = number_text(shown, lang)
    content = {
        "lang": lang,
        "words": words,
        "decision_id": str(decision.id),
        "reference": decision.reference and printable(decision.reference),
        "model": decision.answer["model"],
        "version": decision.answer["version"],
        "decided_at": day,
        "date": words["date_form"].format(year=day.year, month=day.month, day=day.day),
        "outcome": outcome,
        "outcome_text": outcome_text,
        "adverse": adverse,
        "reviewed": reviewed,
        "overridden": overridden,
        "referred": referred,
        "summary": summary,
        "contact": contact or words["contact"],
        "reasons": [],
        "reasons_note": None,
        "changes": [],
        "changes_note": None,
        "grounds": [],
    }
    if is_persons_own:
        return content
    if adverse:
        explanation = _explain_again(decision, explainer, lang)
        for key in ("reasons", "reasons_note", "changes", "changes_note"):
            content[key] = explanation.get(key) or content[key]
        content["reasons"] = _with_rule_codes(content["reasons"], explanation.get("policy") or [], words)
    elif model.adverse is None:
        content["grounds"] = _grounds(model, decision, _explain_again(decision, explainer, lang), lang)
    return content


def _with_rule_codes(
    reasons: list[dict[str, Any]], fired: list[dict[str, Any]], words: dict[str, str]
) -> list[dict[str, Any]]:
    """An applicant can quote a policy rule's code, so it is in the sentence, whatever the template."""
    coded = {(rule["text"], rule["code"]) for rule in fired if rule["code"]}
    return [
        each | {"text": words["coded_reason"].format(text=each["text"], code=printable(each["code"]))}
        if (each["text"], each["code"]) in coded
        else each
        for each in reasons
    ]


def _explain_again(decision: Decision, explainer: Explainer, lang: str) -> dict[str, Any]:
    """The recorded answer may be in another language, or have no explanation."""
    answer = explainer.answer(decision.features, lang=lang)
    if any(answer.get(key) != decision.answer.get(key) for key in ("prediction", "action")):
        raise conflict(
            "The decision's version no longer gives the recorded outcome, so its reasons would be untrue. "
            "Replay the decision to see the difference, and have a person review it."
        )
    return answer["explanation"]


def _grounds(model: Model, decision: Decision, explanation: dict[str, Any], lang: str) -> list[str]:
    """The path or the lines in plain sentences, for a model with no adverse outcome, and so no reasons."""
    if "points" in explanation:
        steps = [step for line in explanation["points"]["lines"] for step in line["conditions"]]
    elif explanation["rule_id"] is None or explanation.get("formula"):
        return []
    else:
        steps = explanation["path"]
    tests: dict[int, Allowed] = {}
    for step in steps:
        index, value = model.schema.index_of[step["feature"]], step["value"]
        value = tuple(value) if isinstance(value, list) else value
        condition = Condition(step["feature"], step["op"], value, step["or_missing"])
        tests[index] = tests.get(index, Allowed()).narrowed(condition)
    neutral = {name: replace(declared, reasons=None) for name, declared in model.declared.items()}
    sentences, row = Sentences(replace(model, declared=neutral), lang), Binder(model).bind(decision.features)
    return [
        sentences.reason(index, allowed, blames=False).for_row(
            row.values[index], row.unseen.get(index), row.special.get(index)
        )
        for index, allowed in tests.items()
    ]
