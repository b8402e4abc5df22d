"""Gets what a process has written onto the disk within about a second, without making the writer wait for it."""

import atexit
import os
import threading
import time

from .files import flush

_DELAY_SECONDS = 0.5
"""All that is written within this time shares one flush."""

waiting: list[str] = []
"""The files and folders that were written and are not yet known to be on the disk."""
failures: list[OSError] = []
"""The errors of the flushes that failed, kept until somebody reports them."""
_timer, _flushing = threading.Lock(), threading.Lock()


def flush_soon(*paths: str) -> None:
    """Has a thread flush these paths shortly. A process that ends by `os._exit` must first flush what is `waiting`."""
    waiting.extend(paths)
    if _timer.acquire(blocking=False):
        try:
            threading.Thread(target=_flush_after, args=(_DELAY_SECONDS,), daemon=True).start()
        except RuntimeError:  # no more threads are allowed
            _flush_after(0)


def flush_waiting() -> None:
    with _flushing:
        count = len(waiting)
        for path in dict.fromkeys(waiting[:count]):
            try:
                flush(path)
            except OSError as error:
                failures.append(error)
        del waiting[:count]


def _flush_after(seconds: float) -> None:
    time.sleep(seconds)
    _timer.release()
    flush_waiting()


def _forget_threads() -> None:
    """A forked child has none of its parent's threads, so their locks would never be released."""
    global _timer, _flushing
    _timer, _flushing = threading.Lock(), threading.Lock()


atexit.register(flush_waiting)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
