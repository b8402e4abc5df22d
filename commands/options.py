"""Acts on the options that commands share, such as filters, and opens the log and the views for a command."""

import os
import sqlite3
from collections.abc import Iterator, Sized
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import typer

from ..events.sources.places import describe_place, project_at, project_of
from ..events.store.connections import is_unwritable
from ..events.store.log import Log
from ..events.store.log_file import DamagedLog
from ..events.store.log_reader import LogReader
from ..events.store.spool import spooled
from ..events.system.errors import LedgerError, UsageError
from ..events.system.home import find_home
from ..events.system.paths import RecordedPath
from ..hooks.background.intake import take_in_late_events
from ..hooks.copies.pending import scan_what_is_pending
from ..hooks.hosts import HOSTS
from ..migrations import open_log
from ..projections.checkouts import Checkout, checkout_in
from ..projections.engine.selection import EVERYTHING, Selection
from ..projections.engine.views import Views
from ..projections.ledger.pending_erasure import TracesRemain, may_be_unfinished
from ..projections.local_views import open_views
from ..projections.remotes import project_of_remote
from ..projections.repositories import Repositories
from ..projections.sessions import find_session, list_projects
from ..projections.usage.price_list import ANSWERS
from ..projections.usage.prices import Price, read_prices
from .output import counted, note, progress_bar
from .parameters import JSON_LIMIT, TABLE_LIMIT, Filters
from .times import parse_time


@contextmanager
def current_log() -> Iterator[Log]:
    """Opens the log, after taking in the events that were waiting and finishing any erasure that was cut short."""
    with open_log(find_home()) as log:
        log.set_wait(2)
        try:
            if not log.read_only:
                take_in_late_events(log)
                scan_what_is_pending(log.home)
            elif waiting := spooled(log.home):
                note(f"hookledger: {counted(len(waiting), 'spooled event')} must wait until the log can be written.")
        except (sqlite3.OperationalError, OSError, DamagedLog) as error:
            note(f"hookledger: some events are still waiting to be stored ({error}).")
        log.set_wait(30)
        try:
            if not log.read_only and may_be_unfinished(log):
                from ..projections.ledger.erasing import finish_erasure  # It loads every view.

                finish_erasure(log)
        except TracesRemain as error:
            note(f"hookledger: an erasure is unfinished. {error}")
        except (sqlite3.OperationalError, OSError) as error:
            if not is_unwritable(error):
                raise
            note(f"hookledger: an erasure is unfinished ({error}), so what it erases may still be shown.")
        yield log


def chosen_log(db: str | None) -> AbstractContextManager[LogReader]:
    if not db:
        return current_log()
    from ..events.team.connection import open_team_log

    return open_team_log(db)


@contextmanager
def current_views(db: str | None = None, *, may_lag: bool = False) -> Iterator[Views]:
    """With `may_lag`, they are not caught up with an import that is under way, and a note says so."""
    if db:
        from ..projections.team.reading import open_team_views  # It loads every view.

        with open_team_views(db) as views:
            yield views
        return
    tell = partial(note, "An import is under way, so this answer has only the sessions that are in so far.")
    with (
        current_log() as log,
        progress_bar("Catching up") as progress,
        open_views(log, progress, if_importing=tell if may_lag else None) as views,
    ):
        yield views


def current_prices() -> dict[str, Price]:
    ANSWERS.keep_in(find_home())
    prices, problem = read_prices(find_home())
    if problem:
        note(f"hookledger: {problem}")
    return prices


def this_project() -> str:
    return project_at(os.getcwd())


def find_project(views: Views, name: str) -> str:
    """Returns the project that is meant by a folder in it, by its path as recorded, or by the end of that path."""
    known = list_projects(views)
    folder = os.path.abspath(os.path.expanduser(name))
    place = describe_place(folder, folder) if os.path.isdir(folder) else {}
    for candidate in (
        name,
        folder,
        project_of(place),
        project_of_remote(place.get("remote", "")),
        os.path.realpath(folder),
    ):
        if candidate in known:
            return candidate
    named = [project for project in known if RecordedPath(project).ends_with(name)]
    if len(named) > 1:
        raise UsageError(f"More than one project is named {name}: {', '.join(named)}. Give more of the path.")
    if not named:
        note(f"No project {name} is recorded.")
    return named[0] if named else project_of(place, folder)


def select_project(views: Views, name: str) -> Selection:
    """Selects the folder that `find_project` finds, with the other folders of its repository.

    The name may also be that of the remote, or a folder to which the repository has moved since its last session.
    """
    repositories, known = Repositories(views), list_projects(views)
    folder = os.path.abspath(os.path.expanduser(name))
    if name not in known:
        here = checkout_in(describe_place(folder, folder)) if os.path.isdir(folder) else Checkout("", name)
        if (here.repository or here.mark) and (label := repositories.label_of(here)):
            return repositories.selection(here.project if here.project in known else label, label)
        # Clones often have the same folder name, which is ambiguous only if they are of different repositories.
        namesakes = [project for project in known if RecordedPath(project).ends_with(name)]
        labels = set(map(repositories.label_of_folder, namesakes))
        if len(namesakes) > 1 and len(labels) == 1 and not {folder, here.project} & {*known}:
            return repositories.selection(min(labels), min(labels))
    project = find_project(views, name)
    return repositories.selection(project, repositories.label_of_folder(project))


def select(views: Views, filters: Filters, limit: int | None = 0, *, as_json: bool = False) -> Selection:
    """Resolves what the user typed. A limit of None means the default, which is everything once a session is named."""
    project, session, since, until, host = filters
    of_project = select_project(views, project) if project else EVERYTHING
    selection = of_project._replace(
        session_id=find_session(views, session, of_project) if session is not None else None,
        since=parse_time(since) if since is not None else None,
        until=parse_time(until, end=True) if until is not None else None,
        limit=limit if limit is not None else 0 if session else JSON_LIMIT if as_json else TABLE_LIMIT,
        host=known_host(host),
    )
    if selection.since is not None and selection.until is not None and selection.since > selection.until:
        raise UsageError(f"The period starts ({since}) after it ends ({until}).")
    return selection


def known_host(name: str | None) -> str | None:
    names = [host.name for host in HOSTS]
    if name is not None and name.strip().lower() not in names:
        raise UsageError(f"--host takes {', '.join(names)}; not {name!r}.")
    return name and name.strip().lower()


def note_if_cut(rows: Sized, selection: Selection, limit: int | None) -> None:
    if limit is None and selection.limit and len(rows) == selection.limit:
        note(f"Showing {selection.limit}. Use --limit 0 for all.")


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        agreed = False
        note("")  # no answer ended the prompt's line
    if not agreed:
        raise LedgerError("Nothing was changed. Use --yes to go ahead without being asked.")
