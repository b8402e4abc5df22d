"""Connects to the team's server, and turns its failures into one-line messages. Only this module needs psycopg."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from ..system.errors import LedgerError, UsageError
from ..system.home import find_home
from .address import NO_DRIVER, UNUSABLE_URL, driver_url, shown
from .log import TeamLog
from .schema import require_ledger
from .settings import chosen_url

_NO_PRIVILEGE, _LOCK_TIMEOUT = "42501", "55P03"
_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 20,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 60_000,
    "application_name": "hookledger",
}


@contextmanager
def connect_to_server(url: str) -> Iterator[TeamLog]:
    """Connects whatever the database holds. A failure in the caller's block also becomes a LedgerError."""
    try:
        import psycopg
    except ImportError:
        raise LedgerError(NO_DRIVER) from None
    place = shown(url := chosen_url(find_home(), url))
    try:
        given = psycopg.conninfo.conninfo_to_dict(driver_url(url))
    except (psycopg.Error, UnicodeError):
        raise UsageError(UNUSABLE_URL) from None
    settings: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
    # Behind a pooler the next transaction may get another connection, which lacks a prepared statement.
    engine = sa.create_engine(
        "postgresql+psycopg://",
        creator=lambda: psycopg.connect(**settings, prepare_threshold=None),
        poolclass=sa.NullPool,
    )
    try:
        with engine.connect() as connection:
            yield TeamLog(connection, place)
    except (psycopg.Error, sa.exc.DBAPIError) as error:
        cause: Any = getattr(error, "orig", error)
        raise LedgerError(f"{place}: {_explain(cause, isinstance(cause, psycopg.OperationalError))}") from None


@contextmanager
def open_server(url: str) -> Iterator[TeamLog]:
    """Connects to a server that has this release's schema. No transaction is begun."""
    with connect_to_server(url) as team:
        require_ledger(team)
        yield team


@contextmanager
def open_team_log(url: str) -> Iterator[TeamLog]:
    """Opens one read-only snapshot of the server's log. That works before `team setup` has upgraded it, too."""
    with connect_to_server(url) as team:
        require_ledger(team, may_be_older=True)
        with team.reading():
            yield team


def _explain(error: Any, is_operational: bool) -> str:
    cause = (error.diag.message_primary or str(error).partition("\n")[0]).rpartition("failed: ")[2]
    cause = " ".join(cause.removeprefix("FATAL:").split()).rstrip(".")
    if error.sqlstate == _NO_PRIVILEGE:
        return f"{cause}. Ask the database's owner for the role that this needs: pusher, reader, writer or eraser."
    if error.sqlstate == _LOCK_TIMEOUT:
        return "another client has held a lock for five minutes. Try again later."
    if is_operational:
        return f"{cause}. Check the URL, the password and the server, then try again."
    return f"{cause}."
