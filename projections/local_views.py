"""Opens the ledger's views for a query. The code that folds them is loaded only if they are behind the log."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import sqlalchemy as sa

from ..events.store.connections import is_unwritable
from ..events.store.envelope import Event
from ..events.store.log import Log
from ..events.store.log_reader import LogReader
from ..events.system.errors import ViewsDiscarded
from ..events.system.home import Home
from .engine.bookkeeping import CHECKPOINTS
from .engine.views import Progress, Views, sqlite_engine
from .views_file import discard_views, folded_up_to, import_lock, is_broken_view, views_lock


@contextmanager
def open_views(
    log: Log, progress: Progress | None = None, *, if_importing: Callable[[], None] | None = None
) -> Iterator[Views]:
    """Yields one snapshot of the views, caught up with the log. Raises ViewsDiscarded if they prove damaged.

    With `if_importing`, it does not wait for an import that is under way. It calls that, and yields what is there.
    """
    connection = None if log.read_only else _caught_up(log, progress, if_importing)
    if connection is None:
        from .view_updates import views_without_writing

        with views_without_writing(log, progress) as views:
            yield views
        return
    with connection:
        file = _views_inode(log.home)
        try:
            connection.execute(CHECKPOINTS.select())
            yield Views(connection, log, _views_of)
        except sa.exc.DBAPIError as error:
            if not is_broken_view(error):
                raise
            with views_lock(log.home):
                if _views_inode(log.home) == file:  # or else another process has replaced it already
                    discard_views(log.home)
            raise ViewsDiscarded(error.orig) from error


def _views_of(log: LogReader, events: Iterable[Event], only: Collection[str] = ()) -> AbstractContextManager[Views]:
    from .view_updates import built_in_views_of

    return built_in_views_of(log, events, only)


def _caught_up(log: Log, progress: Progress | None, if_importing: Callable[[], None] | None) -> sa.Connection | None:
    """Brings `views.db` level with the log and connects to it. Returns None if the disk has no room for that."""
    try:
        last, reached = log.last_position(), folded_up_to(log)
        if if_importing and reached is not None and import_lock(log.home).held_elsewhere():
            if_importing()
        elif reached is None or reached < last:
            from .view_updates import update_views_quickly

            update_views_quickly(log, progress)
        return sqlite_engine(log.home.views).connect()
    except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
        if not is_unwritable(getattr(error, "orig", error)):
            raise
    return None


def _views_inode(home: Home) -> int | None:
    with suppress(OSError):
        return os.stat(home.views).st_ino
    return None
