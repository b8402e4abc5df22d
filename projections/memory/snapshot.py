"""Turns a session's memory (its goal, decisions, tasks and so on) into the JSON that `session snapshot` prints.

It also compares sessions: how alike their work is, and which errors or decisions recur from earlier ones.
"""

from collections.abc import Iterable, Sequence

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..checkouts import Checkout
from ..health.signatures import cosine, keywords
from .items import current, items_of, pending_curation
from .state import DECISIONS, Item, Kind, Memory

_SINGLE: dict[str, Kind] = {
    "goal": "goal",
    "latest_request": "request",
    "ending": "ending",
    "shipped": "shipped",
    "last_passed": "passed",
}
_LISTS: dict[str, tuple[Kind, ...]] = {
    "open_tasks": ("task",),
    "decisions": DECISIONS,
    "failing": ("failing",),
    "fixes": ("fix",),
    "files_changed": ("file",),
    "subagents": ("subagent",),
}
SESSIONS_LINKED = 30
"""How many of a project's latest sessions are searched for links."""
_MOST_LINKS = 5


class Link(Item):
    """An item of some session that bears on one of this session's items, whose id is `recurs_as`."""

    session_id: str
    recurs_as: str


def snapshot_of(state: Memory) -> Json:
    return {
        **{name: state.get(name) or None for name in ("session_id", "project", "worktree", "branch", "position")},
        "started_at": to_iso(state["started_at"]) if state["started_at"] else None,
        "last_at": to_iso(state["last_at"]) if state["last_at"] else None,
        **{name: next(map(public, current(state, kind)[-1:]), None) for name, kind in _SINGLE.items()},
        **{name: [public(item) for item in current(state, *kinds)] for name, kinds in _LISTS.items()},
        "pending_curation": pending_curation(state),
        "dreams": [{**dream, "at": to_iso(dream["at"])} for dream in state["dreams"]],
    }


def public(item: Item) -> Json:
    """Returns the fields of an item that commands print."""
    shown = {name: item.get(name) for name in ("id", "kind", "text", "position", "ref")}
    shown |= {name: item.get(name) for name in ("agent_id", "undone_by") if item.get(name)}
    return shown | {"at": to_iso(item["at"])}


def has_content(state: Memory) -> bool:
    """True if the session has something to hand on to later ones. A session from another ledger's export never has."""
    worked: tuple[Kind, ...] = ("ending",) if state["calls"] and state["turn"]["replied"] else ()
    return not state["imported"] and bool(current(state, "goal", "shipped", "file", *DECISIONS, *worked))


def checkout_of(state: Memory) -> Checkout:
    return Checkout(state["project"], state["repository"], state["checkout"])


def folder_of(state: Memory) -> str:
    """Returns the session's worktree, or the project's folder if no worktree is known."""
    return state["worktree"] or state["project"]


def cross_session_ic(state: Memory, previous: Memory, r: float) -> float | None:
    """Returns how alike two sessions' requests and changed files are, times `r`. None if either has none yet."""
    now, before = _purpose(state), _purpose(previous)
    return round(cosine(now, before) * r, 2) if now and before else None


def _purpose(state: Memory) -> set[str]:
    words = {word for item in items_of(state, "goal", "request") for word in keywords(item["text"])}
    return words | {item["text"] for item in items_of(state, "file")}


def find_links(state: Memory, others: Iterable[Memory], until: int) -> list[Link]:
    """Returns earlier fixes of errors that are failing now, and decisions that another session also holds."""
    failing, decisions = current(state, "failing"), current(state, *DECISIONS)
    links: dict[str, Link] = {}
    for other in (state, *others):
        for item in reversed(other["items"]):
            match = _recurrence(item, failing, [] if other is state else decisions) if item["at"] <= until else None
            if match and match["id"] not in links:
                day = to_iso(item["at"])[:10]
                lead = f"Fixed before, on {day}" if item["kind"] == "fix" else f"Also said on {day}"
                text = f"{lead}: {item['text']}"
                links[match["id"]] = {**item, "text": text, "session_id": other["session_id"], "recurs_as": match["id"]}
    return sorted(links.values(), key=lambda link: link["kind"] != "fix")[:_MOST_LINKS]


def _recurrence(item: Item, failing: Sequence[Item], decisions: Sequence[Item]) -> Item | None:
    """Returns the failure that an earlier fix matches, or the decision that repeats an earlier decision."""
    if item["kind"] != "fix":
        return next((own for own in decisions if (own["kind"], own["text"]) == (item["kind"], item["text"])), None)
    # A short line, or a count such as "1 failed, 9 passed", does not identify an error.
    error = item["error"] if len(item["error"]) >= 30 and not item["error"].lstrip("= ")[0].isdigit() else None
    return next((own for own in failing if own["signature"] == item["signature"] or own["error"] == error), None)
