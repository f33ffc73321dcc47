import pytest

from whytree.core.problems import InputError
from whytree.service.console.train_fields import inherited_fields, training_body
from whytree.service.registry.recipe import inherit


def test_special_codes_are_typed_with_commas_and_keep_their_words(server):
    features = {"months": {"special": {"-9": "no record", "-8": "too new"}}}
    recipe = inherit({"target": "y", "params": {}, "search": None, "features": features}, None)
    with server._app.test_request_context():
        shown = inherited_fields(recipe)
        assert shown["features.months.special"] == "-9, -8"
        assert "features" not in training_body(shown, recipe, ["months"], "classification")
        assert shown["features.months.meanings"] == "-9 = no record\n-8 = too new"

        def sent(**typed):
            fields = shown | {f"features.months.{key}": text for key, text in typed.items()}
            return training_body(fields, recipe, ["months"], "classification")["features"]["months"][
                "special"
            ]

        assert sent(special="-9， -7,") == {"-9": "no record", "-7": None}
        assert sent(special="-9, 9,999", meanings="9999 = unasked\r\n") == {"-9": None, "9999": "unasked"}
        with pytest.raises(InputError, match="-7 is not among the codes"):
            sent(meanings="-7 = unasked")


def test_orders_reasons_and_inference_go_between_form_and_body(server):
    features = {"band": {"order": ["<1,000", "1,000+"], "reasons": {"low": {"text": "Too low", "code": "L"}}}}
    asked = {"target": "y", "params": {"monotone": {}}, "search": None, "features": features}
    recipe, columns = inherit(asked, None), ["band", "debt", "y"]
    with server._app.test_request_context():
        shown = inherited_fields(recipe) | {"target": "y"}
        assert training_body(shown, recipe, columns, "classification")["params"] == {}
        typed = {"features.band.reasons.low.code": "", "features.band.reasons.high.code": "H"}
        body = training_body(
            shown | typed | {"monotone.debt": "increasing"}, recipe, columns, "classification"
        )
    assert body["params"] == {"monotone": {"band": "free", "debt": "increasing"}}
    reasons = {"low": {"text": "Too low"}, "high": {"code": "H"}}
    assert body["features"] == {"band": {"order": ["<1,000", "1,000+"], "reasons": reasons}}
