"""`prune` and `forget`."""

import os
import sys
from collections.abc import Collection
from typing import Annotated

import typer

from ...events.erasing.damage import damaged_events
from ...events.erasing.other_logs import set_aside_logs, set_aside_paths
from ...events.erasing.plans import Erasure, wanted_text
from ...events.store.log import Log
from ...events.store.own_events import cleaner_for
from ...events.system import layout
from ...events.system.errors import LedgerError, UsageError
from ...events.system.files import remove
from ...events.system.home import Home
from ...events.system.text import decode_text
from ...hooks.background.intake import sweep_abandoned
from ...projections.ledger.erasing import copies_to_delete, erase, require_room
from ...projections.ledger.forgetting import files_naming, plan_forgetting_sessions, plan_forgetting_text, plan_prune
from ...projections.ledger.mending import record_loss
from ...projections.local_views import open_views
from ...projections.sessions import find_session
from ..options import AsJson, DryRun, Yes, confirm, current_log, find_project
from ..output import counted, note, plain, print_json, say
from ..setup.host_settings import all_targets
from ..times import parse_time
from .backups import backup, restore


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
        _carry_out(log, erasure, (), dry_run=dry_run, yes=yes, as_json=as_json)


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
    with current_log() as log:
        wanted = None if text is None else wanted_text(text, cleaner_for(log.home))
        sweep_abandoned(log.home, 2)
        if wanted and text:
            _record_damage(log, dry_run=dry_run, yes=yes)
            erasure = plan_forgetting_text(log, text, may_import=not dry_run)
            files = files_naming(log.home, lambda content: wanted.is_in([content]))
        else:
            erasure, files = _plan_for_sessions(log, session, project, may_import=not dry_run)
            _record_damage(log, dry_run=dry_run, yes=yes)  # only now, since a lost event no longer names its session
        _carry_out(log, erasure, files, dry_run=dry_run, yes=yes, as_json=as_json)


def _record_damage(log: Log, *, dry_run: bool, yes: bool) -> None:
    """A damaged body cannot be searched, and yet its bytes and the views may hold what is to be forgotten."""
    if damaged := damaged_events(log):
        note(f"Damage has made {counted(len(damaged), 'event')} unreadable.")
        if not dry_run:
            confirm("Record that loss, and erase the remains, which cannot be searched?", yes)
            record_loss(log, damaged)


def _plan_for_sessions(
    log: Log, session: str | None, project: str | None, *, may_import: bool
) -> tuple[Erasure, list[str]]:
    with open_views(log) as views:
        folder = find_project(views, project) if project else None
        try:
            named = [] if session is None else [find_session(views, session)]
        except LedgerError:
            if not (named := _unfolded_sessions(log, str(session))):
                raise
    erasure = plan_forgetting_sessions(log, named, folder, may_import=may_import)
    names = [name for kind, name in erasure.barred if kind == "session"]
    files = files_naming(log.home, lambda content: any(f'"{name}"' in content for name in names))
    copies = (
        target.backup_path(log.home) for target in (all_targets(folder) if folder else ()) if target.scope != "user"
    )
    return erasure, sorted({*files, *filter(os.path.exists, copies)})


def _unfolded_sessions(log: Log, prefix: str) -> list[str]:
    """The one session with that prefix, if the views lack it: it is in a set-aside log, or its bodies are damaged."""
    with set_aside_logs(log.home) as others:
        found = {name for held in (log, *others) for name in held.session_ids_around(prefix) if name}
    return list(found) if len(found) == 1 else []


def _carry_out(log: Log, erasure: Erasure, files: Collection[str], *, dry_run: bool, yes: bool, as_json: bool) -> None:
    """`files` are the ledger's smaller files that go too."""
    copies = [*(copies_to_delete(log.home) if erasure.events else ()), *filter(_is_a_copy, files)]
    only = f"session {plain(min(erasure.sessions), one_line=True)}" if len(erasure.sessions) == 1 else ""
    extent = f"{counted(erasure.events, 'event')} from {only or counted(len(erasure.sessions), 'session')}"
    extent += f", and {counted(len(copies), 'automatic backup file')}" if copies else ""
    size, matches = _size(log.home), bool(erasure.events or copies)
    if not dry_run:
        if erasure.events:
            require_room(log.home)
        if matches:
            confirm(f"Erase {extent}? This cannot be undone.", yes)
        for path in files:
            remove(path)
        erase(log, erasure)
    freed = max(0, size - _size(log.home))
    if as_json:
        counts = {"events": erasure.events, "sessions": len(erasure.sessions), "backups": len(copies)}
        print_json({"dry_run": dry_run, **counts, "bytes_freed": freed})
    elif not matches:
        say("Nothing matches.")
    else:
        say(f"Would erase {extent}." if dry_run else f"Erased {extent}, freeing {freed / 1e6:,.1f} MB.")
    if erasure.events and erasure.by == "forget" and not dry_run:
        note("The host's transcripts, and any backups, exports or team ledger of yours, still hold their own copies.")
    _name_unreadable_logs(log.home)


def _is_a_copy(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == layout.BACKUPS


def _name_unreadable_logs(home: Home) -> None:
    with set_aside_logs(home) as others:
        readable = {other.home.log for other in others if not damaged_events(other)}
    for path in sorted({*set_aside_paths(home)} - readable):
        note(f"{path} is damaged, so it could not be searched in full. Delete it once you need nothing from it.")


def _size(home: Home) -> int:
    paths = (path + suffix for path in (home.log, home.views) for suffix in ("", "-wal"))
    return sum(os.path.getsize(path) for path in paths if os.path.exists(path))


def register(app: typer.Typer) -> None:
    for command in (prune, forget, backup, restore):
        app.command()(command)
