"""Adds two tables to a local log, or to a team's server the SQL functions for logins that may push but not read.

`digests` recognises transcript records that have no id, and `imports` lists the ledgers whose events were imported. The
server also gets `witnessed`, for the signed log states (checkpoints) that members ask it to cosign.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_LOG_LOCK = 0x686C_0002
_ARRAYS = "bigint bigint text integer text bytea bytea bigint text text text text bytea".split()  # noqa: SIM905
# The functions run as the owner, whom the triggers let write under the server's own origin. This test keeps that out.
_OWNS = "EXISTS (SELECT 1 FROM origins WHERE origin = $1 AND pushed_by = session_user AND NOT is_local)"
_REQUIRE_OWN = f"""
    IF NOT {_OWNS} THEN
        RAISE EXCEPTION 'origin % does not belong to the role %', $1, session_user
        USING ERRCODE = 'insufficient_privilege';
    END IF;"""
_APPEND = f"""
    DECLARE pushed record; place bigint;
    BEGIN
    PERFORM pg_advisory_xact_lock({_LOG_LOCK});
    INSERT INTO origins (origin, user_name, machine, is_local) VALUES ($1, $2, $3, false) ON CONFLICT DO NOTHING;
    {_REQUIRE_OWN}
    SELECT coalesce(max(position), 0) INTO place FROM events;
    FOR pushed IN SELECT * FROM unnest({", ".join(f"${number}" for number in range(4, 4 + len(_ARRAYS)))})
        AS given (sequence, recorded_at, format, version, key, body_hash, chain_hash,
            at, host, project, session_id, type, data)
    LOOP
        place := place + 1;
        INSERT INTO events VALUES (place, $1, pushed.sequence, pushed.recorded_at, pushed.format, pushed.version,
            pushed.key, pushed.body_hash, pushed.chain_hash,
            pushed.at, pushed.host, pushed.project, pushed.session_id, pushed.type);
        IF pushed.data IS NOT NULL THEN INSERT INTO bodies VALUES (place, pushed.data); END IF;
    END LOOP;
    END"""
_OWN_HEAD = f"""
    BEGIN
    is_anothers := NOT {_OWNS} AND EXISTS (SELECT 1 FROM origins WHERE origin = $1);
    SELECT sequence, chain_hash INTO held, head FROM events WHERE origin = $1 AND {_OWNS}
    ORDER BY sequence DESC LIMIT 1;
    SELECT origin INTO server FROM origins WHERE is_local;
    END"""
# This gives nothing away, since the caller must already know the hash.
_HOLDS = "BEGIN RETURN EXISTS (SELECT 1 FROM events WHERE origin = $1 AND sequence = $2 AND chain_hash = $3); END"
_SUBMIT = f"""
    BEGIN
    {_REQUIRE_OWN}
    IF length($2) > 4096 THEN RAISE EXCEPTION 'that is no checkpoint'; END IF;
    INSERT INTO witnessed (origin, note) VALUES ($1, $2) ON CONFLICT (origin) DO UPDATE
    SET note = $2, cosignature = NULL, refusal = NULL WHERE witnessed.note <> $2;
    is_new := FOUND;
    SELECT cosignature, refusal INTO line, problem FROM witnessed WHERE origin = $1;
    END"""
_FUNCTIONS = {
    "schema_revision() RETURNS text": "BEGIN RETURN (SELECT max(version_num) FROM alembic_version); END",
    f"append_events(text, text, text, {', '.join(f'{kind}[]' for kind in _ARRAYS)}) RETURNS void": _APPEND,
    "own_head(text, OUT is_anothers boolean, OUT held bigint, OUT head bytea, OUT server text)": _OWN_HEAD,
    "chain_holds(text, bigint, bytea) RETURNS boolean": _HOLDS,
    "submit_checkpoint(text, text, OUT is_new boolean, OUT line text, OUT problem text)": _SUBMIT,
}


def upgrade() -> None:
    _add_local_tables() if op.get_bind().dialect.name == "sqlite" else _add_server_functions()


def _add_server_functions() -> None:
    """Release 312dde2 made most of these outside its migrations, so they may be there already."""
    schema = op.get_bind().exec_driver_sql("SELECT quote_ident(current_schema())").scalar()
    columns = "origin text PRIMARY KEY, note text NOT NULL, cosignature text, refusal text"
    op.execute(f"CREATE TABLE IF NOT EXISTS witnessed ({columns})")
    for signature, body in _FUNCTIONS.items():
        op.execute(
            f"CREATE OR REPLACE FUNCTION {signature} LANGUAGE plpgsql SECURITY DEFINER "
            f"SET search_path = {schema}, pg_temp AS $$ {body} $$"
        )
    op.execute("REVOKE ALL ON FUNCTION append_events, own_head, chain_holds, submit_checkpoint FROM PUBLIC")
    op.execute("GRANT EXECUTE ON FUNCTION schema_revision TO PUBLIC")


def _add_local_tables() -> None:
    op.create_table(
        "digests",
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.LargeBinary, nullable=False, index=True),
    )
    op.create_table("imports", sa.Column("origin", sa.Text, primary_key=True), sa.Column("signer", sa.Text))
    # The recording origin is the newest of the ledger's own, so any that was added after it came by import.
    op.execute(
        "INSERT INTO imports SELECT origin, NULL FROM origins WHERE rowid > (SELECT rowid FROM origins WHERE is_local)"
    )
