from typing import Any

from whytree.service.access.guard import RETRY_KEY, current_caller, sent_key
from whytree.service.datasets.catalog import describe_dataset
from whytree.service.datasets.schemas import FILE_BODY, DatasetSchema
from whytree.service.outcomes.attaching import attach_outcomes
from whytree.service.outcomes.datasets import dataset_from_record
from whytree.service.outcomes.schemas import AttachedSchema, OutcomeFileOptions, RecordDatasetSchema
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.current import current_service
from whytree.service.web.uploads import uploaded_file

routes = Blueprint("outcomes", __name__, description="What really happened, and datasets made of it")


@routes.serves("POST", "/models/<model>/outcomes", needs=["review"])
@routes.doc(requestBody=FILE_BODY)
@routes.options(OutcomeFileOptions)
@routes.response(200, AttachedSchema)
def attach(options: dict[str, Any], model: str) -> object:
    """Attach a table of true outcomes. Bad rows are named, good ones are kept, and a repeat adds nothing."""
    _, chunks = uploaded_file("max_batch_bytes")
    return attach_outcomes(current_service(), current_caller(), model, chunks, options)


@routes.serves("POST", "/models/<model>/datasets", needs=["train"])
@routes.doc(parameters=[RETRY_KEY])
@routes.arguments(RecordDatasetSchema)
@routes.response(201, DatasetSchema)
def make_dataset(body: dict[str, Any], model: str) -> object:
    """Make a dataset of the decisions that have true outcomes. The key must also have read or review."""
    return describe_dataset(dataset_from_record(current_service(), current_caller(), model, body, sent_key()))
