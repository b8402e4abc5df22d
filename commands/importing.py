"""`import`, which brings transcripts, debug logs and other ledgers' exports into the log, and folds them."""

import os
from typing import Annotated

import typer

from ..events.config.tables import read_settings
from ..events.importing.folders import default_inputs
from ..events.importing.inputs import import_paths
from ..events.importing.streaming import Bulk, Report
from ..events.proofs.checking import key_in
from ..events.store.log import Log
from ..events.system.home import find_home
from ..events.system.workers import started_workers
from ..projections.local_views import open_views
from ..projections.sessions import SESSIONS
from ..projections.view_updates import FoldAlongside, compact_views
from .options import current_log
from .output import counted, note, plain, print_json, progress_bar, say
from .parameters import AsJson

_WORTH_COMPACTING = 10_000


def import_(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH", help="By default, the hosts' own folders.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(help="The key that must have sealed an export, as `checkpoint` prints it, or a file of it."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bring in past transcripts, old debug logs, or another ledger's export."""
    paths = paths or list(filter(os.path.isdir, default_inputs()))
    if not paths:
        note(f"There are no transcripts in {' or '.join(default_inputs())}. Name a file or folder to import.")
    if problem := read_settings(find_home())[1]:
        note(f"hookledger: {problem}")
    report, sessionless = _import_and_fold(paths, None if key is None else key_in(key).named())
    for export in report.exports:
        note(plain(f"{export['path']} {_about_seal(export)}", one_line=True))
    if as_json:
        counts = {name: value for name, value in vars(report).items() if name != "sessions_by_file"}
        print_json(counts | {"made_no_session": sessionless})
        return
    say(f"Read {counted(report.files, 'file')}: {counted(report.events, 'new event')}, {report.skipped:,} skipped.")
    if report.heartbeats:
        say(f"Left out {report.heartbeats:,} records that only repeat others, such as a running command's heartbeats.")
    if report.erased:
        say(f"Left out {report.erased:,} records of what was erased earlier.")
    if report.excluded_files:
        where = f"{counted(report.excluded, 'record')} in {counted(report.excluded_files, 'file')}"
        say(f"Left out {where}, because config.toml excludes their project.")
    reasons = [
        "{path}, line {line}: {reason}".format(**skipped) if skipped["line"] else "{path}: {reason}".format(**skipped)
        for skipped in report.reasons
    ]
    _say_first(reasons, 20)
    if sessionless:
        say(
            f"The records of {counted(len(sessionless), 'file')} made no session, since they tell of no prompt or call:"
        )
        _say_first(sessionless, 5)
    if report.passed_over:
        say(f"Passed over {counted(report.passed_over, 'other file')} with no sign of a session.")


def _say_first(lines: list[str], most: int) -> None:
    for line in lines[:most]:
        say("  " + plain(line, one_line=True))
    if len(lines) > most:
        say("  ... and more; --json lists them.")


def _about_seal(export: dict[str, object]) -> str:
    if export["signer"]:
        return f"is sealed with the key {export['signer']}"
    if export["sealed"]:
        return "is sealed, but does not name its key. Pass --key to check who sealed it."
    return "has no seal, so nothing shows who made it, or that no line was dropped."


def _import_and_fold(paths: list[str], key: str | None) -> tuple[Report, list[str]]:
    """Returns the report, and the files whose new records belong to no session.

    This process only stores what the workers prepare and fold.
    """
    with started_workers(no_database_is_open=True) as workers, current_log() as log:
        with FoldAlongside(log, workers) as fold:
            with progress_bar("Catching up") as progress:
                fold.catch_up(progress)
            with progress_bar("Importing") as progress:
                report = import_paths(log, paths, Bulk(workers, progress, fold.keep_up), key)
            with progress_bar("Building views") as progress:
                fold.catch_up(progress)
        if report.events > max(_WORTH_COMPACTING, log.last_position() // 2):
            compact_views(log.home)
        return report, _files_without_a_session(log, report)


def _files_without_a_session(log: Log, report: Report) -> list[str]:
    if not report.sessions_by_file:
        return []
    with open_views(log) as views:
        known = set(views.connection.scalars(SESSIONS.select().with_only_columns(SESSIONS.c.session_id)))
    return [path for path, session_ids in report.sessions_by_file.items() if known.isdisjoint(session_ids)]
