"""Turns whatever a request raised into problem JSON, or into its protocol's own shape."""

import logging

from flask import Response, request
from werkzeug.exceptions import ClientDisconnected, HTTPException, MethodNotAllowed, NotFound

from whytree.core.problems import InputError
from whytree.service.base.errors import Problem
from whytree.service.base.outages import outage_of
from whytree.service.web.bodies import BROKE_OFF, json_response
from whytree.service.web.error_shapes import error_shape_at, protocol_status

PROBLEM_JSON = "application/problem+json"
log = logging.getLogger(__name__)


def answer_error(error: Exception) -> Response:
    problem = problem_of(error)
    if shape := error_shape_at(request.path):
        response = json_response(shape.body(problem), protocol_status(problem.status))
    else:
        response = json_response(problem.to_json(), problem.status, PROBLEM_JSON)
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    if problem.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if problem.status == 503:
        response.headers["Retry-After"] = "5"
    if problem.retry_after is not None:
        response.headers["Retry-After"] = str(problem.retry_after)
    return response


def problem_of(error: Exception) -> Problem:
    if isinstance(error, InputError | Problem):
        return Problem.of(error)
    if isinstance(error, NotFound):
        return Problem(404, f"There is no route {request.path!r}. The routes are listed at /docs.")
    if isinstance(error, ClientDisconnected):
        return Problem(400, BROKE_OFF)
    if isinstance(error, HTTPException):
        return Problem(error.code or 500, error.description or error.name)
    log.error("%s %s failed", request.method, request.url_rule, exc_info=error)
    if outage := outage_of(error):
        return Problem(503, outage)
    return Problem(500, "This is a fault in whytree. The service's log has the details.")
