"""The filters that every list takes, such as a project or a period, and how they are applied to a query."""

import time
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import Any, NamedTuple, TypeAlias, TypeVar

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ..checkouts import Checkout

T = TypeVar("T")
Query: TypeAlias = "sa.Select[*tuple[Any, ...]]"


class Selection(NamedTuple):
    project: str | None = None
    session_id: str | None = None
    since: int | None = None
    until: int | None = None
    """Both are microseconds since 1970. `since` is included and `until` is not."""
    limit: int = 0
    """Keep only the newest so many; 0 keeps all."""
    offset: int = 0
    """Skip so many of the newest first."""
    host: str | None = None
    checkouts: Sequence[Checkout] | None = None
    """The sessions of these checkouts count as the project's too."""
    is_strict: bool = False
    """True if only those count, because another repository may once have been in the project's folder."""
    session_ids: Sequence[str] | None = None
    """Only these sessions."""

    def holds_folder(self, folder: str | None) -> bool:
        """True if the folder is one of the project's, or if either is not given."""
        return self.project is None or folder is None or folder in self.folders()

    def folders(self) -> list[str]:
        others = (checkout.project for checkout in self.checkouts or ())
        return [] if self.project is None else list(dict.fromkeys((self.project, *others)))


EVERYTHING = Selection()
_SESSIONS = sa.table("sessions", sa.column("session_id"), sa.column("host"))
QUARTER = 900_000_000
"""Every time zone's midnight falls on a quarter of an hour, so SQL can group by these, and leave days to Python."""


def narrow(query: Query, selection: Selection, *, project: Any, session_id: Any, at: Any, last_at: Any = None) -> Query:
    """Applies every filter but the limit. A row that lasts from `at` to `last_at` matches if any of that time does."""
    if selection.project is not None:
        # SQLite would go through all of a project's sessions to find a period's rows. An expression has no index.
        goes_by_time = selection.since is not None and at.table is not project.table
        query = query.where((project + "" if goes_by_time else project).in_(selection.folders()))
        if selection.checkouts is not None and "repository" in project.table.c:
            is_listed = sa.tuple_(*checkout_columns(project.table)).in_(selection.checkouts)
            query = query.where(is_listed if selection.is_strict else is_listed | (project == selection.project))
    if selection.session_id is not None:
        query = query.where(session_id == selection.session_id)
    if selection.host is not None:
        of_host = sa.select(_SESSIONS.c.session_id).where(_SESSIONS.c.host == selection.host)
        has_host = "host" in project.table.c
        query = query.where(project.table.c.host == selection.host if has_host else session_id.in_(of_host))
    if selection.session_ids is not None:
        query = query.where(session_id.in_(selection.session_ids))
    if selection.since is not None:
        query = query.where((at if last_at is None else last_at) >= selection.since)
    if selection.until is not None:
        query = query.where(at < selection.until)
    return query


def checkout_columns(table: sa.Table) -> tuple[sa.Column[str], ...]:
    """Returns the table's columns for the fields of a `Checkout`."""
    return table.c.project, table.c.repository, table.c.checkout


def limited(query: Query, selection: Selection) -> Query:
    return query.limit(selection.limit or None).offset(selection.offset or None)


def page_of(rows: Iterable[T], selection: Selection) -> list[T]:
    """Applies the limit and the offset to rows that SQL could not cut."""
    return list(islice(rows, selection.offset, selection.offset + selection.limit if selection.limit else None))


def iso_or_none(moment: int | None) -> str | None:
    return None if moment is None else to_iso(moment)


def day_of_quarter(quarter: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(quarter * 900))


def week_of(day: str) -> str:
    """Returns the date of the Monday that begins this day's week."""
    given = date.fromisoformat(day)
    return (given - timedelta(given.weekday())).isoformat()
