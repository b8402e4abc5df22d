"""`backup` and `restore`, which copy the log to a file and put such a copy back in its place."""

import os
from typing import Annotated

import typer

from ...events.system.home import find_home
from ...hooks import faults
from ...hooks.worker.control import stop_worker
from ...projections.ledger import backups
from ..options import confirm, current_log
from ..output import counted, note, print_result
from ..parameters import AsJson, Yes


def backup(
    path: Annotated[str, typer.Argument(help="A file, or a folder to put a dated one in.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Write a consistent copy of the log, while hooks go on running."""
    path = backups.backup_path(find_home(), path)
    if os.path.exists(path):
        confirm(f"Replace {path}?", yes)
    with current_log() as log:
        events = backups.write_backup(log, path)
    words = f"Wrote {events:,} events to {path}. `hookledger restore` puts them back."
    print_result({"path": path, "events": events}, words, as_json=as_json)


def restore(
    path: Annotated[str, typer.Argument(help="A file that `backup` wrote.")], yes: Yes = False, as_json: AsJson = False
) -> None:
    """Verify a backup, and put it in the log's place. The present log is kept aside."""
    home = find_home()
    if os.path.exists(home.log):
        confirm(f"Put {path} in the place of {home.log}?", yes)
    result, aside, erasures_kept, unsearched = backups.restore(home, os.path.abspath(path), lambda: stop_worker(home))
    faults.clear_faults(home)  # they were the old log's, and their breakers would keep hooks from the new one
    outcome = {"replaced": aside, "erasures_kept": erasures_kept, "unsearched": unsearched}
    words = f"Restored {counted(result.events, 'event')}." + (f" The old log is now {aside}." if aside else "")
    print_result({"events": result.events, "head": result.head, **outcome}, words, as_json=as_json)
    if result.lost:
        note(f"The bodies of {counted(result.lost, 'event')} in it were lost to damage.")
    if not erasures_kept:
        note("No readable log says what was forgotten since this backup. If anything was, `forget` it again.")
    if unsearched:
        note(
            f"This backup has {counted(unsearched, 'event')} that the ledger did not hold at its last `forget`. "
            "If that was of a text, `forget` it again."
        )
