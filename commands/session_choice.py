"""Opens the session that `--session` or the environment names, or else this project's latest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from ..events.system.errors import LedgerError, UsageError
from ..hooks.advisers.health.actions import Session, live_views
from ..hooks.status.stored import session_from
from ..projections.engine.selection import Selection
from ..projections.engine.views import Views
from ..projections.local_views import open_views
from ..projections.sessions import SESSIONS, find_session, last_session
from .options import current_log, this_project
from .output import progress_bar

SessionId = Annotated[
    str | None,
    typer.Option(
        "--session",
        "--session-id",
        help="An id, a unique prefix, or `last`. By default $CONTEXT_GRAPH_SESSION_ID, then $CLAUDE_CODE_SESSION_ID, "
        "then this project's latest session.",
    ),
]


@contextmanager
def chosen_session(
    name: str | None, *, may_be_new: bool = False, required: bool = False
) -> Iterator[tuple[Session, Views]]:
    """Yields the session, whose id is empty if the project has none. With `may_be_new`, an unknown name is a new id."""
    project = this_project()
    with (
        current_log() as log,
        progress_bar("Catching up") as progress,
        open_views(log, progress) as views,
        live_views(log) as live,
    ):
        session_id = _choose(views, name, project, may_be_new)
        if required and not session_id:
            raise LedgerError(f"No session is recorded for {project}. Name one with --session.")
        yield Session(live, session_id, project), views


def _choose(views: Views, name: str | None, project: str, may_be_new: bool) -> str:
    given = name or session_from(os.environ)
    if len(given) > 256 or not given.isprintable():
        raise UsageError("A session id has at most 256 characters, all printable.")
    if not name or name == "last":
        return given if given not in ("", "last") else last_session(views, Selection(project))
    alike = SESSIONS.select().where(SESSIONS.c.session_id.startswith(name, autoescape=True)).limit(1)
    return name if may_be_new and views.connection.execute(alike).first() is None else find_session(views, name)
