"""A model as one SELECT. Each answer is a subquery that first reads the row as the service would."""

from collections.abc import Callable, Iterator
from functools import partial

from whytree.core.explain.formulas import formula_of
from whytree.core.export.scores import band_tops, odds_of, outcomes
from whytree.core.export.sql_cases import TreeCase, alias_of, input_named
from whytree.core.export.sql_dialects import DIALECTS, Dialect, quoted_name
from whytree.core.export.sql_inputs import Inputs
from whytree.core.export.sql_lines import ONCE, case, from_clause, indented, joined, named, select
from whytree.core.export.sql_policy import Rules
from whytree.core.export.unanswered import check_blending, checked_only
from whytree.core.problems import InputError, unknown
from whytree.core.tree import document
from whytree.core.tree.model import TIE, Model
from whytree.core.tree.points import MOST_DOUBLINGS
from whytree.core.tree.tree import Tree

# Below the databases' own limits: on an expression's depth, a function's arguments, a SELECT's columns.
_MOST_TREES = 900
_MOST_FOREST_CLASSES = 100
_MOST_INPUTS = 1600
_MOST_NODES = 500_000

_EXPECTS = (
    "The table needs a column for each input, under the same name. NULL and a special code are missing.",
    "A category that training never saw counts as missing. Spaces around it and the case of A to Z do",
    "  not matter, nor does .0 after a whole number. The service matches other spellings too (É for é,",
    "  01 for 1, a tab for a space); here those count as never seen.",
    "Where the service would refuse a row, both answers are NULL: a required input is missing or never",
    "  seen, or a value is no finite number or no date.",
)


def render(model: Model, *, dialect: str = "sqlite", table: str = "input", blend: str | None = None) -> bytes:
    if dialect not in DIALECTS:
        raise unknown("dialect", dialect, DIALECTS, "dialect")
    if not table or not table.isprintable():
        raise InputError("`table` must be a table's name, with no control character.", "table")
    blends = check_blending(model, "SQL", blend)
    chosen = DIALECTS[dialect]
    inputs = check(model, chosen)
    query = (_CardQuery if model.points else _Query)(model, chosen, inputs)
    answers = {"prediction": query.prediction(), "rule_id": query.rule_id()}
    if isinstance(query, _CardQuery) and model.classes:
        answers |= {"score": query.score(), "probability": query.probability()}
    if model.judgement.has_actions:
        answers |= {"band": query.band(), "action": query.action(), "policy": query.policy()}
    columns = [*(named(lines, name) for name, lines in answers.items()), ["t.*"]]
    lines = [
        *(f"-- {line}".rstrip() for line in _header(model, chosen, blends)),
        "SELECT",
        *indented(joined(columns, ",")),
        f"FROM {quoted_name(table)} AS t",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def check(model: Model, dialect: Dialect) -> Inputs:
    """The query's inputs, if the dialect can hold this model."""
    inputs = Inputs(model, dialect)
    _check_size(model, inputs)
    _check_names(model, inputs, dialect)
    return inputs


def _check_size(model: Model, inputs: Inputs) -> None:
    n_classes = len(model.classes) if len(model.trees) > 1 and not model.points else 0
    n_nodes = sum(tree.n_nodes for tree in model.trees) * max(1, n_classes)
    for count, most, what in (
        (len(model.trees), _MOST_TREES, "trees"),
        (n_classes, _MOST_FOREST_CLASSES, "classes in a forest"),
        (len(inputs.columns), _MOST_INPUTS, "inputs"),
        (inputs.width, _MOST_INPUTS, "inputs and operations of formulas together"),
        (n_nodes, _MOST_NODES, "nodes, those of a forest counted once for each class"),
    ):
        if count > most:
            raise InputError(
                f"SQL takes up to {most:,} {what}, and this model has {count:,}. "
                "Train a smaller one, or use the format 'python'.",
                "format",
            )


def _check_names(model: Model, inputs: Inputs, dialect: Dialect) -> None:
    seen: dict[bytes, str] = {}
    derived = [model.schema.features[index].name for index in model.used if index in model.terms]
    for name in (*inputs.columns, *derived):
        if not name:
            raise InputError("SQL cannot read a column with no name. Name it, and train again.", "format")
        if (other := seen.setdefault(dialect.identity(alias_of(name)), name)) != name:
            raise InputError(
                f"{dialect.title} takes {other!r} and {name!r} for one column. Rename one, and train again.",
                "dialect",
            )


def _header(model: Model, dialect: Dialect, blends: bool) -> Iterator[str]:
    yield f"Predicts {model.target!r} for each row of a table, in {dialect.title}. Exported by whytree."
    yield f"Model SHA-256: {document.digest(model)}"
    yield ""
    yield from _EXPECTS
    yield from dialect.notes
    if model.points:
        yield "A scorecard adds up a line of each tree, so rule_id is NULL."
        if model.classes:
            yield f"score is the sum of the points, and probability is that of {outcomes(model)[0]!r}."
    elif len(model.trees) > 1:
        yield "A forest answers from many rules at once, so rule_id is NULL."
    if blends:
        yield "UNLIKE THE SERVICE, this gives NULL for a row that the model would blend: one whose path tests"
        yield "  a missing value or a category that has no branch there."
    if model.trees[0].formulas is not None:
        yield "A formula that overflows gives no finite number, or an error. The service refuses that row."
    yield from _judgement_notes(model, dialect)


def _judgement_notes(model: Model, dialect: Dialect) -> Iterator[str]:
    if model.valid_ranges:
        yield "A row with a value outside its valid range gets NULL for every answer."
    for name in checked_only(model):
        yield f"The table also needs the column {name!r}, only to check its range. It may be all NULL."
    if model.judgement.derived:
        yield "Derived features are worked out here, so the table needs no column for them."
        yield from dialect.formula_notes
    if model.judgement.has_actions:
        yield "action is accept, refer or refuse: the strictest of the band's and the fired policy rules'."
        yield "  policy names those rules, as a JSON list. All three are NULL for a row with no prediction."
    if model.judgement.policy:
        yield "To a policy rule, a category that training never saw is not missing."


class _Query:
    def __init__(self, model: Model, dialect: Dialect, inputs: Inputs) -> None:
        self._model, self._dialect = model, dialect
        self._cases = [TreeCase(tree, model.schema, dialect) for tree in model.trees]
        self._from_inputs = inputs.from_clause()
        self._rules = Rules(model, dialect, inputs.texts)
        self._measure = f"p{model.adverse_index}"

    def rule_id(self) -> list[str]:
        if not self._model.is_one_tree:
            return ["CAST(NULL AS INTEGER)"]
        return select([self._cases[0].lines(str)], self._from_inputs)

    def prediction(self) -> list[str]:
        model = self._model
        if model.judgement.policy:
            refused = f"WHEN ruled = 'refuse' THEN {self._dialect.text(model.adverse or '')}"
            first, *rest = self._outcome()
            return self._judged([refused, f"ELSE {first}", *rest], ruled=self._rules.strictest())
        if model.is_one_tree:
            lines = self._cases[0].lines(partial(self._leaf_answer, model.trees[0]))
            return select([lines], self._from_inputs)
        means = select(self._scores(), [*self._from_inputs, ONCE])
        return select([self._choice() if model.classes else self._amount()], from_clause(means, "mean"))

    def band(self) -> list[str]:
        if not (bands := self._model.judgement.bands):
            return ["CAST(NULL AS TEXT)"]
        return self._judged(self._by_band([each.name for each in bands]))

    def action(self) -> list[str]:
        if bands := self._model.judgement.bands:
            own = case(self._by_band([each.action for each in bands]))
        else:
            adverse = self._dialect.text(self._model.adverse or "")
            own = [
                "CASE",
                *indented([*self._outcome(), f"WHEN {adverse} THEN 'refuse' ELSE 'accept'"]),
                "END",
            ]
        stricter = ["WHEN 'refuse' THEN 'refuse'", "WHEN 'refer' THEN 'refer'", "ELSE ruled"]
        clauses = ["WHEN ruled = 'refuse' THEN ruled", "ELSE CASE", *indented([*own, *stricter]), "END"]
        return self._judged(clauses, ruled=self._rules.strictest())

    def policy(self) -> list[str]:
        return self._judged(["ELSE fired"], fired=self._rules.fired())

    def _judged(self, clauses: list[str], **of_rules: list[str]) -> list[str]:
        """A CASE of the scores and of these further columns. It is NULL for a blended row."""
        columns = [*self._scores(), *(named(lines, name) for name, lines in of_rules.items())]
        scored = from_clause(select(columns, [*self._from_inputs, ONCE]), "scored")
        return select([case([f"WHEN {self._measure} IS NULL THEN NULL", *clauses])], scored)

    def _scores(self) -> list[list[str]]:
        """A forest's means; or a tree's outcome and its adverse probability."""
        model = self._model
        if len(model.trees) > 1:
            return [named(self._mean(index), f"p{index}") for index in range(len(model.classes) or 1)]
        outcome = self._cases[0].lines(partial(self._leaf_answer, model.trees[0]))
        return [named(outcome, "outcome"), named(self._mean(model.adverse_index or 0), self._measure)]

    def _outcome(self) -> list[str]:
        """The trees' own class, of `_scores`."""
        return ["outcome"] if self._model.is_one_tree else self._choice()

    def _by_band(self, texts: list[str]) -> list[str]:
        dialect, (_, *higher) = self._dialect, self._model.judgement.bands
        whens = [
            f"WHEN {self._measure} >= {dialect.number(band.start)} THEN {dialect.text(text)}"
            for band, text in zip(higher, texts[1:], strict=True)
        ]
        return [*reversed(whens), f"WHEN {self._measure} >= 0 THEN {dialect.text(texts[0])}"]

    def _leaf_answer(self, tree: Tree, leaf: int) -> str:
        number = self._dialect.number
        if formula := formula_of(self._model, tree, leaf):
            terms = [
                f"{number(term.coefficient)} * "
                f"COALESCE({input_named(term.feature)}, {number(term.if_missing)})"
                for term in formula.terms
            ]
            return " + ".join([number(formula.intercept), *terms])
        prediction = self._model.prediction(tree.value[leaf])
        return self._dialect.text(prediction) if isinstance(prediction, str) else number(prediction)

    def _mean(self, index: int) -> list[str]:
        return ["(", *indented(self._sum(index)), f") / {len(self._cases)}"]

    def _sum(self, index: int) -> list[str]:
        """Added in the service's order, so that it is rounded alike."""

        def value_in(tree: Tree) -> Callable[[int], str]:
            return lambda leaf: self._dialect.number(float(tree.value[leaf, index]))

        trees = [
            each.lines(value_in(tree)) for each, tree in zip(self._cases, self._model.trees, strict=True)
        ]
        return joined(trees, " +")

    def _amount(self) -> list[str]:
        """A regression's answer, of `_scores`."""
        return ["p0"]

    def _choice(self) -> list[str]:
        """`Model.choose`, of the means p0, p1 and so on."""
        model, dialect = self._model, self._dialect
        rivals, clauses = list(range(len(model.classes))), []
        if model.adverse_index is not None and model.threshold is not None and len(rivals) > 1:
            rivals.remove(model.adverse_index)
            clauses.append((model.adverse_index, dialect.number(float(model.threshold))))
        best = f"{dialect.greatest}({', '.join(f'p{index}' for index in rivals)})"
        clauses += [(index, f"{dialect.number(1 - TIE)} * {best}") for index in rivals[:-1]]
        # Not ELSE, which would answer for a blended row too.
        clauses.append((rivals[-1], "0"))
        whens = [f"WHEN p{at} >= {least} THEN {dialect.text(model.classes[at])}" for at, least in clauses]
        return case(whens)


class _CardQuery(_Query):
    """A scorecard's. Its outcome and its band follow from the whole total, and never from the probability."""

    def __init__(self, model: Model, dialect: Dialect, inputs: Inputs) -> None:
        super().__init__(model, dialect, inputs)
        assert model.points
        self._points, self._measure = model.points, "total"

    def score(self) -> list[str]:
        return self._judged(["ELSE CAST(total AS BIGINT)"])

    def probability(self) -> list[str]:
        """As `Odds.risk`."""
        dialect, odds = self._dialect, odds_of(self._model)
        base_score, base_odds, to_double, most = (
            f"({dialect.number(float(each))})"
            for each in (odds.base_score, odds.base_odds, odds.points_to_double, MOST_DOUBLINGS)
        )
        doublings = (
            f"{dialect.greatest}(-{most}, {dialect.least}((total - {base_score}) / {to_double}, {most}))"
        )
        return self._judged([f"ELSE 1 / (1 + {base_odds} * power({dialect.number(2.0)}, {doublings}))"])

    def _scores(self) -> list[list[str]]:
        return [named([f"{self._dialect.number(float(self._points.base))} +", *self._sum(0)], "total")]

    def _amount(self) -> list[str]:
        unit = self._dialect.number(float(10 ** abs(self._points.exponent)))
        return [f"total {'*' if self._points.exponent > 0 else '/'} ({unit})"]

    def _choice(self) -> list[str]:
        (low, cut, high), text = outcomes(self._model), self._dialect.text
        return case([f"WHEN total <= {cut} THEN {text(low)}", f"WHEN total > {cut} THEN {text(high)}"])

    def _by_band(self, texts: list[str]) -> list[str]:
        first, *others = map(self._dialect.text, texts)
        tops = zip(band_tops(self._model)[1:], others, strict=True)
        return [*reversed([f"WHEN total <= {top} THEN {text}" for top, text in tops]), f"ELSE {first}"]
