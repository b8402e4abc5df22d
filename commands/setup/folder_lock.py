"""Takes the lock that a host takes before it rewrites a file: an empty folder named `FILE.lock`, beside the file."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...events.system.errors import LedgerError
from ...hooks.processes import wait_until

STALE_SECONDS = 10
"""Claude Code 2.1.358 takes over a lock whose folder was last touched this long ago, and so do we."""
PATIENCE_SECONDS = 15.0


@contextmanager
def folder_lock(path: str) -> Iterator[None]:
    """Holds `PATH.lock`, even if the path is a link. Be brief, since the host waits only a second or two."""
    lock = f"{path}.lock"
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if not wait_until(lambda: _take(lock), PATIENCE_SECONDS):
        raise LedgerError(f"Another program holds {lock}. Nothing was written; close that program and try again.")
    taken_at = os.stat(lock).st_mtime_ns
    try:
        yield
    finally:
        with suppress(OSError):
            if os.stat(lock).st_mtime_ns == taken_at:  # otherwise it went stale, and is someone else's now
                os.rmdir(lock)


def _take(lock: str) -> bool:
    with suppress(OSError):
        if time.time() - os.path.getmtime(lock) > STALE_SECONDS:
            os.rmdir(lock)
    try:
        os.mkdir(lock)
    except FileExistsError:
        return False
    return True
