"""Stores and reads each session's steps: its prompts, tool calls and the like, each merged from several events."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from ..steps.step import BEFORE_ALL, Order, Step
from .definition import JsonText, PackedJson, table
from .numbering import numbered
from .rows import BEFORE_INSERT, Rows
from .step_pages import StoredStep, in_pages

_EVERY_POSITION = 1 << 62


STEPS = table(
    "steps",
    sa.Column("session_id", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("sort_at", sa.BigInteger, nullable=False),
    sa.Column("serial", sa.Integer, nullable=False),
    sa.Column("updated", sa.BigInteger, nullable=False),
    sa.Column("gate", sa.Text),
    sa.Column("step", StoredStep, nullable=False),
    sa.Index("steps_in_order", "session_id", "sort_at", "serial"),
    sa.Index("steps_by_change", "updated"),
)
numbered(STEPS)
STEPS.info[BEFORE_INSERT] = in_pages
MEMORY = table(
    "step_memory",
    sa.Column("session_id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", PackedJson, nullable=False),
)
numbered(MEMORY)
SHARED = table(
    "step_shared",
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("session_id", sa.Text, nullable=False),
    sa.Column("value", JsonText, nullable=False),
    narrow=True,
)
numbered(SHARED)


def stored_step(connection: sa.Connection, session_id: str, key: str) -> Step | None:
    step: Step | None = connection.scalar(sa.select(STEPS.c.step).filter_by(session_id=session_id, key=key))
    return step


def session_steps(
    connection: sa.Connection,
    session_id: str,
    after: Order = BEFORE_ALL,
    page_size: int = 2000,
    changed_by: int = _EVERY_POSITION,
) -> Iterator[Step]:
    """Yields a session's steps in order. With `changed_by`, it leaves out those that changed after that position."""
    while True:
        values = {"session_id": session_id, "at": after[0], "serial": after[1]}
        values |= {"most": max(1, page_size), "changed_by": changed_by}
        page: list[Step] = list(connection.scalars(_PAGE, values))
        yield from page
        if len(page) < max(1, page_size):
            return
        after = page[-1].order


class FreshSteps(NamedTuple):
    """Holds every step that changed after a position, as a fold left it, so that none need be read back."""

    after: int
    by_session: Mapping[str, Mapping[str, Step]]

    def merged_with_stored(self, connection: sa.Connection, session_id: str, after: Order) -> Iterator[Step]:
        """Yields the same steps as `session_steps` does."""
        order = attrgetter("order")
        fresh = sorted((step for step in self.by_session.get(session_id, {}).values() if step.order > after), key=order)
        return iter(heapq.merge(session_steps(connection, session_id, after, changed_by=self.after), fresh, key=order))


NONE_FRESH = FreshSteps(_EVERY_POSITION, {})


def fresh_steps(after: int, written: Iterable[Rows]) -> FreshSteps:
    by_session: dict[str, dict[str, Step]] = defaultdict(dict)
    for row in (row for rows in written for row in rows.changed(STEPS)):
        by_session[row["session_id"]][row["key"]] = row["step"]
    return FreshSteps(after, by_session)


def follows(at: Any, serial: Any) -> sa.ColumnElement[bool]:
    return sa.tuple_(STEPS.c.sort_at, STEPS.c.serial) > sa.tuple_(at, serial)


_PAGE = (
    sa.select(STEPS.c.step)
    .where(STEPS.c.session_id == sa.bindparam("session_id"))
    .where(follows(sa.bindparam("at", type_=sa.BigInteger), sa.bindparam("serial", type_=sa.Integer)))
    # The "+ 0" keeps the database from choosing the index by change over the one that gives the order.
    .where(STEPS.c.updated + 0 <= sa.bindparam("changed_by", type_=sa.BigInteger))
    .order_by(STEPS.c.sort_at, STEPS.c.serial)
    .limit(sa.bindparam("most", type_=sa.Integer))
)
