"""Carries the goal and the user's rules forward from earlier sessions, however many sessions lie between."""

from collections.abc import Iterable

from .items import current
from .state import Item, Memory

Legacy = list[Item]
"""The small part of a session's memory that may still matter after the next session."""


def legacy_of(state: Memory) -> Legacy:
    return [item for item in current(state, "goal", "instruction") if item.get("lasting", True)]


def still_holding(newest_first: Iterable[Legacy]) -> list[Item]:
    """Returns the latest goal and the standing rules, newest first. A later rule replaces one on the same subject."""
    found: dict[tuple[str, str], Item] = {}
    for legacy in newest_first:
        for item in reversed(legacy):
            found.setdefault((item["kind"], item["key"]), item)
    return list(found.values())
