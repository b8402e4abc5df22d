"""Composes, within a token budget, the texts that remind an agent of what was asked, said and done before."""

from ....projections.checkouts import is_same_repository
from ....projections.engine.live import LiveViews
from ....projections.health.signatures import one_line
from ....projections.memory.legacy import legacy_of, still_holding
from ....projections.memory.recall import BYTES_PER_TOKEN, Line, Told, day_of, essentials, fit
from ....projections.memory.reducer import IDENTITY
from ....projections.memory.snapshot import SESSIONS_LINKED, checkout_of, find_links, has_content
from ....projections.memory.state import Item, Memory
from .history import Place, legacies, other_sessions

_FINDINGS_TOKENS = 250


def restored(views: LiveViews, memory: Memory, place: Place, before: str, tokens: int) -> Told:
    """Tells this session's memory, or for a new session that of the one before, with what still holds from earlier."""
    heading, carried = f"{before}## Restored identity", _carried(views, memory, place)
    parent = views.session(memory["forked_from"]).state(IDENTITY) if memory["forked_from"] else None
    if parent and is_same_repository(checkout_of(parent), place.checkout):
        if not memory["calls"] and not has_content(memory):
            return fit(heading, essentials(parent, carried), tokens, as_a_story=True)
        carried = still_holding([legacy_of(memory), legacy_of(parent)])
    if has_content(memory) or memory["calls"]:
        lines = essentials(memory, carried)
        is_mixed = any(item not in memory["items"] for line in lines for item in line.items)
        note = "\nDated items are background from earlier sessions." * is_mixed
        return fit(heading + note, lines, tokens, as_a_story=True)
    for earlier in other_sessions(views, place.checkout, memory["session_id"], 1, place):
        where = f", branch {one_line(earlier['branch'], 40)}" if earlier["branch"] else ""
        note = f"Background from an earlier session ({day_of(earlier['last_at'])}{where}), not a request:"
        return fit(f"{heading}\n{note}", essentials(earlier, carried), tokens, as_a_story=True)
    for latest in other_sessions(views, place.checkout, memory["session_id"], 1):
        where = f"on branch {one_line(latest['branch'], 60)}" if latest["branch"] else "on no branch"
        where = where if place.is_folder_of(latest) else "in another worktree"
        line = f"[Hookledger] This project's latest session ({day_of(latest['last_at'])}) was {where}: not restored."
        return Told(before + line, positions=[latest["first_position"]])
    return Told()


def everything_remembered(views: LiveViews, place: Place) -> list[Line]:
    """Returns every line of the latest session at this place, with what still holds from before it."""
    carried = still_holding(legacies(views, place, ""))
    return [
        line for latest in other_sessions(views, place.checkout, "", 1, place) for line in essentials(latest, carried)
    ]


def _carried(views: LiveViews, memory: Memory, place: Place) -> list[Item]:
    return still_holding([legacy_of(memory), *legacies(views, place, memory["session_id"])])


def on_request(views: LiveViews, memory: Memory, place: Place, opening: str, tokens: int, identity_first: bool) -> Told:
    """Tells the memory within a budget, for a script that has no prompt to match it against."""
    lines = essentials(memory, _carried(views, memory, place))
    if not identity_first:
        lines.sort(key=lambda line: line.items[0]["kind"] not in ("goal", "request"))
    told = fit(opening, lines, tokens)
    return told if told.text or len(opening) > tokens * BYTES_PER_TOKEN else Told(opening)


def dream_findings(views: LiveViews, session_id: str, opening: str) -> Told:
    """Tells the links that the latest dream found, and then the rest of the memory. The dream must be in the log."""
    memory, links = views.session(session_id).state(IDENTITY), []
    if until := memory["linked_at"]:
        links = find_links(memory, other_sessions(views, checkout_of(memory), session_id, SESSIONS_LINKED), until)
    linked = {link["id"] for link in links}
    rest = [line for line in essentials(memory) if line.items[0]["id"] not in linked]
    return fit(opening, [*(Line(f"- {link['text']}", [link]) for link in links[:2]), *rest], _FINDINGS_TOKENS)
