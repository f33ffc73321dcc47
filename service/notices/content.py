"""What a notice says. A template sees nothing else, so it cannot repeat an outcome that was overridden."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from whytree.core.explain.letters.explainer import LetterExplainer
from whytree.core.explain.letters.sentences import LetterSentences, own_words
from whytree.core.explain.merging import Allowed
from whytree.core.explain.precision import decimals_for
from whytree.core.explain.sentences import number_text
from whytree.core.explain.wording import printable
from whytree.core.languages import catalogue_for
from whytree.core.tree.binding import Binder
from whytree.core.tree.conditions import Condition
from whytree.service.base.errors import conflict
from whytree.service.decisions.record import Decision


def standing_outcome(decision: Decision) -> str | float:
    outcome = decision.answer["prediction"] if decision.final_outcome is None else decision.final_outcome
    return outcome if isinstance(decision.answer["prediction"], str) else float(outcome)


def notice_content(decision: Decision, explainer: LetterExplainer, lang: str, contact: str) -> dict[str, Any]:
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
    is_welcome = model.adverse is not None and not adverse and len(model.classes) == 2
    if is_welcome and words["welcome"]:
        summary = [words["welcome"], *summary]
    if reference := decision.reference and printable(decision.reference):
        words = words | {
            key: words[key].replace(words["quote_id"], words["quote_reference"])
            for key in ("review_text", "review_again_text")
        }
    if isinstance(outcome, str):
        outcome_text = explainer.sentences(lang).outcome(outcome)
    else:
        # A person's figure is exact. The last digits of a leaf's mean say nothing.
        shown = outcome if overridden else round(outcome, max(2, decimals_for(outcome, 4)))
        outcome_text = number_text(shown, lang)
    content = {
        "lang": lang,
        "words": words,
        "decision_id": str(decision.id),
        "reference": reference,
        "model": decision.answer["model"],
        "version": decision.answer["version"],
        "decided_at": day,
        "date": words["date_form"].format(year=day.year, month=day.month, day=day.day),
        "outcome": outcome,
        "outcome_text": outcome_text,
        "adverse": adverse,
        "welcome": is_welcome,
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
        "score": decision.answer.get("score"),
    }
    grounds: list[dict[str, Any]] = []
    if adverse and not is_persons_own:
        explanation = _explain_again(decision, explainer, lang)
        content["reasons"] = [_with_rule_code(each, words) for each in explanation.get("reasons") or ()]
        content["reasons_note"] = explanation.get("reasons_note")
        content |= _advice(explainer, decision, content["reasons"], lang)
    elif model.adverse is None and not is_persons_own:
        grounds = _grounds(explainer, decision, _explain_again(decision, explainer, lang), lang)
        content["grounds"] = [each["text"] for each in grounds]
    lacking = _lacking(explainer, outcome, [*content["reasons"], *content["changes"], *grounds], lang)
    return content | {"lacking": [{"kind": kind, "name": name} for kind, name in dict.fromkeys(lacking)]}


def _with_rule_code(reason: dict[str, Any], words: dict[str, str]) -> dict[str, Any]:
    """An applicant can quote a policy rule's code, so it is in the sentence, whatever the template."""
    if "rule" not in reason or not reason["code"]:
        return reason
    return reason | {
        "text": words["coded_reason"].format(text=reason["text"], code=printable(reason["code"]))
    }


def _advice(
    explainer: LetterExplainer, decision: Decision, reasons: list[dict[str, Any]], lang: str
) -> dict[str, Any]:
    found, codes = (
        explainer.advice(decision.features, lang),
        {each["feature"]: each["code"] for each in reasons},
    )
    changes = [
        each | {"feature": names[0], "features": names, "code": codes.get(names[0])}
        for each in found.get("changes") or ()
        for names in [list(each["set"])]
    ]
    # The search's own note would deny that a change exists, and it has looked at only some features.
    note = found.get("changes_note") if changes else catalogue_for(lang)["letter"]["no_advice"]
    return {"changes": changes, "changes_note": note or None}


def _lacking(
    explainer: LetterExplainer, outcome: str | float, lines: list[dict[str, Any]], lang: str
) -> Iterator[tuple[str, str]]:
    sentences, rules = (
        explainer.sentences(lang),
        {each.name: each for each in explainer.model.judgement.policy},
    )
    for name in (outcome, *(each["prediction"] for each in lines if "prediction" in each)):
        if isinstance(name, str) and sentences.lacks_outcome(name):
            yield "outcome", name
    for line in lines:
        features = line.get("features", [line["feature"]])
        if rule := rules.get(line.get("rule", "")):
            if own_words(rule.reason, lang):
                continue
            yield "policy", rule.name
            features = [each.feature for each in rule.when]
        for feature in features:
            yield from sentences.lacking(feature, line["text"])


def _explain_again(decision: Decision, explainer: LetterExplainer, lang: str) -> dict[str, Any]:
    """The recorded answer may be in another language, or have no explanation."""
    answer = explainer.answer(decision.features, lang=lang)
    if any(answer.get(key) != decision.answer.get(key) for key in ("prediction", "action")):
        raise conflict(
            "The decision's version no longer gives the recorded outcome, so its reasons would be untrue. "
            "Replay the decision to see the difference, and have a person review it."
        )
    return answer["explanation"]


def _grounds(
    explainer: LetterExplainer, decision: Decision, explanation: dict[str, Any], lang: str
) -> list[dict[str, Any]]:
    """The path or the lines in plain sentences, for a model with no adverse outcome, and so no reasons."""
    if "points" in explanation:
        steps = [step for line in explanation["points"]["lines"] for step in line["conditions"]]
    elif explanation["rule_id"] is None or explanation.get("formula"):
        return []
    else:
        steps = explanation["path"]
    model = explainer.model
    tests: dict[int, Allowed] = {}
    for step in steps:
        index, value = model.schema.index_of[step["feature"]], step["value"]
        value = tuple(value) if isinstance(value, list) else value
        condition = Condition(step["feature"], step["op"], value, step["or_missing"])
        tests[index] = tests.get(index, Allowed()).narrowed(condition)
    neutral = {name: replace(declared, reasons=None) for name, declared in model.declared.items()}
    sentences = LetterSentences(replace(model, declared=neutral), lang)
    row = Binder(model, explainer.markers).bind(decision.features)
    return [
        {
            "feature": model.schema.features[index].name,
            "text": sentences.reason(index, allowed, blames=False).for_row(
                row.values[index], row.unseen.get(index), row.special.get(index)
            ),
        }
        for index, allowed in tests.items()
    ]
