"""Writes the text with which another agent takes over a session's work: its first and last turns, and what it left."""

from ..engine.selection import Selection
from ..engine.views import Views
from ..health.signatures import one_line
from ..memory.items import current
from ..memory.recall import essentials, file_lines, line_of
from ..memory.view import identity_state
from ..sessions import list_sessions
from .results import Entry, quoted, result
from .retrospective import told_turn, turns_of

_FILES_LENGTH = 1500
_LAST_TURNS, _QUOTE_LENGTH, _LAST_QUOTE_LENGTH, _MOST_BYTES = 5, 400, 1500, 16_000


def handoff_text(views: Views, session_id: str) -> str:
    """It is marked like a result of recall, so that it is not learnt back, and an erasure follows it."""
    (row,) = list_sessions(views, Selection(session_id=session_id))
    turns, memory = turns_of(views, session_id), identity_state(views, session_id)
    place = f" in {quoted(row['worktree'] or row['project'], 300)}" if row["project"] else ""
    branch = f", on the branch {quoted(memory['branch'], 200)}" if memory["branch"] else ""
    entries = [Entry(f"Session {one_line(session_id, 100)} worked{place}{branch}, until {row['last_at'][:16]}Z.")]
    earlier = turns[:-_LAST_TURNS]
    entries += [told_turn(turn, _QUOTE_LENGTH) for turn in earlier[:1]]
    if len(earlier) > 1:
        entries.append(Entry(f"- (turns left out: {len(earlier) - 1})"))
    entries += [
        told_turn(turn, _LAST_QUOTE_LENGTH if turn is turns[-1] else _QUOTE_LENGTH) for turn in turns[-_LAST_TURNS:]
    ]
    lasting = [line for line in essentials(memory) if line.items[0]["kind"] in ("shipped", "instruction")]
    lasting += file_lines(memory, _FILES_LENGTH)
    if lines := [*lasting, *(line_of(task) for task in current(memory, "task"))]:
        entries.append(Entry("Where that left things. Check it against the files, which may have changed since:"))
        entries += [Entry(line.text, [at for item in line.items for at in item["sources"]]) for line in lines]
    return result(views.log, entries, "", most_bytes=_MOST_BYTES)
