"""Adds, finds and retires the items that a session remembers for later ones, such as its goal, rules and tasks."""

from typing import Unpack

from ...events.system.paths import RecordedPath
from ..health.signatures import digest
from ..steps.step import Step
from .state import Details, Item, Kind, Memory, Settled, Why

# Items of these kinds are replaced all the time, so they are dropped without being listed as retired.
_SHORT_LIVED = ("file", "request", "subagent", "reply", "ending", "shipped", "passed")
_MOST_OF_A_KIND = {"task": 40, "file": 100, "request": 2}
_MOST_OF_OTHER_KINDS = 12
_MOST_SETTLED = 30
# An item that nothing has confirmed is stale after this many calls.
_STALE_AFTER = {"instruction": 50, "correction": 50, "failing": 100, "task": 150}


def remember(state: Memory, step: Step, kind: Kind, text: str, key: str = "", **details: Unpack[Details]) -> Item:
    """Adds an item. It supersedes one of its kind with the same key, which by default is its text."""
    key = digest(key or text.casefold(), 8)
    alike = items_of(state, kind)
    if earlier := next((item for item in alike if item["key"] == key), None):
        settle(state, earlier, "duplicate" if earlier["text"] == text else "superseded")
    elif len(alike) >= _MOST_OF_A_KIND.get(kind, _MOST_OF_OTHER_KINDS):
        state["items"].remove(alike[0])
    item: Item = {
        "id": digest(f"{step.ref} {kind} {key}", 8),
        "kind": kind,
        "text": text,
        "key": key,
        "position": step.position,
        "ref": step.ref,
        "at": step.at,
        "sources": step.sources,
        "call": state["calls"],
        "compactions": state["compactions"],
        **details,
    }
    state["items"].append(item)
    return item


def cite(item: Item, *positions: int) -> None:
    """Records that the item also quotes these events, so that erasing one of them erases what repeats the item."""
    item["sources"] = sorted({*item["sources"], *positions})


def settle(state: Memory, item: Item, why: Why) -> None:
    """Removes an item, and lists it as retired until the next dream (a cleanup of the memory) clears that list."""
    state["items"].remove(item)
    if item["kind"] not in _SHORT_LIVED:
        state["settled"] = [*state["settled"], _settled(item, why)][-_MOST_SETTLED:]


def _settled(item: Item, why: Why) -> Settled:
    return Settled(id=item["id"], kind=item["kind"], position=item["position"], why=why)


def items_of(state: Memory, *kinds: Kind) -> list[Item]:
    """Returns all the items of these kinds, oldest first, including the stale ones."""
    return [item for item in state["items"] if item["kind"] in kinds]


def project_files(state: Memory) -> list[Item]:
    """Returns the changed files that are inside the project, oldest first. Only the others have absolute paths."""
    return [item for item in items_of(state, "file") if not RecordedPath(item["text"]).is_absolute]


def drop(state: Memory, kind: Kind) -> None:
    for item in items_of(state, kind):
        settle(state, item, "superseded")


def is_stale(state: Memory, item: Item) -> bool:
    age = state["calls"] - (state["last_task_update"] if item["kind"] == "task" else item["call"])
    return not item.get("lasting") and age > _STALE_AFTER.get(item["kind"], age)


def current(state: Memory, *kinds: Kind) -> list[Item]:
    """Returns the items of these kinds that still hold, oldest first: not stale, and not from another branch."""
    return [
        item
        for item in items_of(state, *kinds)
        if not is_stale(state, item)
        and item.get("branch", state["branch"]) == state["branch"]
        and not is_about_the_past(state, item)
    ]


def is_about_the_past(state: Memory, item: Item) -> bool:
    """True for the request and the ending of a turn that has so far only asked Hookledger what happened before.

    "Where were we?" is no request to remember, in whatever words or language it is put.
    """
    turn = state["turn"]
    return turn["has_recalled"] and not turn["has_acted"] and item.get("turn") == turn["number"]


def pending_curation(state: Memory) -> list[Settled]:
    return [*state["settled"], *(_settled(item, "stale") for item in state["items"] if is_stale(state, item))]
