"""Answers the MCP queries with which an agent looks back over sessions: a list of them, and a digest of one.

Neither judges what was said. That is left to the agent that asks, which reads any language.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.stored_steps import session_steps
from ..engine.views import Views
from ..health.signatures import error_of, one_line
from ..health.view import findings_by_step, sessions_with_health
from ..insights.edits import file_of
from ..memory.closing_words import closing_words
from ..steps.call import Call
from ..steps.call_text import paths_of
from ..steps.file_changes import files_written_by
from ..steps.shipping import shipped_by
from ..steps.step import Step, Stop
from .questions import recallable_in, session_named
from .results import MOST_BYTES, Entry, quoted

# The first of these lengths of a quotation at which the whole session fits is used, or else the last.
_QUOTE_LENGTHS = (600, 400, 280, 200, 140, 100)
_MOST_FILES, _MOST_CALLS = 4, 2
_COUNTS = {
    "prompts": "prompts",
    "tool_calls": "calls",
    "interrupts": "interrupts",
    "denials": "refusals",
    "failures": "failed",
    "finding_count": "findings",
}


class Turn(NamedTuple):
    steps: list[Step]
    findings: list[Json]


def session_list(views: Views, scope: Selection, *, by_trouble: bool) -> Iterator[Entry]:
    is_recallable = recallable_in(views)
    for row in sessions_with_health(views, scope, by_trouble=by_trouble):
        steps = session_steps(views.connection, row["session_id"])
        first = next((step for step in steps if step.kind == "prompt" and is_recallable(step)), None)
        asked = f": {quoted(first.text, 100)}" if first else ""
        yield Entry(f"- {_heading(row)}{asked}", first.sources if first else ())


def digest(views: Views, scope: Selection, name: str, position: int) -> list[Entry]:
    """Returns one entry for each turn, from the one that holds the position. Quotations shrink so that all may fit."""
    session_id = session_named(views, scope, name)
    (row,) = sessions_with_health(views, Selection(session_id=session_id))
    turns = turns_of(views, session_id)
    start = next((index for index, turn in enumerate(turns) if turn.steps[0].position == position), None)
    later = turns[start:] if start is not None else [turn for turn in turns if turn.steps[-1].position >= position]
    for most in _QUOTE_LENGTHS:
        entries = [Entry(_heading(row)), *(told_turn(turn, most) for turn in later[:200])]
        if sum(len(entry.text.encode()) for entry in entries) <= MOST_BYTES:
            break
    return entries


def _heading(row: Json) -> str:
    kind = "imported session" if row["imported"] else "session"
    counts = ", ".join(f"{words} {row[name] or 0}" for name, words in _COUNTS.items())
    return f"{kind} {one_line(row['session_id'], 100)}, {row['started_at'][:16]}Z ({counts})"


def turns_of(views: Views, session_id: str) -> list[Turn]:
    found, is_recallable = findings_by_step(views, session_id), recallable_in(views)
    turns: list[Turn] = []
    for step in session_steps(views.connection, session_id):
        if is_recallable(step) or (turns and isinstance(step, Stop) and step.error):
            if not turns or (step.kind in ("prompt", "command") and not step.agent_id):
                turns.append(Turn([], []))
            turns[-1].steps.append(step)
            turns[-1].findings.extend(found.get(step.key, ()))
    # A command for the host alone, such as /model, is no turn.
    return [turn for turn in turns if len(turn.steps) > 1 or turn.steps[0].kind != "command"]


def told_turn(turn: Turn, most: int) -> Entry:
    first, calls = turn.steps[0], [step for step in turn.steps if isinstance(step, Call)]
    is_prompted = first.kind in ("prompt", "command")
    parts = [
        Entry(f"- {first.position} user: {quoted(first.text, most)}", first.sources)
        if is_prompted
        else Entry(f"- {first.position} (no prompt is recorded)"),
        *_failures([call for call in calls if call.counts_as_failed], most),
        *(_refusal(call, most) for call in [call for call in calls if call.outcome == "denied"][:_MOST_CALLS]),
        *_changes(calls, most),
        *(Entry(f"{finding['position']} finding: {finding['kind']}") for finding in turn.findings[:_MOST_CALLS]),
        *_ending([step for step in turn.steps if not step.agent_id], most),
    ]
    return Entry("\n  ".join(part.text for part in parts), [position for part in parts for position in part.positions])


def _failures(failed: Sequence[Call], most: int) -> Iterator[Entry]:
    """Tells the last failures of a turn, which are the likeliest to have been left unmended."""
    shown = failed[-(_MOST_CALLS if most >= _QUOTE_LENGTHS[2] else 1) :]
    for call in shown:
        which = f" (last of {len(failed)})" if call is failed[-1] and len(failed) > len(shown) else ""
        error = f": {quoted(error, most // 2)}" if (error := error_of(call)) else ""
        yield Entry(f"{call.position} failed{which}: {_named(call, most)}{error}", call.sources)


def _refusal(call: Call, most: int) -> Entry:
    said = f", user: {quoted(call.result.user_said, most)}" if call.result.user_said else ""
    return Entry(f"{call.position} refused: {_named(call, most)}{said}", call.sources)


def _named(call: Call, most: int) -> str:
    return f"{one_line(call.tool, 60)} {quoted(file_of(call, call.path) if call.path else call.subject, most // 3)}"


def _changes(calls: Sequence[Call], most: int) -> Iterator[Entry]:
    changed: dict[str, Call] = {}
    for call in calls:
        edited = paths_of(call) if call.traits.edits_files and call.outcome == "ok" else []
        changed |= {file_of(call, path): call for path in (*edited, *files_written_by(call))}
    if shown := list(changed)[: _MOST_FILES if most >= _QUOTE_LENGTHS[2] else 2]:
        more = f" and {len(changed) - len(shown)} more" * (len(changed) > len(shown))
        sources = [position for name in shown for position in changed[name].sources]
        yield Entry(f"{changed[shown[0]].position} changed: {quoted(', '.join(shown), 4 * most)}{more}", sources)
    for call in [call for call in calls if shipped_by(call)][-1:]:
        yield Entry(f"{call.position} shipped: {quoted(', '.join(map(str, shipped_by(call))), 100)}", call.sources)


def _ending(steps: Sequence[Step], most: int) -> Iterator[Entry]:
    last = next((step for step in reversed(steps) if step.kind in ("message", "interrupt", "stop", "tool_call")), None)
    if last and last.kind == "message":
        yield Entry(f"{last.position} agent: {quoted(closing_words(last.text, most) or last.text, most)}", last.sources)
    elif last and last.kind != "tool_call":
        yield Entry(f"{last.position} {'interrupted' if last.kind == 'interrupt' else 'ended on an error of the host'}")
