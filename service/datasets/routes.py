from typing import Any

from flask import Response

from whytree.service.access.guard import current_caller
from whytree.service.datasets import catalog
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
from whytree.service.web.bodies import json_response
from whytree.service.web.current import current_service
from whytree.service.web.schemas import PageOptions, page_of

routes = Blueprint("datasets", __name__, description="Tables to train on")


@routes.route("/datasets", methods=["POST"])
@routes.needs("train")
@routes.doc(requestBody=FILE_BODY)
@routes.options(UploadOptions)
@routes.response(201, DatasetSchema)
def upload(options: dict[str, Any]) -> Response:
    """Upload a table."""
    dataset = receive_dataset(current_service(), current_caller(), options)
    return json_response(catalog.describe_dataset(dataset), 201)


@routes.route("/datasets")
@routes.needs("read", "train")
@routes.options(PageOptions)
@routes.response(200, page_of(DatasetSchema))
def list_datasets(paging: dict[str, Any]) -> Response:
    """List the datasets, oldest first."""
    return json_response(catalog.list_datasets(current_service().db, current_caller(), **paging))


@routes.route("/datasets/<dataset_id>")
@routes.needs("read", "train")
@routes.response(200, DatasetSchema)
def show(dataset_id: str) -> Response:
    """A dataset's columns, and how its file was read."""
    dataset = catalog.show_dataset(current_service().db, current_caller(), dataset_id)
    return json_response(catalog.describe_dataset(dataset))


@routes.route("/datasets/<dataset_id>/profile")
@routes.needs("read", "train")
@routes.response(200, ProfileSchema)
def profile(dataset_id: str) -> Response:
    """Each column's range and histogram, or its commonest values."""
    return json_response(catalog.dataset_profile(current_service().db, current_caller(), dataset_id))


@routes.route("/datasets/<dataset_id>/rows")
@routes.needs("read", "train")
@routes.options(PageOptions)
@routes.response(200, RowPage)
def rows(paging: dict[str, Any], dataset_id: str) -> Response:
    """A dataset's rows, as they were understood."""
    return json_response(catalog.list_rows(current_service(), current_caller(), dataset_id, **paging))


@routes.route("/datasets/<dataset_id>", methods=["DELETE"])
@routes.needs("train")
@routes.options(DeleteOptions)
@routes.response(204)
def delete(options: dict[str, Any], dataset_id: str) -> Response:
    """Delete a dataset."""
    catalog.delete_dataset(current_service(), current_caller(), dataset_id, **options)
    return Response(status=204)
