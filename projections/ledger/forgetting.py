"""Plans which events and files `forget` (a text, session or project) and `prune` (old sessions) will erase."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...events.config.tables import read_settings
from ...events.erasing.ledger_files import files_of
from ...events.erasing.other_logs import set_aside_logs
from ...events.erasing.plans import Erasure, joined, plan, plan_parts, plan_sessions, plan_text
from ...events.erasing.tombstones import Names
from ...events.importing.known_transcripts import read_transcripts, transcripts_read_before
from ...events.importing.transcript_tails import transcripts_named_by
from ...events.own import PrunedSummary
from ...events.sources.reader import OWN
from ...events.store.envelope import Event
from ...events.store.log import Log
from ...events.store.log_reader import LogReader, Match
from ...events.store.own_events import cleaner_for
from ...events.system import layout
from ...events.system.errors import LedgerError
from ...events.system.home import Home
from ..engine.selection import Selection
from ..engine.views import Views
from ..local_views import open_views
from ..recall.following import recalls_of, sessions_that_recalled
from ..sessions import SESSIONS, find_session, list_sessions
from .shared_history import held_by_forks


def plan_forgetting_text(log: Log, others: Sequence[Log], text: str, *, may_import: bool) -> Erasure:
    """Plans to erase each event that holds the text. With `may_import`, new transcript lines are imported first."""
    cleaner = cleaner_for(log.home)
    if may_import:
        read_transcripts(log, transcripts_read_before(log.home))
    here = plan_text(log, text, cleaner, partial(_complete_sessions, log) if may_import else None)
    return _following_recalls(log, joined(here, *(plan_text(other, text, cleaner) for other in others)), may_import)


def plan_forgetting_sessions(
    log: Log, others: Sequence[Log], session: str | None, project: str | None, *, may_import: bool
) -> Erasure:
    """Plans for the session that the user named, or for all sessions of the project."""
    with open_views(log) as views:
        named = [] if session is None else [_find_session(views, others, session)]
        session_ids = set(named)
        if project:
            session_ids.update(row["session_id"] for row in list_sessions(views, Selection(project)))
            session_ids.update(*(held.sessions(Match(repository=[project])) for held in (log, *others)))
        erasure = joined(*(plan_sessions(held, sorted(session_ids), project) for held in (log, *others)))
        if copies := held_by_forks(views, log.home, named):
            erasure = joined(erasure, plan_parts(log, copies))
    return _following_recalls(log, erasure, may_import)


def _find_session(views: Views, others: Sequence[Log], name: str) -> str:
    """Also finds a session that the views lack, because it is in a set-aside log or its bodies are damaged."""
    try:
        return find_session(views, name)
    except LedgerError:
        found = {match for log in (views.log, *others) for match in log.session_ids_around(name) if match}
        if len(found) != 1:
            raise
        return found.pop()


def plan_prune(log: Log, views: Views, before: int) -> Erasure:
    """Plans to erase the sessions that were last active before that time, and equally old events of no session."""
    folded = {row.session_id: row.last_at for row in views.connection.execute(SESSIONS.select())}
    with set_aside_logs(log.home) as others:
        last_active = {name: folded.get(name) or at for name, at in _last_events(log).items()}
        for name, at in (pair for other in others for pair in _last_events(other).items()):
            last_active[name] = max(at, last_active.get(name, 0))
        old = sorted(name for name, at in last_active.items() if at < before)
        barred: Names = {("session", name): before for name in old}
        return joined(*(plan(held, "prune", _prunable(held, old, before), barred) for held in (log, *others)))


def _last_events(log: LogReader) -> dict[str, int]:
    return {name: at for name, (_, at) in log.sessions(Match(but_type=PrunedSummary.type)).items()}


def _prunable(log: LogReader, session_ids: Iterable[str], before: int) -> Iterable[Event]:
    for session_id in session_ids:
        yield from log.matching(Match(session_id=session_id, but_type=PrunedSummary.type))
    yield from log.matching(Match(sessionless=True, before=before, but_format=OWN))


def files_naming(home: Home, is_named_in: Callable[[str], bool]) -> list[str]:
    """Returns the ledger's smaller files that hold what is being forgotten, such as a copy of a project's settings."""
    found = []
    for path in files_of(home, layout.DELETE_IF_NAMED):
        with suppress(FileNotFoundError):
            data = Path(path).read_bytes()  # An earlier release may have kept a backup of JSON in UTF-16.
            found += [path] if is_named_in(data.decode(json.detect_encoding(data), "replace")) else []
    return found


def files_naming_sessions(home: Home, erasure: Erasure) -> list[str]:
    names = [f'"{name}"' for kind, name in erasure.barred if kind == "session"]
    return files_naming(home, lambda content: any(name in content for name in names))


def _following_recalls(log: Log, erasure: Erasure, may_import: bool) -> Erasure:
    """Adds to the plan the events of other sessions that recalled the erased text over MCP."""
    with open_views(log) as views:
        session_ids = sessions_that_recalled(views)
    if (recalls := recalls_of(log, erasure, session_ids)) and may_import:
        _complete_sessions(log, recalls)
        recalls = recalls_of(log, erasure, session_ids)
    return joined(erasure, plan_parts(log, recalls))


def _complete_sessions(log: Log, events: list[Event]) -> None:
    """Imports the transcripts that these hook events name, since those hold the same words again."""
    if read_settings(log.home)[0].read_transcripts:
        read_transcripts(log, transcripts_named_by(events))
