"""How much work one call may cost. Past any of these, it is recorded as not understood."""

import time

from ...events.shell.limits import StepBudget, TooComplex

MAX_VALUE_LENGTH = 2_000_000
"""Of a variable, a command's arguments or its output, once expanded."""
MAX_CODE_LENGTH = 100_000
"""Of an inline script."""
MAX_WORDS = 10_000
MAX_PATHS = 2_000
MAX_ALTERNATIVES = 256
"""Of one word's braces."""
MAX_FOLDERS = 32
"""That may be the current one, after branches that each change it."""
MAX_SECONDS = 0.2
"""To follow a call, and half as much again to judge it. It is processor time, so a busy machine changes no verdict."""
_SPENDS_PER_LOOK = 8
"""Reading the clock is a system call."""


class Budget(StepBudget):
    """Shared by everything that takes part in one stage of the work."""

    def __init__(self, share: float = 1.0) -> None:
        super().__init__()
        self._spends = 0
        self._deadline = time.thread_time() + share * MAX_SECONDS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        self._spends += 1
        if self._steps < 0 or (self._spends % _SPENDS_PER_LOOK == 0 and time.thread_time() > self._deadline):
            raise TooComplex


def capped(text: str) -> str:
    check_length(len(text))
    return text


def check_length(length: int) -> None:
    if length > MAX_VALUE_LENGTH:
        raise TooComplex
