"""Turns whatever a request raised into problem JSON, or into its protocol's own shape."""

import logging

from flask import Response, request
from sqlalchemy import exc
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from whytree.core.problems import InputError
from whytree.service.children import ChildDied
from whytree.service.errors import Problem
from whytree.service.protocols.errors import error_shape_at, protocol_status
from whytree.service.web.bodies import json_response

PROBLEM_JSON = "application/problem+json"
_READ_ONLY = "25006"  # PostgreSQL's code.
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
    if isinstance(error, Problem):
        return error
    if isinstance(error, InputError):
        return Problem.from_input_error(error)
    if isinstance(error, NotFound):
        return Problem(404, f"There is no route {request.path!r}. The routes are listed at /docs.")
    if isinstance(error, HTTPException):
        return Problem(error.code or 500, error.description or error.name)
    log.error("%s %s failed", request.method, request.url_rule, exc_info=error)
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError | TimeoutError):
        return Problem(503, "The database cannot be reached or written to. Try again shortly.")
    if isinstance(error, exc.InternalError) and getattr(error.orig, "sqlstate", None) == _READ_ONLY:
        return Problem(503, "The database is read-only, as during a failover. Try again shortly.")
    if isinstance(error, OSError):
        return Problem(503, "The service cannot read or write its files. Try again shortly.")
    if isinstance(error, ChildDied):
        return Problem(503, "The process doing this work died, probably for lack of memory.")
    return Problem(500, "This is a fault in whytree. The service's log has the details.")
