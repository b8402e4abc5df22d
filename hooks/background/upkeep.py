"""Runs upkeep, the background process that repeats maintenance jobs, such as folding, while new events arrive."""

import os
import select
import time
from collections.abc import Callable
from functools import partial

from ...events.store.log import Log
from ...events.store.spool import spooled
from ...events.system import layout
from ...events.system.files import FileLock
from ...events.system.home import Home
from ...migrations import open_log
from .. import faults
from ..processes import reap
from .runner import run_while_needed

_PAUSE_SECONDS = 0.1


def keep_up(home: Home, mode: str = "once") -> None:
    """`once` runs until nothing is left to do, `follow` whenever the worker nudges it, `create` only makes the log."""
    if mode == "create":
        open_log(home).close()
        return
    if hasattr(os, "nice") and os.path.exists(home.log):
        os.nice(5)
    if mode == "once":
        catch_up(home)
        return
    _load_jobs()  # before the first nudge
    while os.read(0, 1 << 16):
        catch_up(home, lambda: select.select([0], [], [], 0)[0] == [])
        reap()
        time.sleep(_PAUSE_SECONDS)


def _load_jobs() -> Callable[[Log], None]:
    from .jobs import run_jobs  # a second upkeep finds the lock taken, and exits without loading SQLAlchemy

    return run_jobs


def catch_up(home: Home, may_go_on: Callable[[], bool] = lambda: True) -> None:
    """Runs the jobs once, and again for as long as new events arrive and `may_go_on` allows it."""
    done = None

    def is_needed(log: Log) -> bool:
        return done is None or (done != (log.last_position(), spooled(home)) and may_go_on())

    def work(log: Log) -> None:
        nonlocal done
        time.sleep(_PAUSE_SECONDS if done else 0)
        done = (log.last_position(), spooled(home))
        _load_jobs()(log)
        faults.record_success(home, "upkeep")

    on_fault = partial(faults.record_fault, home, "upkeep")
    run_while_needed(home, FileLock(home.path(layout.UPKEEP_LOCK)), is_needed, work, on_fault, open_log)
