"""Limits the time, steps and sizes that the permission gate spends on one call. Past them, it is "not understood"."""

import time

from ...events.shell.limits import StepBudget, TooComplex

MAX_VALUE_LENGTH = 2_000_000
"""The longest that a variable, a command's arguments or its output may be, once expanded."""
MAX_CODE_LENGTH = 100_000
"""The longest inline script that is read, as in `python -c CODE`."""
MAX_WORDS = 10_000
MAX_PATHS = 2_000
MAX_ALTERNATIVES = 256
"""The most words that one word with braces, such as `{a,b}`, may expand to."""
MAX_FOLDERS = 32
"""The most folders that may be the current one, after branches that each run `cd`."""
MAX_SECONDS = 0.2
"""The time to trace a call; judging it gets half as much. It is processor time, so a busy machine changes nothing."""
_SPENDS_PER_CLOCK_READ = 8  # reading the clock is a system call, so it is not read every time


class Budget(StepBudget):
    """The steps and the time left for one stage of the work. `spend` raises TooComplex when either runs out."""

    def __init__(self, share: float = 1.0) -> None:
        super().__init__()
        self._spends = 0
        self._deadline = time.thread_time() + share * MAX_SECONDS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        self._spends += 1
        if self._steps < 0 or (self._spends % _SPENDS_PER_CLOCK_READ == 0 and time.thread_time() > self._deadline):
            raise TooComplex


def capped(text: str) -> str:
    check_length(len(text))
    return text


def check_length(length: int) -> None:
    if length > MAX_VALUE_LENGTH:
        raise TooComplex
