import pytest

from whytree.service.notices.limits import passes_a_limit


@pytest.mark.parametrize(
    ("reason", "old", "new", "is_passed"),
    [
        ("Your income is too low: it is 5,000 or less", 3000, 7200, True),
        ("Your income is too low: it is $5,000.00 or less", "3000", 5001, False),
        ("Your income is too low", 3000, 7200, False),
        ("Your income is 5,000 or less", None, 7200, False),
        ("Your debt ratio is above 0.35", 0.5, 0.35, False),
        ("Your debt ratio is above 0.35", 0.5, 0.3, True),
        ("Your balance is -$200 or less", -500, -100, True),
        ("Your late payments in 24 months are above 2", 5, 2, False),
    ],
)
def test_a_letter_excuses_only_a_figure_that_goes_past_a_named_limit(reason, old, new, is_passed):
    reasons, changes = [{"feature": "x", "text": reason}], [{"set": {"y": 1}}, {"set": {"x": new}}]
    assert passes_a_limit(reasons, changes, {"x": old}, "en") == is_passed
