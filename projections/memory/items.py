"""Remembered items: how they are added, resolved and found."""

from typing import Any

from ..engine.reducer import State
from ..health.signatures import digest
from ..steps.step import Step

Item = dict[str, Any]

DECISIONS = ("answer", "correction", "instruction", "refusal")
# These are replaced all the time, and need no curating.
PASSING = ("file", "request", "subagent", "ending", "shipped", "passed")
_MOST_OF_A_KIND = {"task": 40, "file": 100}
_MOST_OF_OTHER_KINDS = 12
_MOST_SETTLED = 30
# Calls after which an item that nothing has confirmed is stale.
_STALE_AFTER = {"refusal": 50, "instruction": 50, "failing": 100, "task": 150, "correction": 150}


def remember(state: State, step: Step, kind: str, text: str, key: str = "", **more: Any) -> Item:
    """Add an item. It supersedes one of its kind with the same key, which by default is its text."""
    key = digest(key or text.casefold(), 8)
    alike = live(state, kind)
    for earlier in alike:
        if earlier["key"] == key:
            settle(state, earlier, "duplicate" if earlier["text"] == text else "superseded")
            break
    else:
        if len(alike) >= _MOST_OF_A_KIND.get(kind, _MOST_OF_OTHER_KINDS):
            state["items"].remove(alike[0])
    item = {
        "id": digest(f"{step.ref} {kind} {key}", 8),
        "kind": kind,
        "text": text,
        "key": key,
        "position": step.position,
        "ref": step.ref,
        "at": step.at,
        "sources": step.sources,
        "call": state["calls"],
        "context": state["context"],
        **more,
    }
    state["items"].append(item)
    return item


def settle(state: State, item: Item, why: str) -> None:
    """It is no longer told to anyone, and waits for a dream to drop it."""
    state["items"].remove(item)
    if item["kind"] not in PASSING:
        entry = {name: item[name] for name in ("id", "kind", "position")}
        state["settled"] = [*state["settled"][1 - _MOST_SETTLED :], {**entry, "why": why}]


def live(state: State, *kinds: str) -> list[Item]:
    """Oldest first."""
    return [item for item in state["items"] if item["kind"] in kinds]


def drop(state: State, *kinds: str) -> None:
    for item in live(state, *kinds):
        settle(state, item, "superseded")


def is_stale(state: State, item: Item) -> bool:
    """`state` needs only its count of `calls`."""
    limit = None if item.get("lasting") else _STALE_AFTER.get(item["kind"])
    confirmed = state.get("tasks_touched", 0) if item["kind"] == "task" else item["call"]
    return limit is not None and state["calls"] - confirmed > limit


def current(state: State, *kinds: str) -> list[Item]:
    """What may be told: not stale, and no failure from a branch that the session has left. Oldest first."""
    return [
        item
        for item in live(state, *kinds)
        if not is_stale(state, item) and item.get("branch", state["branch"]) == state["branch"]
    ]


def pending_curation(state: State) -> list[Item]:
    stale = [item for item in state["items"] if is_stale(state, item)]
    return [
        *state["settled"],
        *({name: item[name] for name in ("id", "kind", "position")} | {"why": "stale"} for item in stale),
    ]
