"""What a dream hands to the agent."""

from ....projections.engine.live import LiveViews
from ....projections.memory.recall import Line, Told, essentials, fit
from ....projections.memory.reducer import IDENTITY
from ....projections.memory.snapshot import SESSIONS_LINKED, find_links
from .history import other_sessions

_FINDINGS_TOKENS = 250


def findings(views: LiveViews, session_id: str, opening: str) -> Told:
    """Call once the dream is in the log."""
    memory, links = views.session(session_id).state(IDENTITY), []
    if until := memory["linked_at"]:
        links = find_links(memory, other_sessions(views, memory["project"], session_id, SESSIONS_LINKED), until)
    linked = {link["id"] for link in links}
    rest = [line for line in essentials(memory) if line.items[0]["id"] not in linked]
    return fit(opening, [*(Line(f"- {link['text']}", [link]) for link in links[:2]), *rest], _FINDINGS_TOKENS)
