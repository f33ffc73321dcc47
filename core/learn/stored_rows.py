"""The rows that a stored model learnt from, read by its own schema and parted as its training parted them."""

from dataclasses import replace

import numpy as np

from whytree.core.learn.by_date import ByDate
from whytree.core.learn.constraints import Constraints, constrain
from whytree.core.learn.folds import holdout
from whytree.core.learn.params import Params
from whytree.core.learn.preparation import labelled_rows
from whytree.core.learn.pruning import set_aside
from whytree.core.learn.ranking import RankedFeatures, rank_features
from whytree.core.learn.request import Holdout, TrainingRequest, settled_validation
from whytree.core.learn.screening import screen
from whytree.core.learn.training_data import Sample, TrainingData
from whytree.core.table.table import Array, Column, Table
from whytree.core.tree.declarations import UNDECLARED
from whytree.core.tree.direction_words import used_ways
from whytree.core.tree.model import Model
from whytree.core.tree.scoring import columns_for


class StoredRows:
    """`request` and `params` are those that made `model`. Rows count among those that have a target.

    `sample` has the rows that the tree was grown on. It serves for counting; a grower needs `ranked`.
    """

    def __init__(
        self,
        table: Table,
        request: TrainingRequest,
        model: Model,
        params: Params,
        has_prune_table: bool = False,
    ) -> None:
        self.model, self.algorithm, self.params = model, request.algorithm, params
        self.table, target, weight = labelled_rows(
            table, model.target, model.classes, request.weight, "weight"
        )
        features = model.schema.features
        self.columns = columns_for(model, self.table, range(len(features)))
        shut_out = {*request.ignore, *request.audit, request.weight, *_screened_out(table, request, model)}
        dates = {request.validation.column} if isinstance(request.validation, ByDate) else set()
        # A formula or a rule may have brought such a date into the schema.
        shut_out |= dates - {*request.keep, *(features[index].name for index in model.tested)}
        self.offered = {each.name: at for at, each in enumerate(features) if each.name not in shut_out}
        # A constant keeps the place of a column that the tree may not test.
        columns = tuple(
            self.columns[at]
            if each.name in self.offered
            else Column(each.name, "number", np.zeros(len(weight)))
            for at, each in enumerate(features)
        )
        # Ranking takes longer than all the counting does, so one row stands in until a grower needs them.
        unranked = rank_features([each.take(np.arange(1)) for each in columns], 1)
        orders = {
            name: replace(UNDECLARED, order=each.order)
            for name, each in model.declared.items()
            if each.order and name in self.offered
        }
        self.data = TrainingData(
            replace(unranked, columns=columns, features=features),
            target,
            weight,
            adverse=model.adverse,
            threshold=model.threshold,
            declared=orders,
        )
        self.kept, self.held_out = np.flatnonzero(weight > 0), np.empty(0, np.intp)
        validation = settled_validation(request.validation, len(weight))
        self.method = validation.to_json() if isinstance(validation, ByDate) else {"method": "holdout"}
        if isinstance(validation, ByDate):
            is_later = validation.is_later(self.table[validation.column])[self.kept]
            self.kept, self.held_out = self.kept[~is_later], self.kept[is_later]
        elif isinstance(validation, Holdout) and len(self.kept) > 1:
            self.kept, self.held_out = holdout(self.data, self.kept, validation.share)
        self._before_pruning = self.sample = self.data.sample(self.kept, params.get("class_weight"))
        if not (has_prune_table or params.get("prune_dataset")):
            self.sample = set_aside(self.sample, params, None)[0]
        self.directions = replace(model.directions, ways=used_ways(model, params))

    def ranked(self, rows: Array | None = None) -> RankedFeatures:
        """Of these rows, or of all."""
        features = self.data.features
        columns = features.columns if rows is None else [each.take(rows) for each in features.columns]
        return replace(rank_features(columns, None), features=features.features)

    def constraints(self, sample: Sample) -> Constraints:
        """The model's own, for a sample of these rows. Its limits are those of the whole training."""
        held = constrain(sample.only(self._before_pruning.rows), self.algorithm, self.params, self.directions)
        return replace(held, sample=replace(held.sample, rows=sample.rows))


def _screened_out(table: Table, request: TrainingRequest, model: Model) -> set[str]:
    """The IDs that are in the schema only because a formula, a rule or a range names them."""
    ruled = (model.schema.index_of[each.feature] for rule in model.judgement.policy for each in rule.when)
    named = set(model.behind({*model.terms, *model.valid_ranges, *ruled})) - {*model.terms, *model.tested}
    columns = [table[model.schema.features[index].name].summary() for index in named]
    passed, _ = screen(columns, table.n_rows, keep=set(request.keep), categorical=set(request.categorical))
    return {each.name for each in columns} - set(passed)
