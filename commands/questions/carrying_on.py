"""Defines `resume` and `handoff`, with which a session's work goes on in its own host or in another agent."""

import shlex

from ...events.system.errors import LedgerError
from ...hooks.hosts import HOSTS
from ...projections.engine.selection import EVERYTHING, Selection
from ...projections.engine.stored_steps import session_steps
from ...projections.engine.views import Views
from ...projections.recall.handoff import handoff_text
from ...projections.sessions import find_session, list_sessions
from ..options import current_views, select_project
from ..output import print_result
from ..parameters import AsJson, Db, Project, SessionName


def resume(session: SessionName = "last", project: Project = None, as_json: AsJson = False) -> None:
    """Print the command with which a session's own host resumes it."""
    with current_views() as views:
        session_id = _chosen(views, session, project)
        (row,) = list_sessions(views, Selection(session_id=session_id))
        # A host looks for a session under the folder in which it was started.
        own = (step for step in session_steps(views.connection, session_id) if not step.agent_id and step.cwd)
        folder = next((step.folders.start or step.cwd for step in own), None)
    host, name = next((host for host in HOSTS if host.name == row["host"]), None), row["recorded_as"] or session_id
    instead = "`hookledger handoff` gives a text for another agent."
    if row["imported"]:
        raise LedgerError(f"That session came in another ledger's export, so its host's files are not here. {instead}")
    if not host or not host.resumes_with:
        raise LedgerError(
            f"No command is known that resumes a session of {host.title if host else 'that host'}. {instead}"
        )
    if name.startswith("-") or not f"{name}{folder or ''}".isprintable():
        raise LedgerError(f"That session's id or folder cannot safely be put in a command. {instead}")
    arguments = [*host.resumes_with, name]
    command = f"cd {shlex.quote(folder)} && {shlex.join(arguments)}" if folder else shlex.join(arguments)
    told = {"session_id": session_id, "host": host.name, "folder": folder, "arguments": arguments, "command": command}
    print_result(told, command, as_json=as_json)


def handoff(session: SessionName = "last", project: Project = None, db: Db = None, as_json: AsJson = False) -> None:
    """Print a text that tells another agent where a session's work stands."""
    with current_views(db) as views:
        session_id = _chosen(views, session, project)
        text = handoff_text(views, session_id)
    print_result({"session_id": session_id, "text": text}, text, as_json=as_json)


def _chosen(views: Views, session: str, project: str | None) -> str:
    return find_session(views, session, select_project(views, project) if project else EVERYTHING)
