"""Answers an agent's MCP queries about past sessions: a search, part of a session, a file's history, earlier fixes.

Each answer is a series of entries from the sessions that `scope` selects.
"""

import heapq
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import sqlalchemy as sa

from ...events.sources import reader_of
from ...events.system.errors import LedgerError, UsageError
from ...events.system.paths import RecordedPath
from ..checks.error_lines import error_in
from ..checks.probes import is_probe
from ..engine.selection import Query, Selection
from ..engine.stored_steps import STEPS, session_steps
from ..engine.views import Views
from ..health.signatures import error_of, one_line
from ..insights.edits import EDITS
from ..insights.errors import ERRORS, FIXES, fixes_of, signature_of
from ..queries.replay import touches
from ..search.best_first import best_steps
from ..search.steps import matching_steps
from ..sessions import SESSIONS, narrow_sessions
from ..steps.authorship import RECALL_OPENING, is_recall, reads_the_web
from ..steps.call import Call
from ..steps.call_text import diff_of
from ..steps.damage import DAMAGED_KIND
from ..steps.step import Step
from ..taken_back import TakenBack
from .results import Entry, place_of, quoted

_SPEAKERS = {"prompt": "user", "command": "user", "message": "agent", "briefing": "brief to a subagent"}
_MARKS = ("interrupt", "compaction", DAMAGED_KIND)
_MOST_FIXES, _MOST_LOOKED_AT = 3, 200


def search(views: Views, scope: Selection, query: str, *, newest_first: bool, only_typed: bool) -> Iterator[Entry]:
    """Yields the best steps of the best sessions, or else the newest steps that hold every word of the query."""
    may_show = recallable_in(views)
    find = matching_steps if newest_first else partial(best_steps, may_show=may_show)
    for step, hit in (pair for pair in find(views, query, scope, only_typed=only_typed) if may_show(pair[0])):
        yield Entry(f"- {place_of(step)}, {_heading(step)}: {quoted(hit['snippet'], 220)}", step.sources)


def stretch(views: Views, scope: Selection, name: str, position: int | None, before: int) -> Iterator[Entry]:
    """Yields a session's steps, from `before` steps ahead of the position, or without one from the start."""
    session_id = session_named(views, scope, name)
    steps = list(filter(recallable_in(views), session_steps(views.connection, session_id)))
    at = min(range(len(steps)), key=lambda index: abs(steps[index].position - (position or 0)), default=0)
    for step in steps[max(0, at - before) if position else 0 :]:
        yield Entry(f"- position {step.position}, {_step_text(step)}", step.sources)


def file_history(views: Views, scope: Selection, path: str) -> Iterator[Entry]:
    """Yields the calls that changed the file or tried to, newest first."""
    path = RecordedPath("").resolve(path.replace(os.sep, "/"))
    # A relative path matches in every worktree.
    path = next(filter(None, (RecordedPath(folder).relative(path) for folder in scope.folders())), path)
    # A script may change a file that its call never names, so the search alone would miss it.
    same_step = (STEPS.c.session_id == EDITS.c.session_id) & (STEPS.c.key == EDITS.c.step_key)
    edited = sa.select(STEPS.c.step).join_from(EDITS, STEPS, same_step).order_by(EDITS.c.at.desc())
    edited = edited.where(EDITS.c.name == os.path.basename(path), EDITS.c.session_id.in_(_sessions_of(scope)))
    changing = filter(recallable_in(views), views.connection.scalars(edited.limit(_MOST_LOOKED_AT)).all())
    naming = (step for step, _ in _matches(views, scope, os.path.basename(path)))
    seen = set()
    for step in heapq.merge(naming, changing, key=lambda step: -step.at):
        if not isinstance(step, Call) or (step.session_id, step.key) in seen:
            continue
        seen.add((step.session_id, step.key))
        is_a_change = step.traits.runs_command and not all(map(is_probe, step.commands))
        if (step.traits.edits_files or is_a_change) and touches(step, path):
            yield Entry(f"- {place_of(step)}, {_step_text(step)}", step.sources)


def earlier_fixes(views: Views, scope: Selection, error: str) -> Iterator[Entry]:
    """Yields the changes between this error and the same command's next success, or else where the error was met."""
    line = error_in(error, or_first_line=True) or error
    # Line numbers and times differ from one occurrence to the next.
    words = " ".join(word for word in re.findall(r"\w+", line) if not word[0].isdigit())
    found = islice(_matches(views, scope, words), _MOST_LOOKED_AT)
    failures = [(step, snippet) for step, snippet in found if isinstance(step, Call) and step.shows_failure]
    places = [(step.session_id, step.position) for step, _ in failures]
    query = sa.select(ERRORS.c.signature).where(sa.tuple_(ERRORS.c.session_id, ERRORS.c.position).in_(places))
    signatures = [signature_of(line), *views.connection.scalars(query)]
    fixes = fixes_of(views, signatures, FIXES.c.session_id.in_(_sessions_of(scope)), _MOST_FIXES)
    is_recallable = recallable_in(views)
    for fix in fixes:
        wanted = {fix["failed_position"], fix["position"], *(change["position"] for change in fix["changes"])}
        steps = session_steps(views.connection, fix["session_id"])
        story = [step for step in steps if step.position in wanted and isinstance(step, Call) and is_recallable(step)]
        lines = [f"  - position {step.position}, {_step_text(step)}" for step in story]
        heading = (
            f"- {place_of(story[0])}: the error, the changes that bear on it, and the call that then succeeded"
            if story
            else ""
        )
        yield Entry("\n".join([heading, *lines]), [position for step in story for position in step.sources])
    for step, snippet in () if fixes else failures[:_MOST_FIXES]:
        yield Entry(f"- {place_of(step)}, met with no fix recorded: {quoted(snippet, 220)}", step.sources)


def _matches(views: Views, scope: Selection, words: str) -> Iterator[tuple[Step, str]]:
    found, is_recallable = matching_steps(views, words, scope), recallable_in(views)
    return ((step, hit["snippet"]) for step, hit in found if is_recallable(step))


def recallable_in(views: Views) -> Callable[[Step], bool]:
    """Returns the test for a step that may be recalled. A turn that the user took back never is."""
    taken_back = TakenBack(views)
    return lambda step: _recallable(step) and step not in taken_back


def _recallable(step: Step) -> bool:
    """False for Hookledger's own words, which would be recalled over and over, and for the text of web pages."""
    if isinstance(step, Call):
        return not (is_recall(step) or reads_the_web(step) or step.pruned)
    return step.kind in (*_SPEAKERS, *_MARKS) and RECALL_OPENING not in step.text and not step.pruned


def _sessions_of(scope: Selection) -> Query:
    return narrow_sessions(sa.select(SESSIONS.c.session_id), scope, everything=True)


def session_named(views: Views, scope: Selection, name: str) -> str:
    """Returns the id that starts with `name`. Another project's session is treated as if it did not exist."""
    query = _sessions_of(scope).where(SESSIONS.c.session_id.startswith(name, autoescape=True))
    found = list(views.connection.scalars(query.order_by(SESSIONS.c.session_id).limit(2))) if name else []
    if not found:
        raise LedgerError("No session of this project has that id. `sessions` and `search` give ids.")
    if len(found) > 1 and found[0] != name:
        raise UsageError("More than one session starts with that id. Give more of it.")
    return str(found[0])


def _heading(step: Step) -> str:
    if not isinstance(step, Call):
        return _SPEAKERS.get(step.kind, step.kind)
    outcome = "failed in its output" if step.failed_in_output else step.outcome
    doubt = ", and its record is altered or damaged" * step.damaged
    return f"{one_line(step.tool, 60)} {quoted(step.path or step.subject, 140)} ({outcome}{doubt})"


def _step_text(step: Step) -> str:
    if not isinstance(step, Call):
        return f"{_heading(step)}: {quoted(step.text, 500)}" if step.text else step.kind
    output = reader_of(step.host).readable(step.output)
    if step.outcome == "denied":
        detail = step.result.user_said
    elif step.shows_failure:
        detail = output[max(0, output.find(error_of(step)[:40])) :]
    else:
        changed = [line for line in diff_of(step).splitlines() if line.startswith(("+", "-"))]
        detail = " | ".join(changed) or (output[-120:] if step.traits.runs_command else "")
    return f"{_heading(step)}: {quoted(detail, 300)}" if detail.strip() else _heading(step)
