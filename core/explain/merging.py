"""All of a path's tests of one feature, as the fewest conditions that say the same."""

from dataclasses import dataclass

from whytree.core.tree.conditions import Condition


@dataclass(frozen=True, slots=True)
class Allowed:
    """The values of one feature that pass every test so far. A bound that is None is open."""

    above: float | None = None
    at_most: float | None = None
    categories: tuple[str, ...] | None = None
    present: bool = True
    missing: bool = True

    def narrowed(self, condition: Condition) -> "Allowed":
        above, at_most, categories, value = self.above, self.at_most, self.categories, condition.value
        if isinstance(value, tuple):
            categories = value if categories is None else tuple(filter(set(value).__contains__, categories))
        elif value is not None and condition.op == ">":
            above = value if above is None else max(above, value)
        elif value is not None:
            at_most = value if at_most is None else min(at_most, value)
        present = self.present and condition.op != "missing" and categories != ()
        return Allowed(above, at_most, categories, present, self.missing and condition.or_missing)

    def conditions(self, feature: str) -> list[Condition]:
        is_missing = Condition(feature, "missing", None, True)
        is_present = Condition(feature, "present", None, False)
        if not self.present:
            return [is_missing] if self.missing else [is_missing, is_present]
        conditions = []
        if self.categories is not None:
            conditions.append(Condition(feature, "in", self.categories, self.missing))
        if self.above is not None:
            conditions.append(Condition(feature, ">", self.above, self.missing))
        if self.at_most is not None:
            conditions.append(Condition(feature, "<=", self.at_most, self.missing))
        return conditions or [is_present]
