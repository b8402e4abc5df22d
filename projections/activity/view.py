"""The activity view and its queries: what every agent is doing now, and where a session's time went."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from ...events.sources import reader_of
from ...events.system.clock import to_iso
from ...events.system.text import Json, clipped
from ..engine.definition import JsonText, StepProjection, session_table, step_table
from ..engine.numbering import numbered
from ..engine.reducer import Row
from ..engine.selection import EVERYTHING, Query, Selection, page_of
from ..engine.stored_steps import session_steps, stored_step
from ..engine.views import Views
from ..sessions import SESSIONS, TITLE, narrow_sessions
from ..steps.call import Call
from . import reducer as activity_reducer
from .liveness import LONGEST_SILENCE, is_live
from .reducer import REDUCER, SILENCE, Activity, Transition, approval_wait, present
from .states import AWAITING_INPUT, ENDED, IDLE, WAITING, state_of_tool

ACTIVITY = session_table(
    "activity",
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("since", sa.BigInteger, nullable=False),
    sa.Column("last_at", sa.BigInteger, nullable=False),
    # The step that the state comes from, if any.
    sa.Column("key", sa.Text),
    sa.Column("agents", JsonText, nullable=False),
    sa.Column("tail", JsonText, nullable=False),
    sa.Index("activity_by_time", "last_at"),
)
TRANSITIONS = step_table(
    activity_reducer.TRANSITIONS,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("agent_id", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    narrow=True,
)
numbered(TRANSITIONS)


def _summarize(state: Activity) -> Iterator[Row]:
    if row := present(state):
        yield ACTIVITY.name, row


PROJECTION = StepProjection(REDUCER, (ACTIVITY, TRANSITIONS), _summarize)


def _select(selection: Selection) -> Query:
    place = (SESSIONS.c.host, SESSIONS.c.project, SESSIONS.c.branch, TITLE)
    query = sa.select(ACTIVITY, *place).join(SESSIONS, SESSIONS.c.session_id == ACTIVITY.c.session_id)
    return narrow_sessions(query, selection)


def live_sessions(views: Views, now: int, selection: Selection = EVERYTHING) -> list[Json]:
    """Returns the live sessions: those waiting for a person (longest first), then those at work, then the idle."""
    query = _select(selection).where(ACTIVITY.c.last_at >= now - LONGEST_SILENCE, ACTIVITY.c.state != ENDED)
    rows = [row for row in views.connection.execute(query).mappings() if _is_live(views, row, now)]
    rows.sort(key=lambda row: (*_rank(row), row["session_id"]))
    return [_session_row(views, row, now) for row in page_of(rows, selection)]


def _is_live(views: Views, row: sa.RowMapping, now: int) -> bool:
    return is_live(views.log, row["session_id"], row["state"], row["last_at"], now)


def _rank(row: sa.RowMapping) -> tuple[int, int]:
    return (0, row["since"]) if row["state"] in WAITING else (2 if row["state"] == IDLE else 1, -row["last_at"])


def _session_row(views: Views, row: sa.RowMapping, now: int) -> Json:
    step = stored_step(views.connection, row["session_id"], row["key"]) if row["key"] else None
    tool, about = (step.tool, step.subject) if isinstance(step, Call) else ("", step.text if step else "")
    subject = clipped(about, 1000) or None
    return {
        **{name: row[name] for name in ("session_id", "host", "project", "branch", "title", "state")},
        "since": to_iso(row["since"]),
        "last_at": to_iso(row["last_at"]),
        "waiting": row["state"] in WAITING,
        "question": subject if row["state"] == AWAITING_INPUT else None,
        "tool": tool or None,
        "subject": subject,
        "subagents": [
            {
                "agent_id": agent["id"],
                "type": agent["type"] or None,
                "state": agent["state"],
                "since": to_iso(agent["since"]),
            }
            for agent in row["agents"]
            if agent["id"] and (agent["tool"] or now - agent["seen"] <= SILENCE)
        ],
    }


def awaited_call(views: Views, session_id: str) -> Call | None:
    """Returns the call for which the session waits on a person, however many steps have come since."""
    query = sa.select(ACTIVITY.c.key).where(ACTIVITY.c.session_id == session_id, ACTIVITY.c.state.in_(WAITING))
    key = views.connection.scalar(query)
    step = stored_step(views.connection, session_id, key) if key else None
    return step if isinstance(step, Call) else None


def describe_session(views: Views, session_id: str) -> Json:
    """Describes the activity as the session's events left it, whatever the time is now."""
    row = views.connection.execute(_select(Selection(session_id=session_id))).mappings().first()
    if row is None:
        return {"activity": None}
    known_elsewhere = ("session_id", "host", "project", "branch", "title", "last_at")
    shown = _session_row(views, row, row["last_at"])
    return {"activity": {name: value for name, value in shown.items() if name not in known_elsewhere}}


def transitions(views: Views, session_id: str, after: int = 0) -> list[Transition]:
    """Returns the transitions in order of time. With `after`, only those that events past that position told of."""
    columns = TRANSITIONS.c
    query = sa.select(columns.agent_id, columns.state, columns.at, columns.position)
    query = query.where(columns.session_id == session_id, columns.position > after)
    found = [Transition(*row) for row in views.connection.execute(query.order_by("step_index", "number"))]
    tail = views.connection.scalar(sa.select(ACTIVITY.c.tail).where(ACTIVITY.c.session_id == session_id)) or []
    found += [Transition(**change) for change in tail if change["position"] > after]
    return sorted(found, key=lambda change: change.at)


def session_activity(views: Views, session_id: str, now: int) -> Json | None:
    """Returns the present state, the time in each state and each tool's timings, or None for an empty session."""
    row = views.connection.execute(_select(Selection(session_id=session_id))).mappings().first()
    if row is None:
        return None
    live = _is_live(views, row, now)
    report = {**_session_row(views, row, now), "live": live, "ended_silently": not live and row["state"] != ENDED}
    if report["ended_silently"]:
        report |= {"state": ENDED, "since": report["last_at"], "waiting": False, "subagents": []}
        report |= dict.fromkeys(("question", "tool", "subject"))
    changes = _timed(transitions(views, session_id), max(now, row["last_at"]) if live else row["last_at"])
    return report | {
        "states": _time_in_states([change for change in changes if change["agent_id"] is None]),
        "subagent_states": _time_in_states([change for change in changes if change["agent_id"]]),
        "tools": _tool_timings(views, session_id),
        "transitions": changes,
    }


def _timed(changes: Sequence[Transition], until: int) -> list[Json]:
    following: dict[str, int] = {}
    timed = []
    for agent_id, state, at, position in reversed(changes):
        duration_ms = None if state == ENDED else (following.get(agent_id, until) - at) / 1000
        following[agent_id] = at
        row = {"agent_id": agent_id or None, "state": state, "at": to_iso(at), "position": position}
        timed.append(row | {"duration_ms": duration_ms})
    return timed[::-1]


def _time_in_states(changes: Sequence[Json]) -> list[Json]:
    spent: dict[str, list[float]] = defaultdict(list)
    for change in changes:
        if change["duration_ms"] is not None:
            spent[change["state"]].append(change["duration_ms"])
    rows: list[Json] = [
        {"state": state, "count": len(times), "total_ms": round(sum(times), 3)} for state, times in spent.items()
    ]
    return sorted(rows, key=lambda row: -row["total_ms"])


def _tool_timings(views: Views, session_id: str) -> list[Json]:
    calls: Counter[str] = Counter()
    ran: dict[str, list[float]] = defaultdict(list)
    waited: dict[str, list[float]] = defaultdict(list)
    for step in session_steps(views.connection, session_id):
        if not isinstance(step, Call):
            continue
        calls[step.tool] += 1
        if step.outcome in ("ok", "failed") and step.flag != "cancelled" and step.duration_ms is not None:
            ran[step.tool].append(step.duration_ms)
        asked, answered = approval_wait(step) or (0, None)
        if step.traits.asks_the_user:
            asked, answered = step.sort_at, step.ended_at
        if answered is not None:
            waited[step.tool].append(max(0, answered - asked) / 1000)
    return [
        {
            "tool": tool,
            "state": state_of_tool(tool),
            "calls": count,
            **_timing_statistics("", ran[tool]),
            "waits": len(waited[tool]),
            **_timing_statistics("wait_", waited[tool]),
        }
        for tool, count in calls.most_common()
    ]


def _timing_statistics(prefix: str, times: list[float]) -> Json:
    """Returns the median, the 95th percentile and the total. Nearest rank makes each percentile a measured time."""
    times = sorted(times)
    ranks = {f"{prefix}p{p}_ms": times[math.ceil(len(times) * p / 100) - 1] if times else None for p in (50, 95)}
    return {**ranks, f"{prefix}total_ms": round(sum(times), 3)}


def phi_timestamps(changes: Sequence[Json], host: str) -> Iterator[str]:
    """Yields a `TIME::agent::state::TICK-n` line for each transition. The tick is the log position, made to rise."""
    tick = 0
    for change in changes:
        tick = max(tick + 1, change["position"])
        agent = reader_of(host).product or host or "agent"
        if change["agent_id"]:
            agent += "/" + "".join(mark if mark.isalnum() or mark in "-_." else "_" for mark in change["agent_id"])
        yield f"{change['at'][:-1]}000Z::{agent}::{change['state']}::TICK-{tick:010d}"
