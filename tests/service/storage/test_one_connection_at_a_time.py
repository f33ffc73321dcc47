"""With a small pool, callers that each hold one connection and wait for another would wait for good."""

import ast
from pathlib import Path

SERVICE = Path(__file__).parents[3] / "service"


def second_uses(source):
    """The lines that reach for the database within a block that has a connection already."""
    for block in ast.walk(ast.parse(source)):
        opened = [ast.unparse(item.context_expr) for item in getattr(block, "items", ())]
        if any(each.endswith(("db.read()", "db.write()")) for each in opened):
            for node in (node for statement in block.body for node in ast.walk(statement)):
                if getattr(node, "id", None) == "db" or getattr(node, "attr", None) in ("db", "_db"):
                    yield node.lineno


def test_no_block_that_has_a_connection_asks_for_another():
    assert list(second_uses("with db.read() as connection:\n    find(service.db)")) == [2]
    assert [(file, line) for file in SERVICE.rglob("*.py") for line in second_uses(file.read_text())] == []
