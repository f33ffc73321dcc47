from flask import Response
from marshmallow import fields

from whytree.service.context import current_service
from whytree.service.decisions.record import show_decision
from whytree.service.predictions.schemas import AnswerSchema
from whytree.service.web.blueprint import Blueprint
from whytree.service.web.bodies import json_response

routes = Blueprint("decisions", __name__, description="The record of answers given")


class DecisionSchema(AnswerSchema):
    features = fields.Dict()
    reference = fields.String(allow_none=True)
    created_at = fields.AwareDateTime()


@routes.route("/decisions/<decision_id>")
@routes.response(200, DecisionSchema)
def show(decision_id: str) -> Response:
    """An answer as it was sent, with what was asked."""
    return json_response(show_decision(current_service().db, decision_id))
