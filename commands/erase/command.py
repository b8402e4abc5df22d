"""`prune` and `forget`, which erase recorded text by its age, or by session, project or content."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from ...events.copies.looking import is_within
from ...events.copies.removing import copies_holding
from ...events.erasing.damage import damaged_events
from ...events.erasing.other_logs import set_aside_logs, set_aside_paths
from ...events.erasing.plans import Erasure, wanted_text
from ...events.store.log import Log
from ...events.store.own_events import cleaner_for
from ...events.store.scrubbing import size_with_wal
from ...events.system import layout
from ...events.system.errors import LedgerError, UsageError
from ...events.system.home import Home
from ...events.system.text import decode_text
from ...hooks.background.intake import sweep_abandoned
from ...projections.engine.views import Views
from ...projections.ledger.erasing import copies_to_delete, erase, require_room
from ...projections.ledger.forgetting import (
    files_naming,
    files_naming_sessions,
    plan_forgetting_sessions,
    plan_forgetting_text,
    plan_prune,
)
from ...projections.ledger.mending import record_loss
from ...projections.local_views import open_views
from ...projections.sessions import list_projects
from ..options import confirm, current_log, find_project, select_project
from ..output import counted, note, plain, print_json, say
from ..parameters import AsJson, DryRun, Yes
from ..setup.host_settings import all_targets
from ..times import parse_time


def prune(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 90d or 12w, or a date.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase the text of old sessions. Who decided each call, and the token totals, are kept."""
    before = parse_time(older_than)
    with current_log() as log, set_aside_logs(log.home) as others:
        with open_views(log) as views:
            erasure = plan_prune(log, views, before)
        _carry_out(log, others, erasure, (), dry_run=dry_run, yes=yes, as_json=as_json)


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
    text = decode_text(sys.stdin.buffer.read(), "the text on stdin") if text == "-" else text
    with current_log() as log, set_aside_logs(log.home) as others:
        wanted = None if text is None else wanted_text(text, cleaner_for(log.home))
        sweep_abandoned(log.home, 2)
        if wanted and text:
            _record_damage(log, dry_run=dry_run, yes=yes)
            erasure = plan_forgetting_text(log, others, text, may_import=not dry_run)
            files = files_naming(log.home, lambda content: wanted.is_in([content]))
            files += copies_holding(log.home, lambda content: wanted.is_in([content]))
        else:
            with open_views(log) as views:
                folder = _project_to_forget(views, project) if project else None
            erasure = plan_forgetting_sessions(log, others, session, folder, may_import=not dry_run)
            files = sorted({*files_naming_sessions(log.home, erasure), *_copies_of_settings(log.home, folder)})
            _record_damage(log, dry_run=dry_run, yes=yes)  # only now, since a lost event no longer names its session
        _carry_out(log, others, erasure, files, dry_run=dry_run, yes=yes, as_json=as_json)


def _project_to_forget(views: Views, name: str) -> str:
    """Returns the one folder that is meant, and names the other folders in which its repository has sessions."""
    folder = None
    try:
        return (folder := find_project(views, name))
    finally:  # a folder that was renamed may have no sessions under its new name, which is an error
        with suppress(LedgerError):
            for other in sorted({*select_project(views, name).folders()} & {*list_projects(views)} - {folder}):
                note(f"The same repository also has sessions in {other}. They stay until you name that folder.")


def _record_damage(log: Log, *, dry_run: bool, yes: bool) -> None:
    """Erases damaged bodies first. They cannot be searched, yet may hold what is to be forgotten."""
    if damaged := damaged_events(log):
        note(f"Damage has made {counted(len(damaged), 'event')} unreadable.")
        if not dry_run:
            confirm("Record that loss, and erase the remains, which cannot be searched?", yes)
            record_loss(log, damaged)


def _copies_of_settings(home: Home, project: str | None) -> list[str]:
    """Returns the copies that `init` kept of the project's settings for its hosts."""
    targets = (target for target in all_targets(project) if target.scope != "user") if project else ()
    return [path for target in targets if os.path.exists(path := target.backup_path(home))]


def _carry_out(
    log: Log, others: Sequence[Log], erasure: Erasure, files: Sequence[str], *, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Asks, erases and says what went. `files` are the ledger's smaller files that go too."""
    copies = [path for path in files if os.path.basename(os.path.dirname(path)) == layout.BACKUPS]
    copies += copies_to_delete(log.home) if erasure.events else ()
    only = f"session {plain(min(erasure.sessions), one_line=True)}" if len(erasure.sessions) == 1 else ""
    extent = f"{counted(erasure.events, 'event')} from {only or counted(len(erasure.sessions), 'session')}"
    extent += f", and {counted(len(copies), 'automatic backup file')}" if copies else ""
    of_files = sum(is_within(path, log.home.path(layout.COPIES)) for path in files)
    extent += f", and {of_files:,} of the copies of working files" * bool(of_files)
    size, matches = size_with_wal(log.home.log, log.home.views), bool(erasure.events or copies or of_files)
    if not dry_run:
        if erasure.events:
            require_room(log.home)
        if matches:
            confirm(f"Erase {extent}? This cannot be undone.", yes)
        erase(log, erasure, files)
    freed = max(0, size - size_with_wal(log.home.log, log.home.views))
    if as_json:
        counts = {"events": erasure.events, "sessions": len(erasure.sessions), "backups": len(copies)}
        counts["copies"] = of_files
        print_json({"dry_run": dry_run, **counts, "bytes_freed": freed})
    elif not matches:
        say("Nothing matches.")
    else:
        say(f"Would erase {extent}." if dry_run else f"Erased {extent}, freeing {freed / 1e6:,.1f} MB.")
    if erasure.events and erasure.by == "forget" and not dry_run:
        note("The host's transcripts, and any backups, exports or team ledger of yours, still hold their own copies.")
    searched = {other.home.log for other in others if not damaged_events(other)}
    for path in sorted({*set_aside_paths(log.home)} - searched):
        note(f"{path} is damaged, so it could not be searched in full. Delete it once you need nothing from it.")
