"""`import`, which brings transcripts, debug logs and other ledgers' exports into the log, and folds them."""

import os
from typing import Annotated

import typer

from ..events.config.tables import read_settings
from ..events.importing.folders import default_inputs
from ..events.importing.inputs import import_paths
from ..events.importing.streaming import Report
from ..events.proofs.checking import key_in
from ..events.system.home import find_home
from ..hooks.worker.follower import Follower
from ..projections.local_views import compact_views, update_views
from .options import AsJson, current_log
from .output import counted, note, plain, print_json, progress_bar, say

_WORTH_A_SECOND_PROCESS = 4 << 20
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
    report = _import_and_fold(paths, None if key is None else key_in(key).named())
    for export in report.exports:
        note(plain(f"{export['path']} {_about_seal(export)}", one_line=True))
    if as_json:
        print_json(vars(report))
        return
    say(f"Read {counted(report.files, 'file')}: {counted(report.events, 'new event')}, {report.skipped:,} skipped.")
    if report.heartbeats:
        say(f"Left out {report.heartbeats:,} records that only repeat others, such as a running command's heartbeats.")
    if report.erased:
        say(f"Left out {report.erased:,} records of what was erased earlier.")
    if report.excluded_files:
        where = f"{counted(report.excluded, 'record')} in {counted(report.excluded_files, 'file')}"
        say(f"Left out {where}, because config.toml excludes their project.")
    for skipped in report.reasons[:20]:
        line = f", line {skipped['line']}" if skipped["line"] else ""
        say("  " + plain(f"{skipped['path']}{line}: {skipped['reason']}", one_line=True))
    if report.skipped > 20:
        say("  ... and more; --json lists them.")


def _about_seal(export: dict[str, object]) -> str:
    if export["signer"]:
        return f"is sealed with the key {export['signer']}"
    if export["sealed"]:
        return "is sealed, but does not name its key. Pass --key to check who sealed it."
    return "has no seal, so nothing shows who made it, or that no line was dropped."


def _import_and_fold(paths: list[str], key: str | None) -> Report:
    """Appends in this process while another folds. With more than two cores, others parse and redact."""
    follower, cores = Follower(find_home()), os.cpu_count() or 1
    can_follow = cores > 1 and os.name == "posix"
    try:
        if can_follow and any(map(os.path.isdir, paths)):
            follower.start()  # it loads its code while this process opens the log and looks through the files
        with current_log() as log:
            with progress_bar("Importing") as progress:

                def advance(done: int, total: int) -> None:
                    progress(done, total)
                    if can_follow and total >= _WORTH_A_SECOND_PROCESS:
                        follower.nudge()

                report = import_paths(log, paths, advance, processes=max(0, min(2, cores - 2)), key=key)
            with progress_bar("Building views") as progress:
                update_views(log, progress)
            if report.events > max(_WORTH_COMPACTING, log.last_position() // 2):
                compact_views(log.home)
            follower.stop(0)  # before the log closes, so that this process empties its write-ahead log
    finally:
        follower.stop(0)
    return report
