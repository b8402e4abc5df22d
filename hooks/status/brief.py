"""Runs `consciousness brief`, which prints a session's health in one line. It imports little, to start fast."""

import os
import sys

from ...events.system.home import Home, find_home
from .status_cache import BRIEF, recall
from .stored import may_be_degraded, plain_project, session_from, stored_status


def run(arguments: list[str]) -> int | None:
    """Prints the brief and returns the exit code, or returns None to leave other arguments to Typer."""
    if len(arguments) == 1 and arguments[0].startswith(("--session=", "--session-id=")):
        arguments = arguments[0].split("=", 1)
    if arguments and (len(arguments) != 2 or arguments[0] not in ("--session", "--session-id")):
        return None
    session_id = arguments[1] if arguments else session_from(os.environ)
    sys.stdout.write(f"{brief_line(find_home(), session_id, must_exist=bool(arguments))}\n")
    return 0


def brief_line(home: Home, name: str, *, must_exist: bool = False) -> str:
    """Returns the brief of that session, or of this project's latest, or else a degraded one. It never raises."""
    if not may_be_degraded(home):
        project = "" if name else plain_project()
        if line := recall(home, BRIEF, name, project) or stored_status(home, name)[0]:
            return line
    from .lines import live_brief

    return live_brief(home, name, must_exist=must_exist)
