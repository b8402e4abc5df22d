"""Decides whether a session with no recorded end is still running, by its process id or by how long it is silent."""

import json
import os

from ...events.sources.reader import HOOK
from ...events.store.log_reader import LogReader, Match
from ...events.system.text import Json
from .reducer import SILENCE
from .states import ENDED, WAITING

_HOUR = 3_600_000_000
LONGEST_WAIT = 12 * _HOUR
"""A session that waits for a person counts as live for this long, if its process cannot be checked."""
LONGEST_SILENCE = 24 * _HOUR
"""After this even a running process proves nothing, since ids are reused."""


def is_live(log: LogReader, session_id: str, state: str, last_at: int, now: int) -> bool:
    if state == ENDED or now - last_at > LONGEST_SILENCE:
        return False
    pid = host_pid(log, session_id) if os.name == "posix" else None
    if pid is not None:
        return _is_running(pid)
    return now - last_at <= (LONGEST_WAIT if state in WAITING else SILENCE)


def newest_contexts(log: LogReader, session_id: str) -> list[Json]:
    """Returns the context, such as the process id, that the session's last two local hooks captured, newest first."""
    newest = log.matching(Match(session_id=session_id, format=HOOK, origin=log.origin), newest=2)
    return [json.loads(event.intact_data() or "{}").get("context", {}) for event in newest][::-1]


def host_pid(log: LogReader, session_id: str) -> int | None:
    """Returns the agent's process id on this machine. Two hooks must agree, or it may be only a hook's own wrapper."""
    pids = [context.get("host_pid") for context in newest_contexts(log, session_id)]
    agreed = len(pids) == 2 and pids[0] == pids[1] and isinstance(pids[0], int) and 1 < pids[0] < 1 << 31
    return pids[0] if agreed else None


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
