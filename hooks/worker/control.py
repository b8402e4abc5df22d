"""Finds and stops the worker, the long-lived process that handles hooks so that each need not start Python."""

import os
import signal
import time
from contextlib import suppress

from ...events.system import layout
from ...events.system.errors import LedgerError
from ...events.system.files import FileLock
from ...events.system.home import Home
from .. import faults
from ..processes import wait_until
from .slots import tidy_after_dead_worker


def worker_pid(home: Home) -> int | None:
    """Returns the running worker's process id. Its lock proves that it is alive, in case the id has been reused."""
    deadline = time.monotonic() + 3
    while FileLock(home.path(layout.WORKER_LOCK)).held_elsewhere() and time.monotonic() < deadline:
        with suppress(OSError, ValueError), open(home.path(layout.RUN, "pid")) as file:
            pid = int(file.read())
            os.kill(pid, 0)
            return pid
        time.sleep(0.02)  # it is starting or stopping
    return None


def stop_worker(home: Home) -> int | None:
    """Returns the process id of the worker that was stopped, if one ran."""
    pid = worker_pid(home)
    if pid is not None:
        for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
            with suppress(ProcessLookupError):
                for number in signals:
                    os.kill(pid, number)
            if wait_until(lambda: _has_ended(home, pid), 3, pause=0.01):
                break
        else:
            raise LedgerError(f"The worker, process {pid}, does not stop.")
    tidy_after_dead_worker(home)
    faults.close_breaker(home, "worker")
    return pid


def _has_ended(home: Home, pid: int) -> bool:
    with suppress(OSError, ValueError), open(home.path(layout.RUN, "pid")) as file:
        if int(file.read()) != pid:  # a hook has already started the next one
            return True
    return not FileLock(home.path(layout.WORKER_LOCK)).held_elsewhere()
