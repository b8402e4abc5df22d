"""Prints Claude Code's status line: state, health, alerts and context. Its usual path does not even import json."""

import os
import select
from types import ModuleType

from ...events.store.quick_reads import json_fields
from ...events.system.home import Home, find_home
from ...projections.health.bands import in_plain_words
from ..brain import brain_places
from . import plan_limits
from .status_cache import STATUS, recall
from .stored import may_be_degraded, session_from, stored_status

_MOST_INPUT = 1 << 20
_SILENCE_SECONDS = 0.2
_FIELDS = ("$.session_id", "$.workspace.project_dir", "$.cwd", "$.context_window.used_percentage")


def main(folder: str) -> None:
    """Runs the status line command that `init --statusline` installs."""
    _print_line(Home(folder))
    os._exit(0)  # tearing the interpreter down takes as long as the work


def run(arguments: list[str]) -> int | None:
    """Runs `hookledger statusline`, or returns None to leave any arguments to Typer."""
    if arguments:
        return None
    _print_line(find_home())
    return 0


def _print_line(home: Home) -> None:
    values = json_fields(_read_stdin().decode("utf-8-sig", "replace"), *_FIELDS, *plan_limits.FIELDS)
    *given, used = values[: len(_FIELDS)]
    session_id, start, cwd = (value if isinstance(value, str) and "\0" not in value else "" for value in given)
    line = status_line(home, session_id or session_from(os.environ), start or cwd or os.getcwd())
    if isinstance(used, int | float) and 0 <= used < 1000:
        line += f" | context {used:.0f}% full"
    if windows := plan_limits.windows_in(values[len(_FIELDS) :]):
        line += f" | {plan_limits.in_words(windows)}"
    try:
        os.write(1, f"{line}\n".encode("utf-8", "replace"))
        if windows and (news := plan_limits.news_among(home, windows)):
            _with_the_log().record_limits(home, news)
    except OSError:  # the host has cancelled this run, or the ledger cannot be written
        pass


def status_line(home: Home, session_id: str, folder: str) -> str:
    """Returns the line of the session, or without an id that of the folder's latest. It never raises."""
    line = None
    if session_id and not may_be_degraded(home):
        line = recall(home, STATUS, session_id, folder) or _stored_line(home, session_id, folder)
    if line is None:
        line = _with_the_log().live_status(home, session_id, folder)
    return "".join(mark if mark.isprintable() else "?" for mark in _with_plain_words(line))


def _with_the_log() -> ModuleType:
    """Loads what opens the log, which takes longer than all of the usual path."""
    from . import lines

    return lines


def _with_plain_words(line: str) -> str:
    """Adds words such as "going smoothly" after the brief, whose own form is fixed."""
    before, end, after = line.partition("]")
    ic = before.partition(" IC=")[2][:4]
    return f"{before}{end} {in_plain_words(float(ic))}{after}" if ic else line


def _read_stdin() -> bytes:
    data = b""
    try:
        if os.isatty(0):
            return data
        while len(data) < _MOST_INPUT and (os.name != "posix" or select.select([0], [], [], _SILENCE_SECONDS)[0]):
            if not (chunk := os.read(0, 1 << 16)):
                break
            data += chunk
    except OSError:
        pass
    return data


def _stored_line(home: Home, session_id: str, folder: str) -> str | None:
    """Returns the line from the stored views, or None if they are behind or a brain could have alerts."""
    brief, activity = ("", "") if any(map(os.path.isdir, brain_places(folder))) else stored_status(home, session_id)
    return f"{activity} | {brief}" if activity else None
