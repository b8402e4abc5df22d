"""`prune`, `forget`, `backup` and `restore`."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from ...events.config.tables import read_settings
from ...events.importing.transcript_tails import read_transcripts, transcripts_named_by
from ...events.store.backup import copy_database
from ...events.store.envelope import Event
from ...events.store.erasure import Erasure, plan_sessions, plan_text
from ...events.store.log import Log
from ...events.store.log_reader import Match
from ...events.store.own_events import cleaner_for
from ...events.system.errors import LedgerError, UsageError
from ...events.system.home import Home, find_home
from ...events.system.text import decode_text
from ...hooks.background.intake import sweep_abandoned
from ...hooks.background.retention import plan_prune
from ...projections.engine.selection import Selection
from ...projections.ledger.erasing import copies_to_delete, erase, require_room, set_aside_logs
from ...projections.local_views import open_views
from ...projections.recall.following import recalls_of, sessions_that_recalled, with_recalls
from ...projections.sessions import find_session, list_sessions
from ..options import AsJson, DryRun, Yes, confirm, current_log, find_project
from ..output import counted, note, print_json, say
from ..times import parse_time
from .restore import restore as restore_log


def prune(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 90d or 12w, or a date.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase the text of old sessions. Who decided each call, and the token totals, are kept."""
    before = parse_time(older_than)
    with current_log() as log:
        with open_views(log) as views:
            erasure = plan_prune(log, views, before)
        _carry_out(log, erasure, dry_run=dry_run, yes=yes, as_json=as_json)


def forget(
    session: Annotated[str | None, typer.Option(help="An id, a unique prefix, or `last`.")] = None,
    project: Annotated[str | None, typer.Option(help="A folder in the project, or its name.")] = None,
    text: Annotated[str | None, typer.Option(help="Every event that holds it. `-` reads it from stdin.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase a session, a project or a text, and everything that quotes it."""
    if sum(value is not None for value in (session, project, text)) != 1 or "" in (session, project):
        raise UsageError("Give one of --session, --project and --text.")
    with current_log() as log, _naming_what_is_left(log.home):
        sweep_abandoned(log.home, 2)
        if text is not None:
            text = decode_text(sys.stdin.buffer.read()) if text == "-" else text
            erasure = plan_text(log, text, cleaner_for(log.home), None if dry_run else partial(_complete_sessions, log))
        else:
            with open_views(log) as views:
                folder = find_project(views, project) if project else None
                listed = [row["session_id"] for row in list_sessions(views, Selection(folder))] if folder else []
                named = [] if session is None else [find_session(views, session)]
            unlisted = log.sessions(Match(repository=folder)) if folder else {}
            erasure = plan_sessions(log, sorted({*named, *listed, *unlisted}), folder)
        _carry_out(log, _following_recalls(log, erasure, dry_run), dry_run=dry_run, yes=yes, as_json=as_json)


def _following_recalls(log: Log, erasure: Erasure, dry_run: bool) -> Erasure:
    with open_views(log) as views:
        session_ids = sessions_that_recalled(views)
    if (recalls := recalls_of(log, erasure, session_ids)) and not dry_run:
        _complete_sessions(log, recalls)
        recalls = recalls_of(log, erasure, session_ids)
    return with_recalls(log, erasure, recalls) if recalls else erasure


@contextmanager
def _naming_what_is_left(home: Home) -> Iterator[None]:
    """An erasure deletes these, but there is none unless the log itself has a match."""
    try:
        yield
    finally:
        for path in set_aside_logs(home):
            note(f"{path} was set aside and is not searched. If it may hold what you mean to forget, delete it.")


def _complete_sessions(log: Log, holding: list[Event]) -> None:
    """Their transcripts up to now will be barred from import, so take in the harmless rest first."""
    if read_settings(log.home)[0].read_transcripts:
        read_transcripts(log, transcripts_named_by(holding))


def _carry_out(log: Log, erasure: Erasure, *, dry_run: bool, yes: bool, as_json: bool) -> None:
    copies = copies_to_delete(log.home) if erasure.events else []
    extent = f"{counted(erasure.events, 'event')} from {counted(len(erasure.sessions), 'session')}"
    extent += f", and {counted(len(copies), 'automatic backup file')}" if copies else ""
    extent += ", among them a log that `restore` set aside" if copies and set_aside_logs(log.home) else ""
    size = _size(log.home)
    if not dry_run:
        if erasure.events:
            require_room(log.home)
            confirm(f"Erase {extent}? This cannot be undone.", yes)
        erase(log, erasure)
    freed = max(0, size - _size(log.home))
    if as_json:
        counts = {"events": erasure.events, "sessions": len(erasure.sessions), "backups": len(copies)}
        print_json({"dry_run": dry_run, **counts, "bytes_freed": freed})
    elif not erasure.events:
        say("Nothing matches.")
    else:
        say(f"Would erase {extent}." if dry_run else f"Erased {extent}, freeing {freed / 1e6:,.1f} MB.")
    if erasure.events and erasure.by == "forget" and not dry_run:
        note("The host's transcripts, and any backups, exports or team ledger of yours, still hold their own copies.")


def _size(home: Home) -> int:
    paths = (path + suffix for path in (home.log, home.views) for suffix in ("", "-wal"))
    return sum(os.path.getsize(path) for path in paths if os.path.exists(path))


def backup(
    path: Annotated[str, typer.Argument(help="A file, or a folder to put a dated one in.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Write a consistent copy of the log, while hooks go on running."""
    if os.path.isdir(path):
        path = os.path.join(path, time.strftime("hookledger-%Y%m%d-%H%M%S.db"))
    path, home = os.path.abspath(path), find_home()
    if os.path.dirname(os.path.realpath(path)) == os.path.realpath(home.folder):
        raise UsageError("That is the ledger's own folder. Put the backup somewhere else.")
    if not os.path.isdir(os.path.dirname(path)):
        raise LedgerError(f"The folder {os.path.dirname(path)} does not exist.")
    if os.path.exists(path):
        confirm(f"Replace {path}?", yes)
    with current_log():
        events = copy_database(home.log, path)
    if as_json:
        print_json({"path": path, "events": events})
    else:
        say(f"Wrote {events:,} events to {path}. `hookledger restore` puts them back.")


def restore(
    path: Annotated[str, typer.Argument(help="A file that `backup` wrote.")], yes: Yes = False, as_json: AsJson = False
) -> None:
    """Verify a backup, and put it in the log's place. The present log is kept aside."""
    home = find_home()
    if os.path.exists(home.log):
        confirm(f"Put {path} in the place of {home.log}?", yes)
    result, aside, erasures_kept = restore_log(home, os.path.abspath(path))
    if as_json:
        print_json({"events": result.events, "head": result.head, "replaced": aside, "erasures_kept": erasures_kept})
    else:
        say(f"Restored {result.events:,} events." + (f" The log that they replace is now {aside}." if aside else ""))
    if not erasures_kept:
        note("No readable log says what was forgotten since this backup. If anything was, `forget` it again.")


def register(app: typer.Typer) -> None:
    for command in (prune, forget, backup, restore):
        app.command()(command)
