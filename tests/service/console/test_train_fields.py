from whytree.service.console.train_fields import inherited_fields, training_body
from whytree.service.registry.recipe import inherit


def test_special_codes_are_typed_with_commas_and_keep_their_words(server):
    features = {"months": {"special": {"-9": "no record", "-8": "too new"}}}
    recipe = inherit({"target": "y", "params": {}, "search": None, "features": features}, None)
    with server._app.test_request_context():
        shown = inherited_fields(recipe)
        assert shown["features.months.special"] == "-9, -8"
        assert "features" not in training_body(shown, recipe, ["months"], "classification")
        body = training_body({"features.months.special": "-9， -7,"}, recipe, ["months"], "classification")
    assert body["features"] == {"months": {"special": {"-9": "no record", "-7": None}}}
