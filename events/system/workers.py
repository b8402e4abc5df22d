"""Starts the processes that share an import's or a rebuild's work among the machine's cores."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context, parent_process, resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import LifoQueue
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
_MOST_WORKERS = 8
"""More than this would only wait for the one process that writes."""


class Workers(NamedTuple):
    pool: Executor
    size: int


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Pool(ThreadPoolExecutor):
    """Runs each task in a worker process, through a pipe of that worker's own.

    The standard pool shares one pipe, and waits for ever if a worker is killed halfway through writing its result.
    """

    def __init__(self, size: int, *, forks: bool) -> None:
        super().__init__(size)
        self._context: Any = get_context("fork" if forks else "spawn")
        self._processes: list[BaseProcess] = []
        self._idle: LifoQueue[Connection | None] = LifoQueue()
        for _ in range(size):  # A process may only fork before it has threads.
            self._idle.put(self._start_a_worker() if forks else None)

    def submit(self, task: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        return super().submit(self._run, task, arguments, named)

    def close(self) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
        self.shutdown()
        for process in self._processes:  # One may have been started meanwhile.
            process.kill()
            process.join()

    def _start_a_worker(self) -> Connection:
        ours, theirs = self._context.Pipe()
        with theirs:
            (process := self._context.Process(target=_work, args=[theirs], daemon=True)).start()
        self._processes.append(process)
        pipe: Connection = ours
        return pipe

    def _run(self, *task: Any) -> Any:
        pipe = self._idle.get()
        try:
            if pipe is None:
                _hold_back_ctrl_c()
                pipe = self._start_a_worker()
            pipe.send(task)
            result, error = pipe.recv()
        except (EOFError, OSError):
            raise BrokenExecutor from None
        finally:
            self._idle.put(pipe)
        if error:
            raise error
        return result


@contextmanager
def started_workers(*, no_database_is_open: bool = False) -> Iterator[Workers | None]:
    """Yields a worker for each core, or None on a machine with one core. Each starts when it is first needed.

    On Linux they can be forks of this process, which need not load the code again. SQLite forbids that while a
    database is open.
    """
    if (size := min(usable_cores(), _MOST_WORKERS)) == 1:
        yield None
        return
    pool = _Pool(size, forks=no_database_is_open and sys.platform == "linux" and threading.active_count() == 1)
    try:
        yield Workers(pool, size)
    finally:
        pool.close()


def _hold_back_ctrl_c() -> None:
    """Keeps Ctrl-C from the workers that this thread starts, since one that is loading would print a traceback."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # Starting it lets the signal through again.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _work(pipe: Connection) -> None:
    """Runs tasks. The process yields to hooks and to the writer, leaves Ctrl-C to its parent, and ends with that."""

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    if hasattr(os, "nice"):
        os.nice(5)
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_outcome_of(*pipe.recv()))


def _outcome_of(
    task: Callable[..., T], arguments: tuple[Any, ...], named: dict[str, Any]
) -> tuple[T | None, Exception | None]:
    try:
        return task(*arguments, **named), None
    except Exception as error:
        error.add_note(traceback.format_exc())  # The traceback itself cannot be sent.
        return None, error
