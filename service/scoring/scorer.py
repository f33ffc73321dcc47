"""A table's answers as Arrow columns, each row's the same as a request would get."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from whytree.core.explain.abridging import abridged
from whytree.core.explain.explainer import Explainer
from whytree.core.explain.table_answers import TableAnswers
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.judgement import ACTIONS
from whytree.service.predictions.outcomes import Outcome, outcomes_of
from whytree.service.predictions.questions import Checked, Refusal
from whytree.service.predictions.scored_csv import added_names, apart
from whytree.service.scoring.screening import screened

Columns = dict[str, pa.Array]
# Explained answers are long, so no more than these are in the making at once.
ROWS_AT_ONCE = 5000


class Scorer:
    def __init__(self, explainer: Explainer, explain: str, lang: str, *, recorded: bool = False) -> None:
        self.explainer, self.model = explainer, explainer.model
        self._explain, self._lang = explain, lang
        self._known = {*(each.name for each in self.model.sendable), *self.model.schema.other_columns}
        self._added = added_names(self.model, explain=explain != "none", recorded=recorded)
        self._schema, self._by_columns = self._answer_schema(), TableAnswers(explainer, explain, lang)

    def beside(self, own: pa.Table, answers: Columns) -> pa.Table:
        names = [apart(name, own.column_names) for name in self._added]
        return pa.table([*own.columns, *(answers[name] for name in self._added)], own.column_names + names)

    def answers(self, table: Table, refusals: Mapping[int, Refusal]) -> Columns:
        """Unexplained rows that raise no doubt go through the kernels together, and the rest one by one."""
        if self._explain != "none":
            return self._one_by_one(table, np.arange(table.n_rows), refusals)
        plain, doubtful, kinds = screened(self.explainer, table)
        doubtful[list(refusals)] = True
        try:
            together = self._together(plain)
        except InputError:  # A formula overflowed for some row, which alone is to be refused.
            return self._one_by_one(table, np.arange(table.n_rows), refusals)
        kinds[doubtful] = -1
        if (kinds >= 0).any():
            together["warnings"] = self._warnings_by_kind(table, kinds)
        if not doubtful.any():
            return together
        singly, mask = self._one_by_one(table, np.flatnonzero(doubtful), refusals), pa.array(doubtful)
        return {name: pc.replace_with_mask(each, mask, singly[name]) for name, each in together.items()}

    def features_json(self, table: Table) -> list[bytes]:
        """Each row's features, as the record keeps them."""
        members = [_members(column) for column in table.columns if column.name in self._known]
        if not members:
            return [b"{}"] * table.n_rows
        inner = pc.binary_join_element_wise(*members, _bytes(b","))
        return list(pc.binary_join_element_wise(_bytes(b"{"), inner, _bytes(b"}"), _bytes(b"")).to_pylist())

    def _features_of(self, table: Table) -> list[dict[str, Any]]:
        sent = [column for column in table.columns if column.name in self._known]
        if not sent:
            return [{} for _ in range(table.n_rows)]
        names = [column.name for column in sent]
        return [dict(zip(names, row, strict=False)) for row in zip(*map(_cells, sent), strict=True)]

    def outcomes(self, table: Table, refusals: dict[int, Refusal]) -> list[Outcome | Refusal]:
        known: dict[int, Outcome | Refusal] = {}
        for rows, prediction, answers in self._by_columns.of(table):
            known.update(zip(rows, map(Outcome, repeat(prediction), answers), strict=True))
        known |= refusals
        if rest := [row for row in range(table.n_rows) if row not in known]:
            checked = Checked(self._features_of(table.take(np.array(rest))), {}, {})
            found = outcomes_of(self.explainer, checked, self._explain, self._lang, False)
            known.update(zip(rest, found, strict=True))
        return list(map(known.__getitem__, range(table.n_rows)))

    def columns_of(self, results: Sequence[bytes]) -> Columns:
        """From each row's answer as JSON, or its `error_json`."""
        lines = b"\n".join(map(abridged, results))
        read = arrow_json.read_json(
            io.BytesIO(lines),
            arrow_json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
            arrow_json.ParseOptions(explicit_schema=self._schema, unexpected_field_behavior="ignore"),
        )
        found = {name: read[name].combine_chunks() for name in read.column_names}
        if self.model.classes:
            names = (f"probability_{name}" for name in self.model.classes)
            found |= zip(names, found["probabilities"].flatten(), strict=True)
        found["rule_id"], found["explanation"], reasons = found["explanation"].flatten()
        texts, codes = reasons.values.flatten()
        codes = _joined(reasons, codes.fill_null(""), "\n")
        found["reason_codes"] = pc.if_else(pc.equal(pc.utf8_trim(codes, "\n"), ""), None, codes)
        found["reasons"] = _joined(reasons, texts, "\n")
        warned = pc.binary_join_element_wise(*found["warnings"].values.flatten(), ": ")
        found["warnings"] = _joined(found["warnings"], warned, "; ")
        return {name: found[name] for name in self._added}

    def _one_by_one(self, table: Table, rows: Array, refusals: Mapping[int, Refusal]) -> Columns:
        pieces = []
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            refused = {place: refusals[row] for place, row in enumerate(some.tolist()) if row in refusals}
            outcomes = self.outcomes(table.take(some), refused)
            results = [each.json if isinstance(each, Outcome) else error_json(each) for each in outcomes]
            pieces.append(self.columns_of(results))
        return {name: pa.concat_arrays([each[name] for each in pieces]) for name in self._added}

    def _warnings_by_kind(self, table: Table, kinds: Array) -> pa.Array:
        """One row of each kind is asked."""
        rows = np.flatnonzero(kinds >= 0)
        _, first, kind = np.unique(kinds[rows], return_index=True, return_inverse=True)
        places = np.full(len(kinds), -1)
        places[rows] = kind
        return self._one_by_one(table, rows[first], {})["warnings"].take(pa.array(places, mask=places < 0))

    def _together(self, table: Table) -> Columns:
        # Imported here, since explained rows need no kernel and Numba is slow to load.
        from whytree.core.tree.scoring import align, predict_table, totals_of
        from whytree.core.tree.table_decisions import decide_table

        model, nothing = self.model, pa.nulls(table.n_rows, pa.string())
        found: Columns = {"warnings": nothing, "error": nothing}
        if model.classes:
            decided = decide_table(model, table, 1)
            found["prediction"] = _named(model.classes, decided.outcomes)
            for name, shares in zip(model.classes, decided.answers.T, strict=True):
                found[f"probability_{name}"] = pa.array(shares, pa.float64())
            if model.judgement.has_actions:
                found["band"] = _named([band.name for band in model.judgement.bands], decided.bands)
                found["action"] = _named(ACTIONS, decided.actions)
        else:
            found["prediction"] = pa.array(predict_table(model, table, 1)[:, 0], pa.float64())
        if model.points:
            totals = totals_of(model, align(model, table), np.arange(table.n_rows), 1)
            levels, codes = np.unique(totals, return_inverse=True)
            scores = [model.points.amount(total) for total in levels.tolist()]
            found["score"] = pa.array(scores, self._schema.field("score").type).take(codes)
        return found

    def _answer_schema(self) -> pa.Schema:
        text, classes = pa.string(), self.model.classes
        reasons = pa.list_(pa.struct({"text": text, "code": text}))
        fields = {
            **dict.fromkeys(("decision_id", "band", "action", "error"), text),
            "version": pa.int64(),
            "prediction": text if classes else pa.float64(),
            "score": pa.int64() if classes else pa.float64(),
            "warnings": pa.list_(pa.struct({"code": text, "feature": text})),
            "explanation": pa.struct({"rule_id": pa.int64(), "text": text, "reasons": reasons}),
        }
        if classes:
            fields["probabilities"] = pa.struct(dict.fromkeys(classes, pa.float64()))
        return pa.schema(fields)


def error_json(refusal: Refusal) -> bytes:
    return orjson.dumps({"error": str(refusal)})


def _members(column: Column) -> pa.Array:
    """`"name":value` for each row."""
    levels, places = np.unique(column.values, return_inverse=True)
    name, cells = orjson.dumps(column.name) + b":", _cells(replace(column, values=levels))
    return pa.array([name + each for each in map(orjson.dumps, cells)], pa.large_binary()).take(places)


def _bytes(content: bytes) -> pa.Scalar:
    return pa.scalar(content, pa.large_binary())


def _cells(column: Column) -> list[Any]:
    if column.type != "number":
        return column.cells()
    if column.values.dtype.kind != "f":
        return list(column.values.tolist())
    # As `Column.cells` spells them, with no call for each value.
    numbers = column.values.astype(np.float64)
    cells, is_whole = numbers.astype(object), (numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)
    cells[is_whole] = numbers[is_whole].astype(np.int64)
    cells[np.isnan(numbers)] = None
    return list(cells.tolist())


def _named(names: Sequence[str], codes: Array) -> pa.Array:
    return pa.array(names, pa.string()).take(pa.array(codes, mask=codes < 0))


def _joined(lists: pa.ListArray, texts: pa.Array, separator: str) -> pa.Array:
    """`texts` stand for the items of `lists`. An empty list gives null."""
    joined = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, texts), separator)
    return pc.if_else(pc.equal(joined, ""), None, joined)
