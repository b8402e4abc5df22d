"""Records what `prune` keeps of a session: who decided each call, and the token counts, but none of its text."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from ...events.own import PrunedSummary
from ...events.store.log import Log
from ...events.store.own_events import record
from ...events.system.keys import content_key
from ...events.system.text import Json
from ..engine.stored_steps import session_steps
from ..engine.views import Views
from ..sessions import SESSIONS
from ..steps.call import Call
from ..steps.pruned import kept_of
from ..steps.step import Prompt
from ..usage.tables import HOST_COSTS, MESSAGES


def record_summaries(log: Log, views: Views, session_ids: Collection[str]) -> None:
    """Records one summary for each speaker's account of these sessions."""
    for session in views.connection.execute(SESSIONS.select().order_by(SESSIONS.c.session_id)).all():
        if (session.recorded_as or session.session_id) in session_ids:
            _record_summary(log, views, session)


def _record_summary(log: Log, views: Views, session: sa.Row[Any]) -> None:
    run, session_id = views.connection.execute, session.session_id
    steps = (step for step in session_steps(views.connection, session_id) if step.kind in ("prompt", "tool_call"))
    summary = PrunedSummary(
        **{name: getattr(session, name) for name in ("session_id", "host", "project")},
        steps=[kept_of(step) for step in steps if isinstance(step, Prompt | Call)],
        messages=[_without_session(row._asdict()) for row in run(MESSAGES.select().filter_by(session_id=session_id))],
        costs=[_without_session(row._asdict()) for row in run(HOST_COSTS.select().filter_by(session_id=session_id))],
    )
    record(
        log,
        summary,
        content_key("residue", summary.payload()),
        **({"remote": session.remote} if session.remote else {}),
    )


def _without_session(row: Json) -> Json:
    return {name: value for name, value in row.items() if name != "session_id"}
