"""Defines the column that holds a step. In SQLite, the steps that a fold writes together share compressed pages."""

import sqlite3
import zlib
from collections import defaultdict
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from ..steps.step import Step
from .definition import PackedJson, table
from .rows import Values, insert_rows
from .stored_form import PAGE_STEPS, page_of, plain_data, step_json, step_of

_DAMAGED = b"damaged"
_FEWEST_IN_A_PAGE = 8
"""A page keeps the old version of a step that changes later. So the few steps of a live turn are stored singly."""

PAGES = table(
    "step_pages",
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True, autoincrement=False),
    sa.Column("session_id", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)


class _BytesOrNumber(sa.types.UserDefinedType[Any]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "BLOB"  # In a column of any other type, SQLite would convert one of the two.


class StoredStep(PackedJson):
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return _BytesOrNumber() if dialect.name == "sqlite" else sa.Text()

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> Any:
        return value if isinstance(value, int) else super().process_bind_param(value, dialect)

    def column_expression(self, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return _AsJson(column, type_=self)

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Step | None:
        if value == _DAMAGED:
            raise sa.exc.OperationalError(None, None, sqlite3.OperationalError("no such step, as its page is damaged"))
        return None if value is None else step_of(orjson.loads(value))


class _AsJson(sa.sql.functions.GenericFunction[Any]):
    name, inherit_cache = "step_json", True


@compiles(_AsJson)
def _as_it_is(element: _AsJson, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


@compiles(_AsJson, "sqlite")
def _out_of_its_page(element: _AsJson, compiler: SQLCompiler, **options: Any) -> str:
    stored = compiler.process(element.clauses, **options)
    return f"step_json({stored}, (SELECT data FROM step_pages WHERE id = {stored} / {PAGE_STEPS}))"


def let_read_steps(engine: sa.Engine) -> None:
    """Gives an engine for SQLite the function that takes a step out of its page."""

    def step_unless_damaged(stored: bytes | int, page: bytes | None) -> bytes:
        try:
            return step_json(stored, page)
        except (zlib.error, IndexError, TypeError):
            return _DAMAGED

    @sa.event.listens_for(engine, "connect")
    def define(database: sqlite3.Connection, _: object) -> None:
        database.create_function("step_json", 2, step_unless_damaged, deterministic=True)

    @sa.event.listens_for(engine, "handle_error")
    def pass_on_ctrl_c(context: sa.engine.ExceptionContext) -> None:
        # The driver hides what a function raises, and this one is left with nothing to raise but Ctrl-C.
        if "user-defined function raised" in str(context.original_exception):
            raise KeyboardInterrupt


def in_pages(connection: sa.Connection, rows: list[Values]) -> list[Values]:
    """Stores the pages for these rows of steps, and returns the rows with places for their steps."""
    by_session, paged = defaultdict(list), []
    for row in sorted(rows, key=lambda row: (row["sort_at"], row["serial"])):
        by_session[row["session_id"]].append(row)
    for session_id, own in by_session.items():
        for start in range(0, len(own), PAGE_STEPS):
            if len(chunk := own[start : start + PAGE_STEPS]) >= _FEWEST_IN_A_PAGE:
                number, page = page_of([orjson.dumps(row["step"], default=plain_data) for row in chunk])
                insert_rows(connection, PAGES, [{"id": number, "session_id": session_id, "data": page}], replace=True)
                chunk = [row | {"step": number * PAGE_STEPS + line} for line, row in enumerate(chunk)]
            paged += chunk
    return paged
