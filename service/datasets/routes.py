from typing import Any

from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.datasets import catalog
from whytree.service.datasets.bin_schemas import BinsRequestSchema, BinsSchema
from whytree.service.datasets.bins import dataset_bins
from whytree.service.datasets.schemas import (
    FILE_BODY,
    DatasetSchema,
    DeleteOptions,
    ProfileSchema,
    RowPage,
    UploadOptions,
)
from whytree.service.datasets.upload import receive_dataset
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint("datasets", __name__, description="Tables to train on")


@routes.serves("POST", "/datasets", needs=["train"])
@routes.doc(requestBody=FILE_BODY, parameters=[RETRY_KEY])
@routes.options(UploadOptions)
@routes.response(201, DatasetSchema)
def upload(options: dict[str, Any]) -> object:
    """Upload a table."""
    dataset = receive_dataset(current_service(), current_caller(), options, sent_key())
    return catalog.describe_dataset(dataset)


@routes.serves("GET", "/datasets", needs=["read", "train"])
@routes.options(PageOptions)
@routes.response(200, page_of(DatasetSchema))
def list_datasets(paging: dict[str, Any]) -> object:
    """List the datasets, oldest first."""
    return catalog.list_datasets(current_service().db, current_caller(), **paging)


@routes.serves("GET", "/datasets/<dataset_id>", needs=["read", "train"])
@routes.response(200, DatasetSchema)
def show(dataset_id: str) -> object:
    """A dataset's columns, and how its file was read."""
    dataset = catalog.show_dataset(current_service().db, current_caller(), dataset_id)
    return catalog.describe_dataset(dataset)


@routes.serves("GET", "/datasets/<dataset_id>/profile", needs=["read", "train"])
@routes.response(200, ProfileSchema)
def profile(dataset_id: str) -> object:
    """Each column's range and histogram, or its commonest values."""
    return catalog.dataset_profile(current_service().db, current_caller(), dataset_id)


@routes.serves("POST", "/datasets/<dataset_id>/bins", needs=["read", "train"])
@routes.arguments(BinsRequestSchema)
@routes.response(200, BinsSchema)
def bins(body: dict[str, Any], dataset_id: str) -> object:
    """Each column's bad rate by bin, with weight of evidence and information value. Nothing is stored."""
    return dataset_bins(current_service(), current_caller(), dataset_id, **body)


@routes.serves("GET", "/datasets/<dataset_id>/rows", needs=["read", "train"])
@routes.options(PageOptions)
@routes.response(200, RowPage)
def rows(paging: dict[str, Any], dataset_id: str) -> object:
    """A dataset's rows, as they were understood."""
    return catalog.list_rows(current_service(), current_caller(), dataset_id, **paging)


@routes.serves("DELETE", "/datasets/<dataset_id>", needs=["train"])
@routes.options(DeleteOptions)
@routes.response(204)
def delete(options: dict[str, Any], dataset_id: str) -> None:
    """Delete a dataset."""
    catalog.delete_dataset(current_service(), current_caller(), dataset_id, **options)
