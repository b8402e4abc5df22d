"""Reads a session's one-line health report (the "brief") from the views, with fallbacks for when that fails."""

import os
from collections.abc import Mapping

from ...events.store.quick_reads import Error, can_be_read, first_row, is_level
from ...events.system import layout
from ...events.system.home import Home
from ...projections import fast_reads

UNAVAILABLE = "[CONSCIOUSNESS: UNAVAILABLE]"
DEGRADED = "[CONSCIOUSNESS: DEGRADED]"
CIRCUIT_OPEN = "[CONSCIOUSNESS: CIRCUIT_OPEN]"


def stored_status(home: Home, session_id: str, *, must_be_level: bool = True) -> tuple[str, str]:
    """Returns the brief and activity of the session, or of this project's latest. They are empty if unknown."""
    project = None if session_id else plain_project()
    sql = fast_reads.STATUS_OF_SESSION if session_id else fast_reads.STATUS_OF_PROJECT
    try:
        for brief, activity, position, link in first_row(home.views, sql, [session_id or project]):
            if not must_be_level or is_level(home, position, link, session_id, project):
                return str(brief), str(activity or "")
    except (Error, OSError, UnicodeError):
        pass
    return "", ""


def degraded_brief(home: Home, session_id: str, breaker_open: bool) -> str:
    if breaker_open:
        return CIRCUIT_OPEN
    if os.path.isfile(home.log) and (line := stored_status(home, session_id, must_be_level=False)[0]):
        return f"{line} [stale]"
    return DEGRADED if can_be_read(home) else UNAVAILABLE


def may_be_degraded(home: Home) -> bool:
    """True if a breaker's marker exists. It may have expired, which only the slower path checks."""
    return any(os.path.exists(home.path(layout.BREAKERS, part)) for part in ("log", "consciousness"))


def session_from(environment: Mapping[str, str]) -> str:
    return environment.get("CONTEXT_GRAPH_SESSION_ID") or environment.get("CLAUDE_CODE_SESSION_ID") or ""


def plain_project() -> str:
    """Returns the working folder's project, or an empty string if that takes reading git's files, as in a worktree."""
    try:
        folder = start = os.getcwd()
    except OSError:
        return ""
    while not os.path.lexists(marker := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return start
    return folder if os.path.isdir(marker) else ""
