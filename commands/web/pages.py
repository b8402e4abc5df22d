"""Gathers the data of three dashboard pages: live agents, the list of sessions, and one project's totals."""

import sqlite3
from contextlib import suppress

from ...events.importing.known_transcripts import read_transcripts
from ...events.importing.transcript_tails import transcripts_named_by
from ...events.sources.fields import tables
from ...events.sources.reader import HOOK
from ...events.store.log import Log
from ...events.store.log_reader import LogReader, Match
from ...events.system.clock import now
from ...events.system.home import find_home
from ...events.system.text import Json
from ...projections.activity.view import awaited_call, live_sessions
from ...projections.engine.refold import steps_from
from ...projections.engine.selection import Selection
from ...projections.engine.views import Views
from ...projections.health.reducer import HEALTH
from ...projections.health.view import sessions_with_health, status
from ...projections.memory.view import list_snapshots
from ...projections.queries.audit import summarize_audit
from ...projections.queries.coverage import open_gaps
from ...projections.queries.overview import sparklines, token_totals
from ...projections.queries.replay import step_row
from ...projections.queries.whole_text import in_whole
from ...projections.search.query import search
from ...projections.sessions import list_projects, list_sessions
from ...projections.steps.call import Call
from ...projections.usage.prices import read_prices
from ...projections.usage.storage import KINDS
from ...projections.usage.view import usage_in_several_ways
from ...projections.vitals.view import project_vitals
from ..evidence.command import look_for_removed_hooks
from .charts import daily_bars
from .visit import PAGE_SIZE, Visit, paged

_RECENT_SESSIONS = 8
_RECENT_STEPS = 30
_MOST_VITALS = 500
_MOST_SNAPSHOTS = 20


def _session_rows(views: Views, selection: Selection, *, by_trouble: bool = False) -> list[Json]:
    rows = sessions_with_health(views, selection, by_trouble=by_trouble)
    ids = [row["session_id"] for row in rows]
    lines, tokens = sparklines(views, ids), token_totals(views, ids)
    return [{**row, "line": lines[row["session_id"]], "tokens": tokens.get(row["session_id"])} for row in rows]


def now_page(visit: Visit) -> Json:
    views, selection = visit.views, Selection(host=visit.query.get("host"))
    live = [_live_card(views, row) for row in live_sessions(views, now(), selection._replace(limit=PAGE_SIZE))]
    _look_for_answers(views.log, [card["session_id"] for card in live if card["waiting"]])
    look_for_removed_hooks(visit.site.db)
    shown = {card["session_id"] for card in live}
    recent = _session_rows(views, selection._replace(limit=_RECENT_SESSIONS + len(live)))
    recent = [row for row in recent if row["session_id"] not in shown][:_RECENT_SESSIONS]
    return {
        "live": live,
        "recent": recent,
        "gaps": open_gaps(views, selection) if live or recent else [],
        **visit.choices(),
    }


def _look_for_answers(log: LogReader, waiting: list[str]) -> None:
    """Reads the transcripts of waiting sessions, since no hook reports an approval or a dismissed question."""
    if isinstance(log, Log) and not log.read_only:
        hooks = (Match(session_id=session_id, format=HOOK, origin=log.origin) for session_id in waiting)
        latest = [event for match in hooks for event in log.matching(match, newest=1) if event.intact_data()]
        with suppress(sqlite3.OperationalError):  # the log is busy, and this can wait
            read_transcripts(log, transcripts_named_by(latest))


def _live_card(views: Views, row: Json) -> Json:
    (session,) = _session_rows(views, Selection(session_id=row["session_id"]))
    first = max(0, session["steps"] - _RECENT_STEPS)
    steps = list(enumerate(steps_from(views.connection, HEALTH, row["session_id"], first, _RECENT_STEPS), first))
    calls = [(index, step) for index, step in steps if isinstance(step, Call)]
    awaited = next(in_whole(views.log, filter(None, [awaited_call(views, row["session_id"])])), None)
    questions = tables(awaited.input.get("questions")) if awaited and row["question"] else []
    return {
        **session,
        **row,
        "health": status(views, row["session_id"]),
        "awaited": awaited and step_row(awaited, 0),
        "questions": [{"words": ask.get("question"), "options": tables(ask.get("options"))} for ask in questions],
        "calls": [step_row(call, index) for index, call in calls if call.outcome != "unknown"][-3:],
    }


def sessions_page(visit: Visit) -> Json:
    views, selection = visit.views, visit.page()
    if "q" in visit.query:
        by_time, only_typed = visit.query.get("sort") == "newest", visit.query.get("in") == "typed"
        rows = search(views, visit.query["q"], selection, newest_first=by_time, only_typed=only_typed)
    else:
        rows = _session_rows(views, selection, by_trouble=visit.query.get("sort") == "trouble")
    found = dict.fromkeys(row["session_id"] for row in rows if "q" in visit.query)
    sessions = {session_id: _session_rows(views, Selection(session_id=session_id))[0] for session_id in found}
    return {**paged(rows, selection), "sessions": sessions, **visit.choices()}


def project_page(visit: Visit) -> Json:
    views, selection, projects = visit.views, visit.selection(), list_projects(visit.views)
    latest = (row["project"] for row in list_sessions(views, Selection(limit=PAGE_SIZE)))
    project = selection.project or next(filter(None, (*latest, *projects)), None)
    if project is None:
        return {"projects": [], "project": None}
    visit.require_known(project)
    visit.query["project"] = project
    is_shortened = visit.keep_to_recent_sessions()
    selection = visit.selection()
    groups = summarize_audit(views, selection)
    return {
        **visit.choices(),
        "project": project,
        "is_shortened": is_shortened,
        "calls": sum(group["calls"] for group in groups),
        "denied": sum(group["calls"] for group in groups if group["outcome"] == "denied"),
        "sessions": list_sessions(views, selection),
        "vitals": project_vitals(views, project, selection=selection._replace(limit=_MOST_VITALS)),
        "snapshots": list_snapshots(views, selection._replace(limit=_MOST_SNAPSHOTS)),
        **_usage(views, selection),
    }


def _usage(views: Views, selection: Selection) -> Json:
    groupings = (("day", "model"), ("model",), ("day",))
    daily, by_model, by_day = usage_in_several_ways(views, selection, groupings, read_prices(find_home())[0])
    for row in (daily["totals"], *daily["rows"], *by_model["rows"]):
        row["tokens"] = sum(row[kind] for kind in KINDS) + row["unsplit"]
    models = sorted(by_model["rows"], key=lambda row: -row["tokens"])
    chart = daily_bars(daily["rows"], [row["model"] for row in models]) if models else None
    return {"usage": daily, "models": models, "days": by_day["rows"], "chart": chart}
