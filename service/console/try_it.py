"""Try it: a version answers made-up values, and nothing is recorded."""

import math
from typing import Any

import numpy as np
import orjson
from flask import render_template, request

from whytree.core.export.drawing.cards import colour_of, percent_text
from whytree.core.problems import InputError
from whytree.core.tree.binding import Binder
from whytree.core.tree.model import Model
from whytree.service.access.guard import current_caller
from whytree.service.console.forms import Form
from whytree.service.console.guard import Pages
from whytree.service.console.language import current_language
from whytree.service.console.scorecard import card_table, waterfall
from whytree.service.console.tree import loaded_model
from whytree.service.console.try_inputs import Input, inputs_of, label_of
from whytree.service.predictions.deciding import Decider
from whytree.service.predictions.questions import one_row
from whytree.service.registry.catalog import show_version
from whytree.service.web.current import current_service

_MOST_LISTED = 4

pages = Pages("try_it", __name__)


@pages.route("/console/models/<model>/versions/<ref>/try", methods=["GET", "POST"])
@pages.needs("read")
def page(model: str, ref: str) -> str:
    version = show_version(current_service().db, current_caller(), model, ref)
    if request.method == "GET" and not current_caller().may("predict"):
        return render_template("tree/try.html", version=version, form=None)
    number = str(version["version"])
    decider = Decider(
        current_service(),
        current_caller(),
        model,
        version=number,
        explain="full",
        lang=current_language(),
        record=False,
    )
    trained = loaded_model(model, number)
    inputs = {each.feature.name: each for each in inputs_of(trained, current_language())}
    form, outcome = Form({each.control: each.start for each in inputs.values()}), None
    features = {name: each.read(form.values.get(each.control, "")) for name, each in inputs.items()}
    with form.catching():
        try:
            answer = orjson.loads(orjson.dumps(decider.decide(one_row({"features": features})).results[0]))
        except InputError as error:
            form.refuse(inputs[error.field].control if error.field in inputs else None, str(error))
        else:
            outcome = _outcome(trained, inputs, answer) | {"derived": _derived(trained, features)}
    if "HX-Request" in request.headers:
        return render_template("tree/outcome.html", form=form, outcome=outcome)
    card = card_table(trained, current_language())
    return render_template(
        "tree/try.html", version=version, form=form, inputs=inputs, outcome=outcome, card=card
    )


def _derived(model: Model, features: dict[str, str | None]) -> list[tuple[str, str, object]]:
    """The label, formula and value of each derived feature that bears on the answer."""
    values = Binder(model).bind(features).values if model.terms else []
    return [
        (
            label_of(model, index, current_language()),
            model.judgement.derived[(feature := model.schema.features[index]).name],
            None if math.isnan(values[index]) else feature.to_json(values[index]),
        )
        for index in model.terms
        if index in model.used
    ]


def _own_action(model: Model, answer: dict[str, Any]) -> str:
    """What would be done with this case if no policy rule had fired."""
    chances = answer["probabilities"]
    is_adverse = model.prediction(np.array([chances[name] for name in model.classes])) == model.adverse
    return model.judgement.action(model.judgement.band_of(chances[model.adverse]), is_adverse, ())


def _outcome(model: Model, inputs: dict[str, Input], answer: dict[str, Any]) -> dict[str, Any]:
    explanation = answer["explanation"]
    lit: dict[int, dict[int, float]] = {}
    alone = [] if model.points else [{"tree": 0, "rule_id": explanation["rule_id"], "weight": 1}]
    for rule in explanation.get("blend") or alone:
        lit.setdefault(rule["tree"], {})[rule["rule_id"]] = rule["weight"] * len(model.trees)
    chances = [
        {"name": name, "share": share, "text": percent_text(share), "colour": colour_of(model, index)}
        for index, (name, share) in enumerate((answer["probabilities"] or {}).items())
        if share
    ]
    pushes = [
        (label_of(model, model.schema.index_of[name], current_language()), push)
        for name, push in explanation.get("contributions", {}).get("values", {}).items()
    ]
    return {
        **answer,
        "lit": lit,
        "waterfall": waterfall(model, explanation),
        "own_action": _own_action(model, answer) if model.judgement.has_actions else None,
        "adverse": model.adverse,
        "threshold": model.threshold,
        "chances": sorted(chances, key=lambda each: -each["share"])[:_MOST_LISTED],
        "pushes": sorted((each for each in pushes if each[1]), key=lambda each: -abs(each[1]))[:_MOST_LISTED],
        "changes": [
            (
                each["text"],
                {inputs[name].control: inputs[name].typed(new) for name, new in each["set"].items()},
            )
            for each in explanation.get("changes", ())
        ],
    }
