"""How a login that may read no table pushes: through functions that run with the owner's rights."""

from collections.abc import Sequence

from ...events.store.envelope import GENESIS, Event, deflated
from .server import LOCKS, Standing, TeamLog

WITNESSED = "witnessed"
_ARRAYS = "bigint bigint text integer text bytea bytea bigint text text text text bytea".split()  # noqa: SIM905
# Inside these the log's triggers see the owner's privileges, so each must keep out the server's own origin itself.
_OWNS = "EXISTS (SELECT 1 FROM origins WHERE origin = $1 AND pushed_by = session_user AND NOT is_local)"
_REQUIRE_OWN = f"""
    IF NOT {_OWNS} THEN
        RAISE EXCEPTION 'origin % does not belong to the role %', $1, session_user
        USING ERRCODE = 'insufficient_privilege';
    END IF;"""
_APPEND = f"""
    DECLARE one record; place bigint;
    BEGIN
    PERFORM pg_advisory_xact_lock({LOCKS["log"]});
    INSERT INTO origins (origin, user_name, machine, is_local) VALUES ($1, $2, $3, false) ON CONFLICT DO NOTHING;
    {_REQUIRE_OWN}
    SELECT coalesce(max(position), 0) INTO place FROM events;
    FOR one IN SELECT * FROM unnest({", ".join(f"${number}" for number in range(4, 4 + len(_ARRAYS)))})
        AS given (sequence, recorded_at, format, version, key, body_hash, chain_hash,
            at, host, project, session_id, type, data)
    LOOP
        place := place + 1;
        INSERT INTO events VALUES (place, $1, one.sequence, one.recorded_at, one.format, one.version, one.key,
            one.body_hash, one.chain_hash, one.at, one.host, one.project, one.session_id, one.type);
        IF one.data IS NOT NULL THEN INSERT INTO bodies VALUES (place, one.data); END IF;
    END LOOP;
    END"""
_OWN_HEAD = f"""
    BEGIN
    is_anothers := NOT {_OWNS} AND EXISTS (SELECT 1 FROM origins WHERE origin = $1);
    SELECT sequence, chain_hash INTO held, head FROM events WHERE origin = $1 AND {_OWNS}
    ORDER BY sequence DESC LIMIT 1;
    SELECT origin INTO server FROM origins WHERE is_local;
    END"""
# Only someone who already has an event can ask this of it.
_HOLDS = "BEGIN RETURN EXISTS (SELECT 1 FROM events WHERE origin = $1 AND sequence = $2 AND chain_hash = $3); END"
_SUBMIT = f"""
    BEGIN
    {_REQUIRE_OWN}
    IF length($2) > 4096 THEN RAISE EXCEPTION 'that is no checkpoint'; END IF;
    INSERT INTO {WITNESSED} (origin, note) VALUES ($1, $2) ON CONFLICT (origin) DO UPDATE
    SET note = $2, cosignature = NULL, refusal = NULL WHERE {WITNESSED}.note <> $2;
    is_new := FOUND;
    SELECT cosignature, refusal INTO line, problem FROM {WITNESSED} WHERE origin = $1;
    END"""
_FUNCTIONS = {
    f"append_events(text, text, text, {', '.join(f'{kind}[]' for kind in _ARRAYS)}) RETURNS void": _APPEND,
    "own_head(text, OUT is_anothers boolean, OUT held bigint, OUT head bytea, OUT server text)": _OWN_HEAD,
    "chain_holds(text, bigint, bytea) RETURNS boolean": _HOLDS,
    "submit_checkpoint(text, text, OUT is_new boolean, OUT line text, OUT problem text)": _SUBMIT,
}
FUNCTION_NAMES = ", ".join(one.partition("(")[0] for one in _FUNCTIONS)


def create_functions(team: TeamLog) -> None:
    """Outside the log's migrations, so that earlier releases go on pushing."""
    schema = team.value("SELECT quote_ident(current_schema())")
    columns = "origin text PRIMARY KEY, note text NOT NULL, cosignature text, refusal text"
    team.driver.execute(f"CREATE TABLE IF NOT EXISTS {WITNESSED} ({columns})")
    for signature, body in _FUNCTIONS.items():
        team.driver.execute(
            f"CREATE OR REPLACE FUNCTION {signature} LANGUAGE plpgsql SECURITY DEFINER "
            f"SET search_path = {schema}, pg_temp AS $$ {body} $$"
        )
    team.driver.execute(f"REVOKE ALL ON FUNCTION {FUNCTION_NAMES} FROM PUBLIC")


def only_appends(team: TeamLog) -> bool:
    may_read = "has_table_privilege(to_regclass('events'), 'SELECT')"
    return bool(team.value(f"SELECT to_regproc('append_events') IS NOT NULL AND NOT {may_read}"))


class AppendOnlyLog(TeamLog):
    """Of a `TeamLog`'s methods, it can use only these."""

    def standing(self, origin: str) -> Standing:
        is_anothers, held, head, server = self.run("SELECT * FROM own_head(?)", [origin])[0]
        return Standing(server, "another login" if is_anothers else None, held or 0, head or GENESIS)

    def holds(self, event: Event) -> bool:
        return bool(self.value("SELECT chain_holds(?, ?, ?)", event.origin, event.sequence, event.chain_hash))

    def append(self, events: Sequence[Event], user: str | None, machine: str | None) -> None:
        rows = [(*one[2:9], *one.labels, one.stored and deflated(one.stored)) for one in events]
        arrays = ", ".join(f"?::{kind}[]" for kind in _ARRAYS)
        self.run(
            f"SELECT append_events(?, ?, ?, {arrays})",
            [events[0].origin, user, machine, *map(list, zip(*rows, strict=True))],
        )


def submit_checkpoint(team: TeamLog, origin: str, note: str) -> tuple[bool, str | None, str | None]:
    """Whether it is new to the server, and the witness's cosignature or refusal so far."""
    return tuple(team.run("SELECT * FROM submit_checkpoint(?, ?)", [origin, note])[0])


def takes_checkpoints(team: TeamLog) -> bool:
    return bool(team.value("SELECT to_regproc('submit_checkpoint') IS NOT NULL"))


def submitted(team: TeamLog) -> list[tuple[str, str, str | None, str | None]]:
    """Each origin's last checkpoint, with its cosignature or refusal."""
    return team.run(f"SELECT * FROM {WITNESSED} ORDER BY origin") if takes_checkpoints(team) else []


def answer(team: TeamLog, origin: str, note: str, cosignature: str | None, refusal: str | None) -> None:
    sql = f"UPDATE {WITNESSED} SET cosignature = ?, refusal = ? WHERE origin = ? AND note = ?"
    team.run(sql, [cosignature, refusal, origin, note])
