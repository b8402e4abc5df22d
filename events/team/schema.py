"""Checks the team database's schema version, and creates its PostgreSQL roles: reader, writer, eraser and pusher."""

from collections.abc import Iterable

from ..store.log_file import SCHEMA_REVISIONS, NewerLedger
from ..system.errors import LedgerError
from .log import TeamLog

_LOG_TABLES = ("origins", "events", "bodies", "maintenance", "alembic_version", "witnessed")
_SETUP = "The database's owner must run `hookledger team setup URL`."


def revision_of(team: TeamLog) -> str | None:
    """Returns the revision of the server's schema, or None if the database holds no ledger."""
    if not team.value("SELECT to_regclass('alembic_version') IS NOT NULL AND to_regclass('origins') IS NOT NULL"):
        return None
    # A pusher may read no table, so a function tells the revision. Every server without it has the first one.
    has_function = team.value("SELECT to_regproc('schema_revision') IS NOT NULL")
    revision: str = team.value("SELECT schema_revision()") if has_function else SCHEMA_REVISIONS[0]
    if revision not in SCHEMA_REVISIONS:
        raise NewerLedger(team.place, revision)
    return revision


def require_ledger(team: TeamLog, *, may_be_older: bool = False) -> None:
    """Raises LedgerError unless the server holds a ledger with this release's schema."""
    with team.reading():
        revision = revision_of(team)
    if revision is None:
        raise LedgerError(f"{team.place} holds no team ledger that this role can see. {_SETUP}")
    if revision != SCHEMA_REVISIONS[-1] and not may_be_older:
        raise LedgerError(f"{team.place} has the older schema {revision}, so nothing was sent or changed. {_SETUP}")


def require_room_for(team: TeamLog, view_tables: Iterable[str]) -> None:
    """Raises LedgerError unless an empty database can take the log's tables and these."""
    if (encoding := team.value("SELECT current_setting('server_encoding')")) not in ("UTF8", "SQL_ASCII"):
        raise LedgerError(f"{team.place} has the encoding {encoding}. Create the database with UTF8.")
    # A view's table is dropped before it is made, so one that is somebody else's must stop this.
    for name in (*_LOG_TABLES, *view_tables):
        if team.value("SELECT to_regclass(?) IS NOT NULL", name):
            raise LedgerError(f"{team.place} already has a table named {name}. Give Hookledger its own database.")


def grant_roles(team: TeamLog, view_tables: Iterable[str]) -> dict[str, str]:
    """Returns the roles' names by job. Roles span the cluster, so they carry the database's name."""
    database, schema = team.run("SELECT current_database()::text, current_schema()::text")[0]
    stem = (database if schema == "public" else f"{database}_{schema}").encode()[:56].decode(errors="ignore")
    roles = {job: f"{stem}_{job}" for job in ("reader", "writer", "eraser", "pusher")}
    missing = [job for job, role in roles.items() if not team.value("SELECT 1 FROM pg_roles WHERE rolname = ?", role)]
    if team.value("SELECT rolcreaterole OR rolsuper FROM pg_roles WHERE rolname = current_user"):
        for job in missing:
            team.driver.execute(f"CREATE ROLE {_quoted([roles[job]])} NOLOGIN")
    elif missing:
        names = ", ".join(roles.values())
        raise LedgerError(f"{team.place}: this role cannot create roles. Have {names} created, and try again.")
    reader, writer, eraser, pusher = (_quoted([role]) for role in roles.values())
    writers = f"{writer}, {eraser}"
    readers, pushers, everyone = f"{reader}, {writers}", f"{pusher}, {writers}", _quoted(roles.values())
    views = _quoted(name for name in view_tables if name != "checkpoints")
    for statement in (
        f"REVOKE CREATE ON SCHEMA {_quoted([schema])} FROM PUBLIC",
        f"GRANT USAGE ON SCHEMA {_quoted([schema])} TO {everyone}",
        f"GRANT CONNECT ON DATABASE {_quoted([database])} TO {everyone}",
        f"GRANT SELECT ON {_quoted(_LOG_TABLES)}, checkpoints, {views} TO {readers}",
        f"GRANT EXECUTE ON FUNCTION append_events, own_head, chain_holds, submit_checkpoint TO {pushers}",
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
