"""Defines `sessions`, which lists the recorded sessions."""

from typing import Annotated, Literal

import typer

from ..events.system.keys import short_form
from ..events.system.text import Json
from ..projections.engine.selection import Selection
from ..projections.health.view import sessions_with_health
from ..projections.sessions import list_sessions
from ..projections.usage.view import with_costs
from . import options
from .options import current_prices, current_views
from .output import (
    PROJECT_COLUMN,
    Column,
    dollars,
    local_time,
    note,
    owner_column,
    print_rows,
    short_id,
    with_project_names,
)
from .parameters import AsJson, Db, Filters, Limit

_LINKS = {"plan": "planned in", "fork": "fork of"}


def _title(row: Json) -> str:
    link = f"[{_LINKS[row['link']]} {short_form(row['parent_session_id'])}] " if row["link"] else ""
    return (
        ("[imported] " if row["imported"] else "") + link + (row["title"] or ("(not kept)" if row["prompts"] else ""))
    )


SESSION_COLUMNS = (
    Column("Session", short_id),
    Column("Started", lambda row: "unknown" if row["undated"] else local_time(row["started_at"])),
    PROJECT_COLUMN,
    Column("Prompts", "prompts", number=True),
    Column("Calls", "tool_calls", number=True),
    Column("Failed", "failures", number=True),
    Column("Denied", "denials", number=True),
    Column("Title", _title, wide=True),
)
_COST = Column("Cost", lambda row: dollars(row, "+") if row["cost_source"] else "", number=True)
_TROUBLE_COLUMNS = (
    Column("Trouble", lambda row: f"{row['trouble'] or 0:.0f}", number=True),
    Column("Findings", lambda row: str(row["finding_count"] or 0), number=True),
    Column("Low IC", lambda row: "" if row["lowest_ic"] is None else f"{row['lowest_ic']:.2f}", number=True),
)


def sessions(
    filters: Filters,
    limit: Limit = None,
    sort: Annotated[
        Literal["recent", "trouble", "cost"],
        typer.Option(help="`trouble` puts the worst first, and `cost` the dearest."),
    ] = "recent",
    db: Db = None,
    as_json: AsJson = False,
) -> None:
    """List sessions, the most recently active first."""
    with current_views(db, may_lag=True) as views:
        selection = options.select(views, filters, limit, as_json=as_json)
        listed = selection._replace(limit=0) if sort == "cost" else selection
        rows = with_costs(views, sessions_with_health(views, listed, by_trouble=sort == "trouble"), current_prices())
        if sort == "cost":
            rows = sorted(rows, key=lambda row: -(row["cost"] or 0))[: selection.limit or None]
        is_empty = not rows and not list_sessions(views, Selection(limit=1))
    advice = " `hookledger init` starts recording, and `hookledger import` brings in past ones."
    counts = (*_TROUBLE_COLUMNS, SESSION_COLUMNS[4]) if sort == "trouble" else (*SESSION_COLUMNS[3:-1], _COST)
    columns = (*SESSION_COLUMNS[:3], *owner_column(rows, db), *counts, SESSION_COLUMNS[-1])
    empty = f"No sessions match.{advice if is_empty else ''}"
    print_rows(rows if as_json else with_project_names(rows), columns, as_json=as_json, empty=empty)
    if rows and sort == "trouble" and not as_json:
        note("Low IC is a session's worst moment: 1.00 is smooth, below 0.70 struggling, below 0.50 stuck.")
    options.note_if_cut(rows, selection, limit)
