"""Defines the four kinds of view, and helpers to declare their tables. `registry.py` lists the built-in views.

A view is folded from raw events or from steps. A step is one prompt, tool call or the like, merged from its events.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Generic, NamedTuple

import orjson
import sqlalchemy as sa

from ...events.store.reading import Recorded
from ..steps.step import Step
from .reducer import Reducer, Row, S
from .rows import Rows
from .stored_form import deflated, inflated, plain_data


class Projection(NamedTuple):
    """A fold over events in the order of the log. It uses no clock, file or network."""

    name: str
    version: int
    tables: Sequence[sa.Table]
    fold: Callable[[Recorded, Rows], None]
    types: Collection[str] = ()
    """If given, it is handed only events of these types."""
    unfold: Callable[[sa.Connection, Iterable[Recorded]], None] | None = None
    """Takes out what these events put in. Only for a view in which no event's rows depend on another event."""

    @property
    def is_by_session(self) -> bool:
        """True if every row names its session, so that some sessions can be folded again without the rest."""
        return not self.types and not self.unfold and all("session_id" in table.c for table in self.tables)


class StepProjection(NamedTuple, Generic[S]):
    """A fold over each session's steps in the order they happened, however late they arrived.

    Tables made by `step_table` take the rows of `reducer.advance`. Tables made by `session_table`
    take those of `summarize`, which replace the session's earlier ones.
    """

    reducer: Reducer[S]
    tables: Sequence[sa.Table]
    summarize: Callable[[S], Iterable[Row]] = lambda state: ()

    @property
    def name(self) -> str:
        return self.reducer.name

    @property
    def version(self) -> int:
        return self.reducer.version


class StepView(NamedTuple):
    """A view with no state: the rows of each step depend on that step alone. Its tables are made by `step_table`."""

    name: str
    version: int
    tables: Sequence[sa.Table]
    rows_of: Callable[[Step], Iterable[Row]]


class SessionView(NamedTuple):
    """A view that is worked out from a whole session at once, where a reducer's state would be too large to keep."""

    name: str
    version: int
    tables: Sequence[sa.Table]
    kinds: Collection[str]
    """The kinds of step that it reads."""
    update: Callable[[sa.Connection, str], None]
    """Makes its rows true of the session's stored steps. It is also called when those have been erased."""


OverSteps = StepProjection[Any] | StepView | SessionView
AnyProjection = Projection | OverSteps


class JsonText(sa.TypeDecorator[Any]):
    """JSON kept as text, which hooks can read without SQLAlchemy, and in which PostgreSQL accepts NUL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        return orjson.dumps(value, default=plain_data).decode()

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return None if value is None else orjson.loads(value)


class PackedJson(sa.TypeDecorator[Any]):
    """JSON that is deflated in SQLite. PostgreSQL compresses long text by itself, and people query it there."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> bytes | str:
        data = value if isinstance(value, bytes) else orjson.dumps(value, default=plain_data)
        return deflated(data) if dialect.name == "sqlite" else data.decode()

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return None if value is None else orjson.loads(inflated(value) if isinstance(value, bytes) else value)


def table(name: str, *parts: sa.schema.SchemaItem, narrow: bool = False) -> sa.Table:
    """Declares a table. A `narrow` one is WITHOUT ROWID in SQLite, which halves its size if it is mostly key."""
    return sa.Table(name, sa.MetaData(), *parts, sqlite_with_rowid=not narrow)


def session_table(name: str, *parts: sa.schema.SchemaItem, narrow: bool = False) -> sa.Table:
    """Declares a table keyed by `session_id`, which the engine fills. Add key columns for several rows a session."""
    return table(name, sa.Column("session_id", sa.Text, primary_key=True), *parts, narrow=narrow)


def step_table(name: str, *parts: sa.schema.SchemaItem, narrow: bool = False) -> sa.Table:
    """Declares a table keyed by `session_id` and `step_index`, which the engine fills. More key columns may follow."""
    index = sa.Column("step_index", sa.Integer, primary_key=True, autoincrement=False)
    return session_table(name, index, *parts, narrow=narrow)
