"""Gathers the data of a session's replay: a window of steps at a time for the dashboard, or all of them for export."""

import base64
import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from ...events.own import DreamTriggered
from ...events.sources.fields import text
from ...events.system.clock import to_iso
from ...events.system.errors import UsageError
from ...events.system.text import Json
from ...projections.engine.reducer import advance
from ...projections.engine.refold import state_after, steps_from
from ...projections.engine.selection import Selection
from ...projections.engine.stored_steps import session_steps
from ...projections.engine.views import Views
from ...projections.health.measures import status_of
from ...projections.health.reducer import HEALTH
from ...projections.health.state import Health
from ...projections.health.view import findings
from ...projections.insights.post_mortem import post_mortem
from ...projections.landmarks import injections_until, landmark_of, next_landmark, subagent_types
from ...projections.memory.reducer import IDENTITY
from ...projections.memory.snapshot import snapshot_of
from ...projections.memory.state import Memory
from ...projections.queries import overview
from ...projections.queries.replay import cautions, is_shown, step_rows
from ...projections.search.steps import matching_steps
from ...projections.sessions import list_projects, list_sessions, recorded_among
from ...projections.steps.call import Call
from ...projections.steps.damage import PARTLY_DAMAGED
from ...projections.steps.step import Note, Step, Subagent
from ...projections.vitals.view import vitals_at
from ..options import current_prices
from .charts import stack_lanes
from .rendering import ENVIRONMENT, STATIC
from .visit import NotFound, Visit

WINDOW = 60
MOST_STEPS = 500
_CURVE_POINTS, _MARKS, _LANES, _INJECTIONS = 400, 80, 60, 3
_SOUGHT = {"trouble": ["failure", "denial"], "prompt": ["prompt"]}

Flags = dict[int, list[Json]]


def _flags(views: Views, session_id: str) -> Flags:
    """Returns what went wrong in the session, by the index of the step at which it happened."""
    faults: Flags = {}
    for finding in findings(views, session_id):
        faults.setdefault(finding["position"], []).append(finding)
    flags: Flags = {}
    for position, index in overview.indexes_at(views, session_id, list(faults)[:MOST_STEPS]).items():
        flags.setdefault(index, []).extend(faults[position])
    return flags


def _with_times(views: Views, session_id: str, found: Sequence[Json]) -> list[Json]:
    """Gives each finding `times`, which maps each position that it cites to the time of that step."""
    indexes = overview.indexes_at(views, session_id, {position for row in found for position in row["positions"]})
    steps = {position: steps_from(views.connection, HEALTH, session_id, at, 1)[0] for position, at in indexes.items()}
    return [row | {"times": {position: to_iso(steps[position].at) for position in row["positions"]}} for row in found]


def _why(views: Views, session_id: str) -> Json:
    told = post_mortem(views, session_id, current_prices())
    return told | {"findings": _with_times(views, session_id, told["findings"])}


def _outline(views: Views, session: Json, flags: Flags) -> Json:
    """Returns what the page shows of the whole session: its heading, health curve, landmarks and subagents."""
    session_id, steps, parent = session["session_id"], session["steps"], session["parent_session_id"]
    flagged = [{"kind": "finding", "step_index": index, "count": len(flags[index])} for index in list(flags)[:_MARKS]]
    return {
        "session": session,
        "cautions": cautions(views, session_id),
        "parent": parent and {"session_id": parent, "is_recorded": bool(recorded_among(views, [parent]))},
        "tokens": overview.token_totals(views, [session_id]).get(session_id),
        "curve": overview.health_curve(views, session_id, steps, _CURVE_POINTS),
        "marks": [*overview.thinned_landmarks(views, session_id, steps, _MARKS), *flagged],
        "projects": list_projects(views),
        "lanes": stack_lanes(overview.subagent_spans(views, session_id, _LANES)),
    }


def _rows(views: Views, session_id: str, steps: Sequence[Step], first: int, flags: Flags) -> list[Json]:
    types = subagent_types(views, Selection(session_id=session_id))
    rows: list[Json] = []
    for step, row in step_rows(views, steps, first, whole=True):
        if is_shown(step) or landmark_of(step):
            event = step.event if isinstance(step, Note) else None
            row["topic"] = text(event.phase if isinstance(event, DreamTriggered) else getattr(event, "topic", ""))
            row["mark"], row["agent_type"] = landmark_of(step), types.get((session_id, step.agent_id))
            row["root"] = step.folders.worktree or step.project
            row["damage"] = PARTLY_DAMAGED if step.damaged else None
            row["findings"] = _with_times(views, session_id, flags.get(row["step_index"], []))
            recorded = recorded_among(views, [link["session_id"] for link in row["links"]])
            row["links"] = [link | {"is_recorded": link["session_id"] in recorded} for link in row["links"]]
            row["parallel"] = bool(row.get("batch") and rows and rows[-1].get("batch") == row["batch"])
            if row["parallel"]:
                rows[-1]["parallel"] = True
            rows.append(row)
    return rows


def _panel(views: Views, session: Json, step: Step, health: Health, memory: Memory, injected: list[Json]) -> Json:
    """Returns the side panel at a step. Times are left out, so that a part stays equal until its content changes."""
    vitals = vitals_at(views, session["project"] or "", step.ended_at or step.at)
    return {
        "health": {**status_of(health, step.agent_id), "of_subagent": bool(step.agent_id)},
        "identity": {**snapshot_of(memory), "position": None, "last_at": None},
        "vitals": vitals and {**vitals, "at": None},
        "injected": injected,
    }


def _panels(views: Views, session: Json, steps: Sequence[Step]) -> Iterator[tuple[int, Json]]:
    health, memory = HEALTH.start(), IDENTITY.start()
    injected: list[Json] = []
    for index, step in enumerate(steps):
        # As in the views, a step on which a reducer fails is passed over.
        advance(HEALTH, health, step)
        advance(IDENTITY, memory, step)
        if landmark_of(step) == "injection":
            injected = injections_until(views, session["session_id"], index, _INJECTIONS)
        yield index, _panel(views, session, step, health, memory, injected)


def _linker(visit: Visit, session: Json) -> Callable[..., str]:
    return partial(visit.site.link, "/replay", session=session["session_id"])


def _chosen_index(visit: Visit, session: Json) -> int:
    position, index = visit.number("at"), visit.number("step")
    if position is not None:
        index = overview.index_at_position(visit.views, session["session_id"], position, index)
    return min(index or 0, int(session["steps"]) - 1)


def _window(visit: Visit, session: Json, first: int, count: int, flags: Flags) -> Json:
    steps = steps_from(visit.views.connection, HEALTH, session["session_id"], first, count)
    rows = _rows(visit.views, session["session_id"], steps, first, flags)
    place = {"session_id": session["session_id"], "first": first, "end": first + len(steps)}
    return {"rows": rows, "link": _linker(visit, session), **place}


def _state(visit: Visit, session: Json, index: int) -> Json:
    connection, session_id = visit.views.connection, session["session_id"]
    (step,) = steps_from(connection, HEALTH, session_id, index, 1)
    health = state_after(connection, HEALTH, session_id, index)
    memory = state_after(connection, IDENTITY, session_id, index)
    panel = _panel(
        visit.views, session, step, health, memory, injections_until(visit.views, session_id, index, _INJECTIONS)
    )
    return {"index": index, "panel": panel, "link": _linker(visit, session)}


def opening(visit: Visit) -> Json:
    """Returns the whole replay page, with a window of steps around the chosen one."""
    session = visit.session()
    index = _chosen_index(visit, session)
    first = max(0, min(index - WINDOW // 2, session["steps"] - WINDOW))
    flags = _flags(visit.views, session["session_id"])
    parts = _outline(visit.views, session, flags) | _window(visit, session, first, WINDOW, flags)
    return {**parts, **_state(visit, session, index), "export": None, "matches": ""}


def window(visit: Visit) -> Json:
    count = min(visit.number("count") or WINDOW, MOST_STEPS)
    session = visit.session()
    first = min(visit.number("first") or 0, session["steps"])
    return _window(visit, session, first, count, _flags(visit.views, session["session_id"]))


def state(visit: Visit) -> Json:
    """Returns the side panel at a step. With `next` or `previous`, it moves to the nearest trouble, prompt or match."""
    session = visit.session()
    index = _chosen_index(visit, session)
    sought, matches = visit.query.get("next") or visit.query.get("previous"), ""
    if sought == "match":
        index, matches = _nearest_match(visit, session["session_id"], index)
    elif sought:
        if sought not in _SOUGHT:
            raise UsageError(f"`next` and `previous` take trouble, prompt or match, not {sought!r}.")
        found = next_landmark(visit.views, session["session_id"], _SOUGHT[sought], index, forward="next" in visit.query)
        index = index if found is None else found
    return _state(visit, session, index) | {"matches": matches}


def _nearest_match(visit: Visit, session_id: str, index: int) -> tuple[int, str]:
    """Returns the nearest step that matches the search, and words such as `2 of 5`. It wraps around at the ends."""
    hits = matching_steps(visit.views, visit.query.get("q", ""), Selection(session_id=session_id))
    if not (found := sorted({hit["step_index"] for _, hit in hits})):
        return index, "No match"
    place = (bisect_right(found, index) if "next" in visit.query else bisect_left(found, index) - 1) % len(found)
    return found[place], f"{place + 1} of {len(found)}"


def why(visit: Visit) -> Json:
    """Returns the session's post-mortem. The page fetches it separately, because it reads every step."""
    session = visit.session()
    return {"why": _why(visit.views, session["session_id"]), "link": _linker(visit, session)}


def subagent(visit: Visit) -> Json:
    views, session, page = visit.views, visit.session(), visit.page()
    steps = list(enumerate(session_steps(views.connection, session["session_id"])))
    if not (own := [(index, step) for index, step in steps if step.agent_id == visit.query.get("agent")]):
        raise NotFound("That session has no such subagent.")
    callers = {step.parent_key or f"call:{step.tool_use_id}" for _, step in own if isinstance(step, Subagent)}
    calls = [(index, step) for index, step in steps if step.key in callers]
    flags = _flags(views, session["session_id"])

    def rows(chosen: Sequence[tuple[int, Step]]) -> list[Json]:
        return [row for index, step in chosen for row in _rows(views, session["session_id"], [step], index, flags)]

    more, caller = page.offset + MOST_STEPS, next(iter(rows(calls)), None)
    report = next((step.report for _, step in own if isinstance(step, Subagent)), "")
    # The result of a call that starts a subagent in the background is only a receipt.
    has_returned = any(
        isinstance(call, Call) and call.outcome == "ok" and not call.result.is_receipt for _, call in calls
    )
    briefings = (step.text for _, step in own if step.kind == "briefing")
    task = (caller and text(caller["input"].get("prompt"))) or next(briefings, "")
    return {
        "session": session,
        "session_id": session["session_id"],
        "caller": caller,
        "report": report or (has_returned and caller and caller["output"]),
        "task": task,
        "rows": [row for row in rows(own[page.offset : more]) if (row["kind"], row["text"]) != ("briefing", task)],
        "older": more if len(own) > more else None,
        "link": _linker(visit, session),
    }


def standalone(views: Views, session_id: str) -> Iterator[str]:
    """Yields the replay as one HTML file that loads nothing. Steps that share a part of the panel share its markup."""

    def link(**place: object) -> str:
        return f"#{urlencode(place)}"

    session = list_sessions(views, Selection(session_id=session_id))[0]
    steps = list(session_steps(views.connection, session_id))
    flags = _flags(views, session_id)
    rows = {row["step_index"]: row for row in _rows(views, session_id, steps, 0, flags)}
    macros: Any = ENVIRONMENT.get_template("panel.html").module
    parts: dict[Markup, int] = {}
    latest: dict[str, tuple[object, int]] = {}
    for index, panel in _panels(views, session, steps):
        for name, part in panel.items():
            if name not in latest or latest[name][0] != part:
                latest[name] = part, parts.setdefault(getattr(macros, name)(part, link), len(parts))
        if index in rows:
            rows[index]["parts"] = [number for _, number in latest.values()]
    export = {"parts": parts, "style": _inlined("base.css", "replay.css"), "script": _inlined("keys.js", "replay.js")}
    contents = {"rows": rows.values(), "first": 0, "end": len(steps), "index": 0, "link": link, "export": export}
    contents["why"] = _why(views, session_id)
    return ENVIRONMENT.get_template("replay.html").generate(_outline(views, session, flags) | contents)


def _inlined(*names: str) -> Json:
    """Returns our static files as one text, with the hash by which the security policy admits nothing else."""
    source = "".join((STATIC / name).read_text(encoding="utf-8") for name in names)
    return {"source": Markup(source), "hash": base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}
