import math
import random
from dataclasses import replace

import orjson
import pytest

from tests.support.handmade_models import random_mixture, random_model, random_rows
from whytree.core.explain.explainer import LEVELS, Explainer
from whytree.core.problems import InputError
from whytree.core.tree.binding import Binder

AWKWARD = '%b%s\0"changes":\\贷'


def awkwardly_named(model):
    features = tuple(
        replace(each, name=each.name + AWKWARD, categories=tuple(name + AWKWARD for name in each.categories))
        for each in model.schema.features
    )
    return replace(model, schema=replace(model.schema, features=features))


@pytest.mark.parametrize("seed", range(30))
def test_an_encoded_answer_is_the_plain_answer_byte_for_byte(seed):
    model = (
        random_model(seed) if seed % 3 else random_mixture(seed, 1 + seed % 2, seed % 4 == 0, seed % 9 == 0)
    )
    model = replace(model, adverse=model.classes[0] if model.classes else None)
    if seed % 2:
        model = awkwardly_named(model)
    explainer = Explainer(model)
    rows = random_rows(model, seed, 200)
    unwarned = [row for row in rows if not explainer.answer(row, explain="none")["warnings"]]
    assert unwarned
    for row in unwarned[:30] + rows[:5]:
        for level in LEVELS:
            for lang in ("en", "zh"):
                plain = explainer.answer(row, explain=level, lang=lang)
                prediction, warnings, encoded = explainer.encoded(row, level, lang)
                assert encoded == orjson.dumps(plain)
                assert (prediction, [each.to_json() for each in warnings]) == (
                    plain["prediction"],
                    plain["warnings"],
                )


@pytest.mark.parametrize("seed", range(40))
def test_rows_answered_together_get_the_bytes_that_each_gets_alone(seed):
    chance = random.Random(seed)
    model = random_model(seed) if seed % 3 else random_mixture(seed, 1, seed % 4 == 0, seed % 9 == 0)
    features = tuple(
        replace(each, low=-1e6, high=1e6) if each.type == "number" else each for each in model.schema.features
    )
    schema = replace(model.schema, features=features)
    model = replace(model, schema=schema, adverse=model.classes[0] if model.classes else None)
    rows = random_rows(model, seed, 400)
    for row in chance.sample(rows, 60):
        odd = [True, "1", 3, 1e7, 10**400, math.nan, math.inf, [], {}, " "]
        row[chance.choice(list(row))] = chance.choice(odd)
    for number in chance.sample(range(1, 400), 60 * (seed % 2)):
        items = list(rows[number].items())
        rows[number] = dict(chance.choice([items[::-1], items[1:], [*items, ("stranger", 1)]]))
    together, alone = Explainer(model), Explainer(model)
    for level in ("none", "standard"):
        answered = []
        for numbers, prediction, encoded in together.encoded_together(rows, level):
            answered += numbers
            for number in numbers:
                assert alone.encoded(rows[number], level) == (prediction, [], encoded)
        assert len(answered) == len(set(answered))
        assert answered or not seed % 3


class Text(str):
    """Subclasses take the binder's general path."""


class Whole(int):
    pass


class Decimal(float):
    pass


@pytest.mark.parametrize("seed", range(10))
def test_plain_values_are_bound_as_any_others_are(seed):
    def bound(row):
        try:
            return repr(binder.bind(row))
        except InputError as error:
            return error.message

    model, chance = random_model(seed), random.Random(seed)
    binder = Binder(model)
    odd = [0, -0.0, 1, 2.5, -1e9, 10**400, 2**53 + 1, math.inf, math.nan, "", "3", " a "]
    for row in random_rows(model, seed):
        row[chance.choice(list(row))] = chance.choice(odd)
        kinds = {str: Text, int: Whole, float: Decimal}
        general = {
            name: kinds[type(value)](value) if type(value) in kinds else value for name, value in row.items()
        }
        assert bound(row) == bound(general)
