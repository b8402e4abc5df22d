"""The options that `diff` and `undo` share, and how they choose a session's changes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

from ...events.config.tables import read_settings
from ...events.copies.looking import is_within, without_links
from ...events.copies.store import Copies
from ...events.store.log import Log
from ...events.system.errors import LedgerError, UsageError
from ...events.system.home import Home
from ...events.system.keys import as_argument
from ...hooks.copies.pending import scan_what_is_pending
from ...projections.engine.selection import Selection
from ...projections.engine.views import Views
from ...projections.files.changes import Extent, SessionChanges, session_changes
from ...projections.local_views import open_views
from ...projections.sessions import find_session, last_session
from ..options import current_log, this_project
from ..output import note, plain, progress_bar

SessionName = Annotated[
    str, typer.Argument(metavar="SESSION", help="An id, a unique prefix, or `last` for this project's latest.")
]
Paths = Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Only these files or folders.")]
Start = Annotated[int | None, typer.Option("--from", metavar="POSITION", min=0, help="From this step on.")]
Only = Annotated[int | None, typer.Option(metavar="POSITION", min=0, max=1 << 62, help="Only this step.")]
Unsure = Annotated[
    bool, typer.Option("--unsure", help="Also what may be someone else's, such as a change between two calls.")
]


def copies_of(home: Home) -> Copies:
    return Copies(home, read_settings(home)[0].copies)


@contextmanager
def up_to_date() -> Iterator[tuple[Log, Views]]:
    """Opens the ledger once every change so far is in it, even those of a call that has not ended."""
    with current_log() as log:
        if not log.read_only:
            scan_what_is_pending(log.home, also_running_calls=True)
        with progress_bar("Catching up") as progress, open_views(log, progress) as views:
            yield log, views


def session_named(views: Views, name: str, *, only_here: bool = False) -> str:
    """`last` is this project's latest. If it has none, it is the latest of any, unless `only_here` is set."""
    if name == "last" and (latest := last_session(views, Selection(this_project()))):
        return latest
    found = find_session(views, name)
    if name == "last" and only_here:
        raise LedgerError(f"This project has no session. For the latest of any project, name it: {as_argument(found)}.")
    if name == "last":
        note(f"This project has no session, so this is the latest of any project: {as_argument(found)}.")
    return found


def chosen_changes(views: Views, session_id: str, extent: Extent) -> tuple[SessionChanges, Extent]:
    """Also returns the extent with its paths made absolute. Outside the session's folder, they start from there."""
    found = session_changes(views, session_id, extent._replace(paths=()))
    if not extent.paths:
        return found, extent
    if "" in extent.paths:
        raise UsageError("One of the paths is empty. To mean every file, give no path.")
    for path in extent.paths:
        meant = list(_absolute([path], found.root))
        if not found.gaps and not any(is_within(changed, whole) for whole in meant for changed in found.by_path):
            note(f"The chosen calls did not change {plain(path, one_line=True)}.")
    extent = extent._replace(paths=list(_absolute(extent.paths, found.root)))
    return session_changes(views, session_id, extent), extent


def _absolute(paths: Sequence[str], root: str) -> Iterator[str]:
    for path in map(os.path.expanduser, paths):
        yield without_links(path)
        yield os.path.realpath(path)
        with suppress(OSError):
            if root and not is_within(os.path.realpath(os.getcwd()), root):
                yield os.path.normpath(os.path.join(root, path))
