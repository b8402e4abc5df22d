"""Sets the server up: the log by the same migrations as a ledger's, the views' tables, and four roles."""

import os
from collections.abc import Iterable

from ...events.store.log import SCHEMA_REVISIONS, NewerLedger
from ...events.system.errors import LedgerError
from ..engine.bookkeeping import CHECKPOINTS, TABLES
from ..engine.folding import Progress, prepare
from .appending import FUNCTION_NAMES, WITNESSED, create_functions
from .connection import connect_to_server
from .folding import fold, mismatches
from .projects import team_projections
from .server import TeamLog

_REVISION = "0001"
"""Later ones change only a local log. Staying here lets members with an older release go on pushing."""
_LOG_TABLES = ("origins", "events", "bodies", "maintenance", "alembic_version", WITNESSED)
_SETUP = "The database's owner must run `hookledger team setup URL`."


def revision_of(team: TeamLog) -> str | None:
    """None for a database that holds no ledger."""
    if not team.value("SELECT to_regclass('alembic_version') IS NOT NULL AND to_regclass('origins') IS NOT NULL"):
        return None
    revision: str = team.value("SELECT max(version_num) FROM alembic_version")
    if revision not in SCHEMA_REVISIONS:
        raise NewerLedger(team.place, revision)
    return revision


def require_ledger(team: TeamLog) -> None:
    revision = revision_of(team)
    if revision is None:
        raise LedgerError(f"{team.place} holds no team ledger that this role can see. {_SETUP}")
    if revision < _REVISION:
        raise LedgerError(f"{team.place} has the older schema {revision}. {_SETUP}")


def create_if_empty(team: TeamLog) -> None:
    """A first push by a role that may create tables needs no setup."""
    with team.reading():
        if revision_of(team) or not team.value("SELECT has_schema_privilege(current_schema(), 'CREATE')"):
            require_ledger(team)
            return
    with team.writing("views", "log"):
        if not revision_of(team):
            _migrate(team)


def set_up(url: str, progress: Progress | None = None) -> dict[str, str]:
    """Create or upgrade everything, and return the roles by their job. Running it again changes nothing."""
    with connect_to_server(url) as team:
        with team.writing("views", "log"):
            _migrate(team)
            roles = _grant(team)
        fold(team, progress)
    return roles


def _migrate(team: TeamLog) -> None:
    from ...migrations.upgrade import upgrade  # Alembic is slow to load

    if revision_of(team) is None:
        _require_room(team)
    elif newer := [one for one in mismatches(team) if one.is_newer]:
        raise LedgerError(f"{team.place}: {newer[0]}. Upgrade Hookledger to set it up.")
    upgrade(team.connection, _REVISION)
    if not team.value("SELECT 1 FROM origins WHERE is_local"):
        team.run("INSERT INTO origins (origin, is_local) VALUES (?, true)", [os.urandom(8).hex()])
    create_functions(team)
    prepare(team.connection, team_projections(), lambda checkpoint: True)


def _require_room(team: TeamLog) -> None:
    if (encoding := team.value("SELECT current_setting('server_encoding')")) not in ("UTF8", "SQL_ASCII"):
        raise LedgerError(f"{team.place} has the encoding {encoding}. Create the database with UTF8.")
    # A view's table is dropped before it is made, so one that is somebody else's must stop this.
    for name in (*_LOG_TABLES, *_view_tables()):
        if team.value("SELECT to_regclass(?) IS NOT NULL", name):
            raise LedgerError(f"{team.place} already has a table named {name}. Give Hookledger its own database.")


def _view_tables() -> list[str]:
    return [table.name for table in (*TABLES, *(table for one in team_projections() for table in one.tables))]


def _grant(team: TeamLog) -> dict[str, str]:
    """Roles span the cluster, so they carry the database's name. None of them may create or alter a table."""
    database, schema = team.run("SELECT current_database()::text, current_schema()::text")[0]
    stem = (database if schema == "public" else f"{database}_{schema}").encode()[:56].decode(errors="ignore")
    roles = {job: f"{stem}_{job}" for job in ("reader", "writer", "eraser", "pusher")}
    missing = [job for job, role in roles.items() if not team.value("SELECT 1 FROM pg_roles WHERE rolname = ?", role)]
    if team.value("SELECT rolcreaterole OR rolsuper FROM pg_roles WHERE rolname = current_user"):
        for job in missing:
            team.driver.execute(f"CREATE ROLE {_quoted([roles[job]])} NOLOGIN")
    elif missing == ["pusher"]:  # a server that was set up before there was such a role must still upgrade
        del roles["pusher"]
    elif missing:
        names = ", ".join(roles.values())
        raise LedgerError(f"{team.place}: this role cannot create roles. Have {names} created, and try again.")
    everyone, pushers = _quoted(roles.values()), _quoted(role for job, role in roles.items() if job != "reader")
    readers, writers, eraser = (_quoted(list(roles.values())[first:3]) for first in range(3))
    views = _quoted(name for name in _view_tables() if name != CHECKPOINTS.name)
    for statement in (
        f"REVOKE CREATE ON SCHEMA {_quoted([schema])} FROM PUBLIC",
        f"GRANT USAGE ON SCHEMA {_quoted([schema])} TO {everyone}",
        f"GRANT CONNECT ON DATABASE {_quoted([database])} TO {everyone}",
        f"GRANT SELECT ON {_quoted(_LOG_TABLES)}, checkpoints, {views} TO {readers}",
        f"GRANT EXECUTE ON FUNCTION {FUNCTION_NAMES} TO {pushers}",
        f"GRANT INSERT ON origins, events, bodies TO {writers}",
        f"GRANT INSERT, UPDATE, DELETE ON {views} TO {writers}",
        # An upgrade drops the tables that a checkpoint names, so writers may only move one.
        f"GRANT UPDATE (position, chain_hash) ON checkpoints TO {writers}",
        f"GRANT INSERT, DELETE ON maintenance TO {eraser}",
        f"GRANT DELETE ON bodies TO {eraser}",
        f"GRANT UPDATE (at, host, project, session_id, type) ON events TO {eraser}",
    ):
        team.driver.execute(statement)
    # Before PostgreSQL 15 everyone may create in `public`, and the database's owner cannot revoke that.
    if team.value("SELECT has_schema_privilege(?::name, current_schema(), 'CREATE')", roles["writer"]):
        raise LedgerError(f"{team.place}: writers could create tables in the schema {schema}. Have that revoked first.")
    return roles


def _quoted(names: Iterable[str]) -> str:
    return ", ".join('"{}"'.format(name.replace('"', '""')) for name in names)
