"""Defines `Reducer`: a pure fold of a session's steps (prompts, tool calls and so on) into a JSON state and rows."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from ..steps.step import Step

S = TypeVar("S")
Row = tuple[str, dict[str, Any]]
"""A table's name, and the values of one row."""

SNAPSHOT_EVERY = 64
"""A state is stored once in this many steps, so that a late event refolds its session only from there."""
SNAPSHOT_EVERY_WHEN_IMPORTED = 256
"""Steps that no hook told of seldom change, so there a state is needed only to answer for a past step."""
UNSETTLED_STEPS = 4
"""A state is also stored this many steps before the session's end, where most changes fall."""


class Reducer(NamedTuple, Generic[S]):
    name: str
    version: int
    start: Callable[[], S]
    """Makes a new session's state. The state must survive a trip through JSON unchanged, and stay small."""
    advance: Callable[[S, Step], Iterable[Row] | None]
    """Changes the state in place for the next step, and returns any rows that the step gives."""


def advance(reducer: Reducer[S], state: S, step: Step) -> list[Row] | Exception:
    """Gives a reducer one step. If it fails, the error is returned, so that the caller can go on to the next step."""
    try:
        return list(reducer.advance(state, step) or ())
    except Exception as error:
        return error
