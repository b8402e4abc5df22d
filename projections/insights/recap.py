"""Sums up a period by project: what was asked, shipped and left failing, and the time and money that it took."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..checkouts import Checkout
from ..engine.selection import Selection, checkout_columns
from ..engine.stored_steps import session_steps
from ..engine.views import Views
from ..health.signatures import error_of, one_line
from ..health.suite_record import outdates
from ..memory.prompts import plan_in
from ..repositories import Repositories
from ..sessions import SESSIONS, narrow_sessions
from ..steps.authorship import own_words, slash_command
from ..steps.call import Call
from ..steps.check_runs import runs_in
from ..steps.requests import is_goal
from ..steps.shipping import shipped_by
from ..steps.step import Note, Prompt, Step
from ..usage.prices import Price
from ..usage.view import COST_KEYS, NO_COST, usage
from .time_spent import time_spent


def recap(views: Views, selection: Selection, prices: dict[str, Price]) -> list[Json]:
    """Returns a row for each project with work in the period, the one with the most active time first."""
    repositories, since, until = Repositories(views), selection.since or 0, selection.until or 1 << 62
    query = narrow_sessions(sa.select(SESSIONS.c.session_id, *checkout_columns(SESSIONS)), selection)
    work: dict[str | None, list[list[Step]]] = defaultdict(list)
    for session_id, *place in views.connection.execute(
        query.order_by(SESSIONS.c.started_at, SESSIONS.c.session_id)
    ).all():
        steps = [step for step in session_steps(views.connection, session_id) if since <= step.at < until]
        if any(step.kind in ("prompt", "tool_call") and not isinstance(step, Note) for step in steps):
            work[place[0] and repositories.label_of(Checkout(*place))].append(steps)
    costs = {row["project"]: row for row in usage(views, selection._replace(limit=0), ("project",), prices)["rows"]}
    rows = [
        {"project": project, **_told(sessions), **{name: costs.get(project, NO_COST)[name] for name in COST_KEYS}}
        for project, sessions in work.items()
    ]
    return sorted(rows, key=lambda row: -row["active_ms"])


def _told(sessions: Sequence[Sequence[Step]]) -> Json:
    steps = sorted((step for steps in sessions for step in steps), key=lambda step: step.at)
    calls, times = [step for step in steps if isinstance(step, Call)], list(map(time_spent, sessions))
    return {
        "sessions": len(sessions),
        "prompts": sum(step.kind == "prompt" for step in steps),
        "asked": [_place(step) | {"text": words} for step in steps if (words := _request_in(step))],
        "shipped": [_place(call) | shipped._asdict() for call in calls for shipped in shipped_by(call)],
        "left_failing": list(_left_failing(calls)),
        "active_ms": sum(spent[f"{use}_ms"] for spent in times for use in ("model", "tools", "subagents")),
        "waiting_ms": sum(spent["approvals_ms"] for spent in times),
        "between_turns_ms": sum(spent["between_turns_ms"] for spent in times),
        "active_includes_waits": any(spent["tools_include_waits"] for spent in times),
    }


def _place(step: Step) -> Json:
    return {"session_id": step.session_id, "position": step.position, "at": to_iso(step.at)}


def _request_in(step: Step) -> str:
    """Returns what a prompt asks for, or "" if it only lets work go on, as "yes" and "commit" do."""
    if not isinstance(step, Prompt) or step.kind != "prompt" or step.taken_back_at:
        return ""
    words, command = own_words(step.text), slash_command(step.text)
    if (title := plan_in(words)) is not None:
        return title
    return one_line(f"{command} {words}", 300) if command or is_goal(words) else ""


def _left_failing(calls: Sequence[Call]) -> Iterator[Json]:
    """Yields the checks whose last run on their branch failed, in whichever session that was."""
    failing: dict[tuple[str, ...], tuple[Call, str]] = {}
    for call in calls:
        for run in runs_in(call):
            if run.result == "failed":
                failing[call.branch, *run.family] = call, run.command
            elif run.result != "unfinished":
                for key, (failed, _) in list(failing.items()):
                    if key[0] == call.branch and outdates(run.family, run.narrowed, key[1:], error_of(failed)):
                        del failing[key]
    for call, command in failing.values():
        # A commit after the failure often ran the checks in a hook of git's, where we cannot see their result.
        committed_since = any(
            shipped_by(later) for later in calls if later.at > call.at and later.branch == call.branch
        )
        told = {"command": one_line(command, 120), "error": error_of(call) or None, "branch": call.branch or None}
        yield _place(call) | told | {"shipped_since": committed_since}
