"""Starts the processes that share an import's or a rebuild's work among the machine's cores."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context, parent_process
from typing import NamedTuple

_MOST_WORKERS = 8
"""More than this would only wait for the one process that writes."""


class Workers(NamedTuple):
    pool: Executor
    size: int


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def started_workers(*, no_database_is_open: bool = False) -> Iterator[Workers | None]:
    """Yields a worker for each core, or None on a machine with one core. Each starts when it is first needed.

    On Linux they can be forks of this process, which need not load the code again. SQLite forbids that while a
    database is open.
    """
    size = min(usable_cores(), _MOST_WORKERS)
    forks = no_database_is_open and sys.platform == "linux" and threading.active_count() == 1
    pool = None
    with suppress(OSError, NotImplementedError):  # Some sandboxes have no semaphores, which a pool needs.
        pool = (
            ProcessPoolExecutor(size, get_context("fork" if forks else "spawn"), _become_a_worker) if size > 1 else None
        )
    if pool is None:
        yield None
        return
    try:
        if forks:
            pool.submit(int)  # The first task makes the pool fork all its workers.
        yield Workers(pool, size)
    finally:
        pool.shutdown(cancel_futures=True)


def _become_a_worker() -> None:
    """Makes this process yield to hooks and to the writer, leave Ctrl-C to its parent, and end when that does."""

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    if hasattr(os, "nice"):
        os.nice(5)
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
