"""Creates the log's tables, with the triggers that make them append-only."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

FACTS = "position, origin, sequence, recorded_at, format, version, delivery_key, body_hash, chain_hash"
LOCKED = "NOT EXISTS (SELECT 1 FROM maintenance)"
# INSERT OR REPLACE deletes without firing SQLite's delete triggers.
REPLACES_EVENT = """EXISTS (SELECT 1 FROM events WHERE position >= NEW.position)
    OR EXISTS (SELECT 1 FROM events WHERE origin = NEW.origin AND sequence = NEW.sequence)
    OR EXISTS (SELECT 1 FROM events WHERE delivery_key = NEW.delivery_key AND origin = NEW.origin)"""
REPLACES_BODY = "EXISTS (SELECT 1 FROM bodies WHERE position = NEW.position)"


def upgrade() -> None:
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    position = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "origins",
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("user_name", sa.Text),
        sa.Column("machine", sa.Text),
        sa.Column("is_local", sa.Boolean, nullable=False),
    )
    op.create_table(
        "events",
        sa.Column("position", position, primary_key=True, autoincrement=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Column("recorded_at", sa.BigInteger, nullable=False),
        sa.Column("format", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("delivery_key", sa.Text, nullable=False),
        sa.Column("body_hash", sa.LargeBinary, nullable=False),
        sa.Column("chain_hash", sa.LargeBinary, nullable=False),
        sa.Column("at", sa.BigInteger),
        sa.Column("host", sa.Text),
        sa.Column("project", sa.Text),
        sa.Column("session_id", sa.Text),
        sa.Column("type", sa.Text),
    )
    op.create_index("events_by_name", "events", ["origin", "sequence"], unique=True)
    op.create_index("events_by_key", "events", ["delivery_key", "origin"], unique=True)
    op.create_index("events_by_session", "events", ["session_id", "position"])
    own = sa.text("format = 'hookledger'")
    # Only hooks look own events up by project, and a long path would pass PostgreSQL's limit on an index entry.
    for column in ("session_id", "project") if on_sqlite else ("session_id",):
        op.create_index(f"own_events_by_{column}", "events", ["type", column], sqlite_where=own, postgresql_where=own)
    op.create_table(
        "bodies",
        sa.Column("position", position, primary_key=True, autoincrement=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    # Holds a row only inside a transaction that erases or relabels.
    op.create_table("maintenance", sa.Column("active", sa.Integer, nullable=False))
    _guard_sqlite() if on_sqlite else _guard_postgresql()


GUARDS = (
    ("events_keep_facts", f"UPDATE OF {FACTS} ON events", False),
    ("events_keep_labels", "UPDATE ON events", True),
    ("events_stay", "DELETE ON events", False),
    ("bodies_keep_data", "UPDATE ON bodies", False),
    ("bodies_stay", "DELETE ON bodies", True),
)


def _guard_sqlite() -> None:
    guards = [(name, change, LOCKED if unlockable else "1") for name, change, unlockable in GUARDS]
    guards += [("events_only_append", "INSERT ON events", REPLACES_EVENT)]
    guards += [("bodies_only_append", "INSERT ON bodies", REPLACES_BODY)]
    for name, change, condition in guards:
        op.execute(
            f"CREATE TRIGGER {name} BEFORE {change} WHEN {condition} "
            "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
        )


REFUSE_CHANGE = f"""
    IF TG_ARGV[0] = 'always' OR {LOCKED} THEN RAISE EXCEPTION 'the log is append-only'; END IF;
    RETURN NULL;"""
# An origin belongs to the login that first names it. The server's own origin records erasures.
CLAIM_ORIGIN = """
    IF NEW.is_local AND NOT has_table_privilege('maintenance', 'INSERT') THEN
        RAISE EXCEPTION 'only an eraser may write as the server' USING ERRCODE = 'insufficient_privilege';
    END IF;
    NEW.pushed_by := session_user;
    RETURN NEW;"""
MAY_WRITE = """
    IF NOT EXISTS (
        SELECT 1 FROM origins WHERE origin = target
        AND CASE WHEN is_local THEN has_table_privilege('maintenance', 'INSERT') ELSE pushed_by = session_user END
    ) THEN
        RAISE EXCEPTION 'origin % does not belong to the role %', target, session_user
        USING ERRCODE = 'insufficient_privilege';
    END IF;"""
# The link is `events.store.envelope.chain_link`. The unique indexes stop two writers that pass at once.
CHECK_EVENT = f"""
    target := NEW.origin;
    {MAY_WRITE}
    IF NEW.position <> coalesce((SELECT max(position) FROM events), 0) + 1 THEN
        RAISE EXCEPTION 'position % is not the next one', NEW.position USING ERRCODE = 'check_violation';
    END IF;
    SELECT sequence, chain_hash INTO head FROM events WHERE origin = target ORDER BY sequence DESC LIMIT 1;
    IF NEW.sequence <> coalesce(head.sequence, 0) + 1 OR NEW.chain_hash <> sha256(convert_to('[' || concat_ws(
        ',', 1, to_json(coalesce(encode(head.chain_hash, 'hex'), repeat('0', 64))), to_json(NEW.origin), NEW.sequence,
        NEW.recorded_at, to_json(NEW.format), NEW.version, to_json(NEW.delivery_key),
        to_json(encode(NEW.body_hash, 'hex'))
    ) || ']', 'UTF8')) THEN
        RAISE EXCEPTION 'event % of origin % diverges from the history held here', NEW.sequence, target
        USING ERRCODE = 'check_violation';
    END IF;
    RETURN NEW;"""
# An erased event has no time, so its body cannot be put back.
CHECK_BODY = f"""
    SELECT origin INTO target FROM events WHERE position = NEW.position AND at IS NOT NULL;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'position % takes no body', NEW.position USING ERRCODE = 'check_violation';
    END IF;
    {MAY_WRITE}
    RETURN NEW;"""


def _guard_postgresql() -> None:
    op.add_column("origins", sa.Column("pushed_by", sa.Text))
    _create_function("refuse_change", REFUSE_CHANGE)
    truncations = [(f"{table}_stay_whole", f"TRUNCATE ON {table}", False) for table in ("events", "bodies")]
    for name, change, unlockable in (*GUARDS, *truncations):
        when = "unless unlocked" if unlockable else "always"
        op.execute(f"CREATE TRIGGER {name} BEFORE {change} EXECUTE FUNCTION refuse_change('{when}')")
    for table, check in (("origins", CLAIM_ORIGIN), ("events", CHECK_EVENT), ("bodies", CHECK_BODY)):
        _create_function(f"check_new_{table}", check)
        op.execute(
            f"CREATE TRIGGER {table}_only_append BEFORE INSERT ON {table} "
            f"FOR EACH ROW EXECUTE FUNCTION check_new_{table}()"
        )


def _create_function(name: str, statements: str) -> None:
    # The fixed search path keeps a temporary table from standing in for one of the log's.
    schema = op.get_bind().exec_driver_sql("SELECT quote_ident(current_schema())").scalar()
    op.execute(
        f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET search_path = {schema}, pg_temp "
        f"AS $$ DECLARE target text; head record; BEGIN {statements} END $$"
    )
