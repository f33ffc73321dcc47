"""An error's message may quote a row, so an error reaches the log only as `exc_info`."""

import ast
from pathlib import Path

SERVICE = Path(__file__).parents[3] / "service"
LEVELS = {"debug", "info", "warning", "error", "exception", "critical"}


def quoted_errors(source):
    nodes = list(ast.walk(ast.parse(source)))
    errors = {"error"} | {node.name for node in nodes if isinstance(node, ast.ExceptHandler)}
    for call in nodes:
        is_method = isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
        if is_method and call.func.attr in LEVELS and "log" in ast.unparse(call.func.value):
            parts = [part for argument in call.args for part in ast.walk(argument)]
            if any(isinstance(part, ast.Name) and part.id in errors for part in parts):
                yield call.lineno


def test_no_line_of_the_log_is_made_from_an_error():
    assert list(quoted_errors("log.warning('It failed: %s', error)")) == [1]
    assert [(file, line) for file in SERVICE.rglob("*.py") for line in quoted_errors(file.read_text())] == []
