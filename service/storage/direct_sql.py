"""A prediction's statements, compiled once and run on the driver's own connections, for `Database`."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite
from sqlalchemy.dialects.postgresql import psycopg

Statement = tuple[str, tuple[Any, ...]]
# Statements are compiled with these, so that both drivers take their values as one tuple.
POSITIONAL: dict[str, sa.Dialect] = {
    "sqlite": sqlite.dialect(paramstyle="qmark"),
    "postgresql": psycopg.dialect(paramstyle="format"),
}
_MOST_TO_A_SERVER = 8


class Lookup:
    """A query on every prediction's path, for `Database.first`. Its values are plain numbers and text."""

    def __init__(self, query: sa.Select[*tuple[Any, ...]]) -> None:
        self.query = query
        self._compiled = cache(self._compile)

    def statement(self, dialect: sa.Dialect, values: dict[str, str | int]) -> Statement:
        sql, constants = self._compiled(dialect)
        return sql, tuple((constants | values).values())

    def _compile(self, dialect: sa.Dialect) -> tuple[str, dict[str, Any]]:
        """The SQL, and its parameters in order, with the values that the query itself gives."""
        compiled = self.query.compile(dialect=dialect)
        return compiled.string, {name: compiled.binds[name].value for name in compiled.positiontup or ()}


class Append:
    """An INSERT of many rows as one statement. A row is a tuple that follows `columns`."""

    def __init__(self, table: sa.Table, columns: Sequence[str]) -> None:
        self._table, self._columns = table, list(columns)
        self._compiled = cache(self._compile)

    def statement(self, dialect: sa.Dialect, rows: Sequence[tuple[Any, ...]]) -> Statement:
        head, places, converters = self._compiled(dialect)
        values = list(chain.from_iterable(rows))
        width = len(self._columns)
        for column, convert in converters:
            values[column::width] = map(convert, values[column::width])
        return head + ",".join([places] * len(rows)), tuple(values)

    def _compile(self, dialect: sa.Dialect) -> tuple[str, str, list[tuple[int, Callable[[Any], Any]]]]:
        compiled = self._table.insert().inline().compile(dialect=dialect, column_keys=self._columns)
        assert compiled.positiontup == self._columns, "Name the columns in the table's order."
        head, word, places = compiled.string.partition(" VALUES ")
        converters: list[tuple[int, Callable[[Any], Any]]] = []
        for index, name in enumerate(self._columns):
            kind = self._table.c[name].type
            if convert := kind.dialect_impl(dialect).bind_processor(dialect):
                # A batch's rows share their moment, which is slow to spell.
                is_moment = isinstance(kind, sa.TypeDecorator) and isinstance(kind.impl, sa.DateTime)
                converters.append((index, lru_cache(1)(convert) if is_moment else convert))
        return head + word, places, converters


class KeptConnections:
    """A second pool. SQLAlchemy's pool and results cost several times as much as these statements do."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self._idle = engine, deque[Any]()
        self._borrowers = nullcontext() if engine.name == "sqlite" else threading.Semaphore(_MOST_TO_A_SERVER)
        sa.event.listen(engine, "engine_disposed", lambda _: self._close_idle())

    def run(self, sql: str, parameters: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        """One statement that commits itself."""
        connection, driver_error = None, self._engine.dialect.loaded_dbapi.Error
        with self._borrowers:
            try:
                connection = self._borrow()
                cursor = connection.execute(sql, parameters)
                rows = cursor.fetchall() if cursor.description else []
            except driver_error as error:
                if connection is not None:
                    connection.close()
                self._close_idle()
                raise sa.exc.DBAPIError.instance(None, None, error, driver_error) from None
            self._idle.append(connection)
            return rows

    def _borrow(self) -> Any:
        with suppress(IndexError):
            return self._idle.pop()
        pooled = self._engine.raw_connection()
        connection: Any = pooled.dbapi_connection
        pooled.detach()
        self._engine.dialect.set_isolation_level(connection, "AUTOCOMMIT")
        return connection

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
