"""A training that is being set up: what its form offers, given what has been chosen so far."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from werkzeug.datastructures import MultiDict

from whytree.core.learn.request import TrainingRequest, task_of
from whytree.core.problems import InputError
from whytree.core.table.table import ColumnSummary
from whytree.core.tree.model import Task
from whytree.service.access.caller import Caller
from whytree.service.base.names import check_name, is_one_line
from whytree.service.console import train_fields
from whytree.service.console.field_texts import formulas_in, parse_json
from whytree.service.console.forms import Form
from whytree.service.console.language import _
from whytree.service.console.train_rows import ROW_PREFIXES, rows_in
from whytree.service.context import Service
from whytree.service.datasets.catalog import show_dataset, summaries_of
from whytree.service.registry.catalog import latest_settings
from whytree.service.registry.recipe import Recipe, inherit
from whytree.service.storage.db import Row
from whytree.service.training.jobs import wait_for_end

_MOST_COLUMNS_OFFERED = 60


class TrainingForm(Form):
    """Its controls come and go with the choices. What was typed into one is kept while it is away."""

    def __init__(self, defaults: dict[str, str] | None) -> None:
        super().__init__(defaults)
        self._drawn: set[str] = set()

    def errors_of(self, field: str) -> list[str]:
        self._drawn.add(field)  # Every control asks.
        return super().errors_of(field)

    def undrawn(self) -> dict[str, str]:
        """For hidden controls, after all the others."""
        drawn_lists = ("has_rows", *ROW_PREFIXES) if "policy" in self._drawn else ()
        inherited = parse_json(self.values["shown"], {})
        return {
            name: text
            for name, text in self.values.items()
            if train_fields.is_setting(name) and (text or name in inherited)
            if name not in self._drawn and not name.startswith(drawn_lists)
        }


@dataclass
class Draft:
    fields: dict[str, str]
    dataset: Row | None = None
    columns: dict[str, ColumnSummary] = field(default_factory=dict)
    previous: Recipe | None = None  # The settings of the model's latest version.
    recipe: Recipe = field(init=False)  # What would be inherited from those.
    inherited: dict[str, str] = field(default_factory=dict)  # The same, as fields.
    is_news: bool = False  # Whether the page that was sent had not shown that.
    repeated: Recipe | None = None  # The settings of the training that is being tried again.
    formulas: dict[str, str] = field(default_factory=dict)
    task: Task | None = None
    classes: dict[str, int] = field(default_factory=dict)  # With their numbers of rows.

    def offered_columns(self) -> list[ColumnSummary]:
        """Of a wide table: those that have a setting, and the first few that match the search."""
        others = [name for name in self.columns if name != self.fields.get("target")]
        sought = self.fields.get("find", "").casefold() if len(others) > _MOST_COLUMNS_OFFERED else ""
        found = [name for name in others if sought in name.casefold()][:_MOST_COLUMNS_OFFERED]
        return [
            self.columns[name]
            for name in others
            if name in found
            or any(self.fields.get(key) or key in self.inherited for key in train_fields.column_fields(name))
        ]

    @property
    def rows(self) -> dict[str, Any]:
        return rows_in(self.fields)

    @property
    def is_wide(self) -> bool:
        return len(self.columns) - 1 > _MOST_COLUMNS_OFFERED


def previous_settings(service: Service, caller: Caller, model: str) -> Recipe | None:
    if not model:
        return None
    model = check_name(model, "model")
    caller.require("train", model)
    with service.db.read() as connection:
        return latest_settings(connection, model)


def draft_of(service: Service, caller: Caller, form: Form) -> Draft:
    """Whatever is wrong goes into the form, whose values become the draft's."""
    draft = Draft(form.values.to_dict())
    draft.fields |= form.filled("derived")  # A browser sends its line breaks as CRLF.
    with form.catching():
        _add_repeated(draft, service, caller)
    with form.catching():
        _add_dataset(draft, service, caller)
    with form.catching():
        draft.previous = previous_settings(service, caller, draft.fields.get("model", ""))
    _add_inheritance(draft)
    with form.catching():
        draft.formulas = formulas_in(draft.fields.get("derived", ""))
    with form.catching():
        _add_classes(draft, service)
    form.values = MultiDict({**draft.fields, "shown": json.dumps(draft.inherited)})
    return draft


def _add_repeated(draft: Draft, service: Service, caller: Caller) -> None:
    if not is_one_line(training_id := draft.fields.get("again", "")):
        return
    job = wait_for_end(service, caller, training_id, 0)
    draft.repeated = job.settings
    if "shown" not in draft.fields:
        draft.fields |= {**train_fields.repeated_fields(job.settings), "model": job.model, "has_rows": "yes"}


def _add_dataset(draft: Draft, service: Service, caller: Caller) -> None:
    dataset_id = draft.fields.get("dataset", "")
    if not is_one_line(dataset_id):
        return
    draft.dataset = show_dataset(service.db, caller, dataset_id, "dataset")
    draft.columns = {column.name: column for column in summaries_of(draft.dataset)}


def _add_inheritance(draft: Draft) -> None:
    if draft.fields.get("target") not in draft.columns:
        usual = draft.previous and draft.previous["target"]
        draft.fields["target"] = str(usual) if usual in draft.columns else ""
    asked = {name: draft.fields.get(name) for name in ("target", "algorithm")}
    draft.recipe = inherit({**asked, "params": {}, "search": None}, draft.previous)
    draft.inherited = train_fields.inherited_fields(draft.recipe)
    shown = parse_json(draft.fields.get("shown", ""), {})
    if draft.repeated and "shown" not in draft.fields:  # What that training cleared stays cleared.
        shown, draft.fields = (
            draft.inherited,
            {name: "" for name in draft.inherited if not name.startswith(ROW_PREFIXES)} | draft.fields,
        )
    shown = shown if isinstance(shown, dict) else {}
    draft.is_news = shown != draft.inherited
    draft.fields = train_fields.with_inherited(draft.fields, shown, draft.inherited)


def _add_classes(draft: Draft, service: Service) -> None:
    if draft.dataset is None or not (target := draft.fields["target"]):
        return
    asked: Any = draft.fields.get("task") or None
    categorical = [target] if draft.fields.get(f"categorical.{target}") else []
    draft.task = task_of(TrainingRequest(target, task=asked, categorical=categorical), draft.columns[target])
    if draft.task == "classification":
        try:
            draft.classes = service.in_child(_count_classes, draft.dataset.id, target)
        except OSError:
            raise InputError(_("The rows cannot be read from the storage just now."), "dataset") from None


def _count_classes(service: Service, dataset_id: str, target: str) -> dict[str, int]:
    column = service.files.read_column(dataset_id, target).as_category()
    counts = np.bincount(column.values[~column.is_missing()], minlength=len(column.categories))
    return dict(zip(column.categories, counts.tolist(), strict=True))
