"""Puts pieces of SQL together. A piece is a list of lines."""

# Keeps the database from copying a subquery's expressions into each place that uses them.
ONCE = "LIMIT 1 OFFSET 0"


def indented(lines: list[str]) -> list[str]:
    """A line break within a line belongs to a name or a category, and nothing may be added after it."""
    return [f"  {line}" for line in lines]


def case(clauses: list[str]) -> list[str]:
    return ["CASE", *indented(clauses), "END"]


def unless(faults: list[str]) -> list[str]:
    """A WHERE clause. Hundreds of tests joined by AND would be too deep an expression for SQLite."""
    whens = [f"WHEN {fault} THEN 0" for fault in faults]
    return ["WHERE CASE", *indented([*whens, "ELSE 1"]), "END = 1"] if faults else []


def select(columns: list[list[str]], clauses: list[str]) -> list[str]:
    return ["(", *indented(["SELECT", *indented(joined(columns, ",")), *clauses]), ")"]


def from_clause(subquery: list[str], name: str) -> list[str]:
    first, *rest = named(subquery, name)
    return [f"FROM {first}", *rest]


def named(lines: list[str], name: str) -> list[str]:
    return [*lines[:-1], f"{lines[-1]} AS {name}"]


def joined(parts: list[list[str]], separator: str) -> list[str]:
    lines: list[str] = []
    for part in parts:
        if lines:
            lines[-1] += separator
        lines += part
    return lines
