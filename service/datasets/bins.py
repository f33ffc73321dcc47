"""A dataset's bad rates by bin, with weight of evidence and information value."""

from typing import Any

from whytree.core.measure.evidence import evidence
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.datasets.catalog import show_dataset


def dataset_bins(service: Service, caller: Caller, dataset_id: str, **asked: Any) -> dict[str, Any]:
    """`asked` are the arguments of `evidence`."""
    show_dataset(service.db, caller, dataset_id)
    return {"dataset": dataset_id, **service.in_child(_work_out, dataset_id, asked, pool="engine")}


def _work_out(service: Service, dataset_id: str, asked: dict[str, Any]) -> dict[str, Any]:
    try:
        table = service.files.read(dataset_id)
    except FileNotFoundError:
        raise Problem(410, "The dataset has just been deleted. Upload it again.") from None
    return evidence(table, **asked)
