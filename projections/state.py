"""Gathers every view of one session as it stood at a position or a time, for the `state` command."""

from ..events.system.errors import LedgerError
from ..events.system.text import Json
from .engine.selection import Selection
from .engine.views import Views, views_at
from .queries.audit import list_audit
from .queries.replay import replay
from .registry import VIEWS
from .sessions import list_sessions
from .usage.view import usage


def session_state(views: Views, session_id: str, *, position: int | None = None, time: int | None = None) -> Json:
    selection = Selection(session_id=session_id)
    with views_at(views, session_id, position=position, time=time) as past:
        session = list_sessions(past, selection)
        if not session:
            raise LedgerError(f"Session {session_id} had not begun by then. `hookledger replay` shows its positions.")
        steps = replay(past, session_id)
        state = {
            "session_id": session_id,
            "position": max((step["position"] for step in steps), default=None) if position is None else position,
            "at": session[0]["last_at"],
            "session": session[0],
            "usage": usage(past, selection)["totals"],
        }
        for view in VIEWS:
            state |= view.describe_session(past, session_id)
        calls = [row for row in list_audit(past, selection) if row["account"] == session_id]
        return {**state, "steps": steps, "audit": calls}
