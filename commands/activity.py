"""The commands `activity`, which shows what agents are doing and where their time went, and `statusline`."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from ..events.system.clock import from_iso, now
from ..events.system.errors import LedgerError, UsageError
from ..events.system.text import Json
from ..hooks.status.statusline import run
from ..projections.activity.view import live_sessions, phi_timestamps, session_activity
from ..projections.engine.selection import EVERYTHING
from ..projections.sessions import find_session
from . import options
from .options import current_views
from .output import (
    PROJECT_COLUMN,
    Column,
    console,
    duration,
    make_table,
    plain,
    print_json,
    project_name,
    short_id,
    with_project_names,
)
from .parameters import AsJson, Filters

_REFRESH_SECONDS = 1.0


def _state(row: Json) -> Text:
    return Text(row["state"], "bold yellow" if row["waiting"] else "dim" if row["state"] == "idle" else "")


def _lasted(row: Json) -> str:
    seconds = max(0, now() - (from_iso(row["since"]) or 0)) // 1_000_000
    return f"{seconds}s" if seconds < 120 else duration(seconds * 1000)


def _milliseconds(title: str, key: str, unless_zero: str = "") -> Column:
    return Column(title, lambda row: duration(row[key]) if row.get(unless_zero, True) else "", number=True)


_LIVE_COLUMNS = (
    Column("Session", short_id),
    PROJECT_COLUMN,
    Column("State", _state),
    Column("For", _lasted, number=True),
    Column("Subagents", lambda row: len(row["subagents"]) or None, number=True),
    Column("On", lambda row: row["subject"] or row["title"], wide=True),
)
_TOOL_COLUMNS = (
    Column("Tool", "tool"),
    Column("Calls", "calls", number=True),
    *(_milliseconds(name.capitalize(), f"{name}_ms", "total_ms") for name in ("p50", "p95", "total")),
    Column("Waits", lambda row: row["waits"] or None, number=True),
    *(_milliseconds(f"Wait {name.capitalize()}", f"wait_{name}_ms", "waits") for name in ("p50", "p95", "total")),
)


def activity(
    filters: Filters,
    name: Annotated[
        str | None, typer.Argument(metavar="SESSION", help="An id, a unique prefix, or `last`: where its time went.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh every second, until Ctrl-C.")] = False,
    phi: Annotated[bool, typer.Option("--phi", help="Print a session's transitions as PHI timestamps.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="The first so many sessions; 0 for all.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Show what every agent is doing now, those waiting for a person first."""
    if watch and as_json:
        raise UsageError("--json prints one document, so it cannot be used with --watch.")
    name = name if name is not None or not phi else filters.session or "last"

    def live() -> list[Json]:
        with current_views() as views:
            return live_sessions(views, now(), options.select(views, filters, limit))

    def report() -> Json:
        with current_views() as views:
            project = options.select_project(views, filters.project) if filters.project else EVERYTHING
            session_id = find_session(views, name or "", project)
            found = session_activity(views, session_id, now())
        if found is None:
            raise LedgerError(f"Session {session_id} has no prompts or calls, so it has no activity to show.")
        return found

    def stamps() -> list[str]:
        found = report()
        return list(phi_timestamps(found["transitions"], found["host"]))

    if as_json:
        print_json(stamps() if phi else live() if name is None else report())
    elif phi:
        _print_lines(stamps, watch)
    else:
        _show(lambda: _draw_live(live()) if name is None else _draw_report(report()), watch)


def _draw_live(rows: list[Json]) -> RenderableType:
    if not rows:
        return Text("No agent is running. `hookledger activity last` shows where the last session's time went.")
    return make_table(with_project_names(rows), _LIVE_COLUMNS)


def _draw_report(report: Json) -> RenderableType:
    state = f"{report['state']} for {_lasted(report)}" if report["live"] else report["state"]
    heading = f"{report['session_id']}  {project_name(report)}  {state}"
    heading += " without saying so" if report["ended_silently"] else ""
    parts: list[RenderableType] = [Text(plain(heading, one_line=True), "bold")]
    for title, rows in (("State", report["states"]), ("Subagents' state", report["subagent_states"])):
        whole = sum(row["total_ms"] for row in rows) or 1
        shares = [{**row, "share": f"{row['total_ms'] / whole:.0%}"} for row in rows]
        counts = (Column("Share", "share", number=True), Column("Times", "count", number=True))
        if rows:
            parts += [Text(), make_table(shares, (Column(title, "state"), _milliseconds("Time", "total_ms"), *counts))]
    if report["tools"]:
        parts += [Text(), make_table(report["tools"], _TOOL_COLUMNS)]
    return Group(*parts)


def _show(draw: Callable[[], RenderableType], watch: bool) -> None:
    screen = console()
    if not watch:
        screen.print(draw())
        return
    with suppress(KeyboardInterrupt):
        if sys.stdout.isatty():
            with Live(draw(), console=screen, auto_refresh=False) as live:
                while True:
                    time.sleep(_REFRESH_SECONDS)
                    live.update(draw(), refresh=True)
        while True:
            screen.print(draw(), "")
            time.sleep(_REFRESH_SECONDS)


def _print_lines(read: Callable[[], list[str]], watch: bool) -> None:
    printed = 0
    with suppress(KeyboardInterrupt):
        while True:
            lines = read()
            for line in lines[printed:]:
                print(plain(line), flush=watch)
            printed = max(printed, len(lines))
            if not watch:
                return
            time.sleep(_REFRESH_SECONDS)


def statusline() -> None:
    """Print state, health and alerts in one line, for Claude Code's status line (see `init --statusline`)."""
    run([])
