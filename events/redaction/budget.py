"""Bounds the work of redacting one payload, so that text that is packed with would-be secrets cannot stall a hook.

Work is counted rather than timed, so a payload is stored the same on every machine. A unit takes about 0.5 µs.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

WORK_PER_PAYLOAD = 8_000_000
_Result = TypeVar("_Result")


class OverBudget(Exception):
    """The work limit was reached before the text's end, so no part of the text is known to be free of secrets."""


class Budget:
    def __init__(self) -> None:
        self.left = WORK_PER_PAYLOAD
        self.reserved = 0
        self.was_exceeded = False

    def run(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Raises OverBudget if `work` spends over half of what is left. The rest is for the payload's other fields."""
        self.reserved = self.left // 2
        previous = _current.set(self)
        try:
            return work(*arguments)
        finally:
            _current.reset(previous)


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def spend(units: int) -> None:
    """Charges work to the budget, and must be called before that work. Outside `Budget.run` there is no limit."""
    if budget := _current.get():
        if budget.left - units < budget.reserved:
            budget.was_exceeded = True
            raise OverBudget
        budget.left -= units
