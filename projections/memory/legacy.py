"""What still holds from a place's earlier sessions, however many lie between."""

from collections.abc import Iterable
from typing import Any

from ...events.system.text import Json
from ..engine.reducer import State
from .checks import outdates
from .endings import is_answered
from .items import DECISIONS, Item, current, is_stale

Legacy = Json
"""The small part of a session's identity that can outlive its successor."""


def legacy_of(state: State) -> Legacy:
    items = [item for item in current(state, "goal", "failing", *DECISIONS) if _may_outlive(item)]
    items = [item | {"answered": is_answered(state, item)} if item["kind"] == "goal" else item for item in items]
    return {"calls": state["calls"], "reruns": state["reruns"], "items": items}


def _may_outlive(item: Item) -> bool:
    if item["kind"] in ("correction", "refusal"):
        return bool(item.get("lasting") or item.get("forbids"))
    return not item.get("momentary")


def still_holding(newest_first: Iterable[Legacy]) -> list[Item]:
    """The latest goal with the answers given since, the rules, and the failures that no later run has outdated."""
    found: dict[tuple[str, str], Item] = {}
    reruns: dict[str, Any] = {}
    later_calls = 0
    for legacy in newest_first:
        calls, goal_is_known = legacy["calls"] + later_calls, any(kind == "goal" for kind, _ in found)
        for item in reversed(legacy["items"]):
            if item["kind"] == "failing":
                holds = not any(at > item["at"] and outdates(ran, part, item) for ran, part, at in reruns.values())
            else:
                holds = not goal_is_known if item["kind"] == "answer" else not is_stale({"calls": calls}, item)
            if holds:
                found.setdefault(("decision" if item["kind"] in DECISIONS else item["kind"], item["key"]), item)
        reruns = {str(one[:2]): one for one in legacy["reruns"]} | reruns
        later_calls = calls
    return list(found.values())
