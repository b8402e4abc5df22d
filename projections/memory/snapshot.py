"""A session's identity as it is published, and how it relates to the project's other sessions."""

from collections.abc import Iterable, Sequence

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..engine.reducer import State
from ..health.signatures import cosine, keywords
from .items import DECISIONS, Item, current, live, pending_curation

_SINGLE = {
    "goal": "goal",
    "latest_request": "request",
    "ending": "ending",
    "shipped": "shipped",
    "last_passed": "passed",
}
_LISTS = {
    "open_tasks": ("task",),
    "decisions": DECISIONS,
    "failing": ("failing",),
    "fixes": ("fix",),
    "files_changed": ("file",),
    "subagents": ("subagent",),
}
SESSIONS_LINKED = 30
"""How many of a project's latest sessions a dream looks through."""
_MOST_LINKS = 5


def snapshot_of(state: State) -> Json:
    return {
        **{name: state[name] or None for name in ("session_id", "project", "worktree", "branch", "position")},
        **{name: to_iso(state[name]) if state[name] else None for name in ("started_at", "last_at")},
        **{name: next(map(public, current(state, kind)), None) for name, kind in _SINGLE.items()},
        **{name: [public(item) for item in current(state, *kinds)] for name, kinds in _LISTS.items()},
        "pending_curation": pending_curation(state),
        "dreams": [{**dream, "at": to_iso(dream["at"])} for dream in state["dreams"]],
    }


def public(item: Item) -> Json:
    shown: Json = {name: item[name] for name in ("id", "kind", "text", "position", "ref", "agent_id") if name in item}
    return {**shown, "at": to_iso(item["at"])}


def has_content(state: State) -> bool:
    """True if it has something to hand on to later sessions. One from another ledger's export never has.

    A session that only ran a check counts too: it outdates what an earlier one left failing.
    """
    if state.get("imported"):
        return False
    idle = ("request", "subagent", *(() if state["calls"] and state["turn"].get("replied") else ("ending",)))
    return bool(state["reruns"]) or any(item["kind"] not in idle for item in state["items"])


def folder_of(state: State) -> str:
    """Outside git, or once the folder is gone, only the project's own folder is known."""
    return str(state["worktree"] or state["project"])


def cross_session_ic(state: State, previous: State, r: float) -> float | None:
    """None until both sessions have a purpose to compare."""
    now, before = _purpose(state), _purpose(previous)
    return round(cosine(now, before) * r, 2) if now and before else None


def _purpose(state: State) -> set[str]:
    words = {word for item in live(state, "goal", "request") for word in keywords(item["text"])}
    return words | {item["text"] for item in live(state, "file")}


def find_links(state: State, others: Iterable[State], until: int) -> list[Item]:
    """What recurs: an earlier fix of an error that is back, and a decision that another session also holds."""
    failing, decisions = current(state, "failing"), current(state, *DECISIONS)
    links: dict[str, Item] = {}
    for other in (state, *others):
        for item in reversed(other["items"]):
            match = _recurrence(item, failing, [] if other is state else decisions) if item["at"] <= until else None
            if match and match["id"] not in links:
                day = to_iso(item["at"])[:10]
                lead = f"Fixed before, on {day}" if item["kind"] == "fix" else f"Also said on {day}"
                link = {"text": f"{lead}: {item['text']}", "session_id": other["session_id"], "recurs_as": match["id"]}
                links[match["id"]] = {**item, **link}
    return sorted(links.values(), key=lambda link: link["kind"] != "fix")[:_MOST_LINKS]


def _recurrence(item: Item, failing: Sequence[Item], decisions: Sequence[Item]) -> Item | None:
    if item["kind"] != "fix":
        return next((one for one in decisions if (one["kind"], one["text"]) == (item["kind"], item["text"])), None)
    telling = len(item["error"]) >= 30 and not item["error"].lstrip("= ")[0].isdigit()  # unlike "1 failed, 9 passed"
    same = (
        one for one in failing if one["signature"] == item["signature"] or (telling and one["error"] == item["error"])
    )
    return next(same, None)
