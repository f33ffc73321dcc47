"""A prediction's statements, compiled once and run on the driver's own connections, for `Database`."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import sqlalchemy as sa

Statement = tuple[str, tuple[Any, ...]]
Rows = list[tuple[Any, ...]]


class Lookup:
    """A query on every prediction's path, for `Database.first`. Its values are plain numbers and text."""

    def __init__(self, query: sa.Select[*tuple[Any, ...]]) -> None:
        self.query = query
        self.width = len(query.selected_columns)
        self._compiled = cache(self._compile)
        self.along_with = cache(self._join)

    def _join(self, other: "Lookup") -> "Lookup":
        """Both as one query. Where the other finds nothing, its columns are null."""
        own, others = self.query.subquery(), other.query.subquery()
        return Lookup(sa.select(own, others).select_from(own.outerjoin(others, sa.true())))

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

    def __init__(
        self, engine: sa.Engine, most: int | None = None, is_fit: Callable[[Any], bool] = lambda _: True
    ) -> None:
        self._engine, self._is_fit = engine, is_fit
        self._idle = deque[tuple[Any, float]]()
        self._borrowers = nullcontext() if most is None else threading.Semaphore(most)
        sa.event.listen(engine, "engine_disposed", lambda _: self.close_idle())

    def run(self, execute: Callable[[Any, Statement], Rows], statement: Statement) -> Rows:
        """One statement that commits itself."""
        connection, driver_error = None, self._engine.dialect.loaded_dbapi.Error
        with self._borrowers:
            try:
                connection = self._borrow()
                rows = execute(connection, statement)
            except BaseException as error:
                if connection is not None:
                    connection.close()
                if not isinstance(error, driver_error):
                    raise
                self.close_idle()
                raise sa.exc.DBAPIError.instance(None, None, error, driver_error) from None
            self._idle.append((connection, time.monotonic()))
            return rows

    def close_idle(self, last_used_before: float = float("inf")) -> None:
        with suppress(IndexError):
            while self._idle[0][1] < last_used_before:
                self._idle.popleft()[0].close()

    def _borrow(self) -> Any:
        with suppress(IndexError):
            while not self._is_fit(connection := self._idle.pop()[0]):
                connection.close()
            return connection
        # From a copy of the engine's pool, which sets it up alike but is never full.
        pooled = self._engine.pool.recreate().connect()
        opened: Any = pooled.dbapi_connection
        pooled.detach()
        self._engine.dialect.set_isolation_level(opened, "AUTOCOMMIT")
        return opened
