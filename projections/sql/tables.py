"""Defines the tables that `hookledger sql` offers. Their columns are a promise to users, unlike those of the views."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.stored_steps import STEPS
from ..engine.views import Views
from ..health.view import sessions_with_health
from ..insights.edits import EDITS
from ..queries.audit import audit_facts
from ..sessions import SESSIONS, ids_of, within
from ..steps.authorship import slash_command
from ..usage.prices import Price
from ..usage.view import usage, with_costs

Prices = dict[str, Price]


class Table(NamedTuple):
    columns: str
    """Its columns with spaces between them. One that is not text has its type after a colon."""
    rows: Callable[[Views, Selection, Prices], Iterable[Json]]


def _sessions(views: Views, selection: Selection, prices: Prices) -> Iterable[Json]:
    return with_costs(views, sessions_with_health(views, selection), prices)


def _prompts(views: Views, selection: Selection, prices: Prices) -> Iterator[Json]:
    query = sa.select(STEPS.c.step, SESSIONS.c.project, SESSIONS.c.host)
    query = query.where(STEPS.c.session_id == SESSIONS.c.session_id, STEPS.c.kind == "prompt")
    query = query.where(STEPS.c.session_id.in_(ids_of(selection))).order_by(STEPS.c.sort_at)
    for step, project, host in views.connection.execute(query):
        if (selection.since or 0) <= step.at < (selection.until or 1 << 62):
            place = {"session_id": step.session_id, "position": step.position, "at": to_iso(step.at)}
            told = {"text": step.text, "command": slash_command(step.text) or None}
            yield place | told | {"project": project, "host": host, "taken_back": bool(step.taken_back_at)}


def _usage(views: Views, selection: Selection, prices: Prices) -> Iterator[Json]:
    hosts = dict(views.connection.execute(sa.select(SESSIONS.c.session_id, SESSIONS.c.host)).all())
    for row in usage(views, selection, ("day", "project", "session_id", "model", "agent"), prices)["rows"]:
        yield row | {"host": hosts.get(row["session_id"])}


def _file_changes(views: Views, selection: Selection, prices: Prices) -> Iterator[Json]:
    query = sa.select(EDITS, SESSIONS.c.project, SESSIONS.c.host).order_by(EDITS.c.at, EDITS.c.path)
    query = query.where(EDITS.c.session_id == SESSIONS.c.session_id, within(EDITS, selection))
    return ({**row, "at": to_iso(row["at"])} for row in views.connection.execute(query).mappings())


TABLES = {
    "sessions": Table(
        "session_id host project branch title started_at last_at prompts:integer tool_calls:integer failures:integer "
        "denials:integer interrupts:integer subagents:integer compactions:integer finding_count:integer trouble:real "
        "cost:real cost_lower_bound:integer actor",
        _sessions,
    ),
    "prompts": Table("session_id position:integer at host project text command taken_back:integer", _prompts),
    "calls": Table(
        "session_id position:integer at host project agent_id tool_use_id tool subject path outcome failed:integer "
        "decided_by via evidence rule reason permission_mode duration_ms:real wait_ms:real output_size:integer actor",
        lambda views, selection, prices: audit_facts(views, selection),
    ),
    "usage": Table(
        "session_id day host project model agent responses:integer input:integer output:integer cache_read:integer "
        "cache_write:integer unsplit:integer cost:real cost_source cost_lower_bound:integer",
        _usage,
    ),
    "file_changes": Table("session_id position:integer at host project path file", _file_changes),
}


def columns_of(name: str) -> dict[str, str]:
    """Returns a table's columns, each with its type."""
    declared = (column.partition(":") for column in TABLES[name].columns.split())
    return {column: kind or "text" for column, _, kind in declared}
