"""Carries goals, rules and failing checks forward from earlier sessions, however many sessions lie between."""

from collections.abc import Iterable
from typing import TypedDict

from ..health.suite_record import outdates
from .endings import is_answered
from .items import current, is_stale_after
from .state import DECISIONS, Item, Memory, Rerun


class Legacy(TypedDict):
    """The small part of a session's memory that may still matter after the next session."""

    calls: int
    reruns: list[Rerun]
    items: list[Item]


def legacy_of(state: Memory) -> Legacy:
    items = [item for item in current(state, "goal", "failing", *DECISIONS) if _may_outlive(item)]
    items = [item | {"answered": is_answered(state, item)} if item["kind"] == "goal" else item for item in items]
    return Legacy(calls=state["calls"], reruns=state["reruns"], items=items)


def _may_outlive(item: Item) -> bool:
    if item["kind"] in ("correction", "refusal"):
        return bool(item.get("lasting") or item.get("forbids"))
    return not item.get("momentary")


def still_holding(newest_first: Iterable[Legacy]) -> list[Item]:
    """Returns the latest goal with the answers given since, the rules, and the failures that no later run outdates."""
    found: dict[tuple[str, str], Item] = {}
    later_runs: dict[str, Rerun] = {}
    calls = 0
    for legacy in newest_first:
        calls += legacy["calls"]
        goal_is_known = any(kind == "goal" for kind, _ in found)
        for item in reversed(legacy["items"]):
            if item["kind"] == "failing":
                runs = (run for run in later_runs.values() if run["at"] > item["at"])
                holds = not any(outdates(run["family"], run["narrowed"], item["family"], item["error"]) for run in runs)
            else:
                holds = not (goal_is_known if item["kind"] == "answer" else is_stale_after(item, calls - item["call"]))
            if holds:
                found.setdefault(("decision" if item["kind"] in DECISIONS else item["kind"], item["key"]), item)
        later_runs = {f"{run['family']} {run['narrowed']}": run for run in legacy["reruns"]} | later_runs
    return list(found.values())
