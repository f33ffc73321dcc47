"""Policy rules in SQL, as `firing` tries them."""

import json
from collections.abc import Mapping

from whytree.core.export.sql_cases import input_named, sql_test
from whytree.core.export.sql_dialects import Dialect
from whytree.core.export.sql_inputs import read_category
from whytree.core.export.sql_lines import case, indented, joined
from whytree.core.tree.conditions import Condition
from whytree.core.tree.judgement import ACTIONS
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature


class Rules:
    def __init__(self, model: Model, dialect: Dialect, texts: Mapping[str, str]) -> None:
        """`texts` are those of `Inputs`."""
        self._dialect, self._texts = dialect, texts
        self._tests = [(rule, " AND ".join(map(self._test, rule.when))) for rule in model.judgement.policy]

    def strictest(self) -> list[str]:
        """The strictest action among the rules that fire, or else accept."""
        ranked = sorted(self._tests, key=lambda pair: -ACTIONS.index(pair[0].action))
        whens = [f"WHEN {test} THEN {self._dialect.text(rule.action)}" for rule, test in ranked]
        return case([*whens, "ELSE 'accept'"]) if whens else ["'accept'"]

    def fired(self) -> list[str]:
        """The names of the rules that fire, as a JSON list."""
        names = []
        for rule, test in self._tests:
            name = self._dialect.text(f", {json.dumps(rule.name, ensure_ascii=False)}")
            names.append([f"CASE WHEN {test} THEN {name} ELSE '' END"])
        return ["'[' || substr(", *indented(joined(names, " ||")), ", 3) || ']'"] if names else ["'[]'"]

    def _test(self, condition: Condition) -> str:
        if condition.feature not in self._texts:
            return sql_test(condition, self._dialect)
        seen, sent = input_named(condition.feature), input_named(self._texts[condition.feature])
        if not isinstance(listed := condition.value, tuple):
            return f"{sent} IS NULL" if condition.op == "missing" else f"{sent} IS NOT NULL"
        unseen = read_category(Feature(condition.feature, "category", listed), sent, self._dialect)
        match = f"CASE WHEN {seen} IS NULL THEN {' '.join(map(str.lstrip, unseen))} ELSE {seen} END"
        is_listed = f"COALESCE({self._dialect.among(match, listed)}, 1 = 0)"
        is_met = is_listed if condition.op == "in" else f"NOT {is_listed}"
        return f"({sent} IS NULL OR {is_met})" if condition.or_missing else f"{sent} IS NOT NULL AND {is_met}"
