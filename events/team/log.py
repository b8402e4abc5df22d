"""Defines `TeamLog`, a team's shared log on PostgreSQL: its transactions, its locks, and the SQL that only it needs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Literal

import sqlalchemy as sa

from ..own import Erased, ExcerptImported
from ..sources.reader import HOOK, OWN
from ..store.absences import merge_ranges
from ..store.envelope import Event, Labels, deflated
from ..store.log_reader import COLUMNS, LogReader, placeholders

Lock = Literal["views", "log"]
LOCKS = {"views": 0x686C_0001, "log": 0x686C_0002}
# A laptop that falls asleep holding a lock must not stop the team. And a plan that was made while a table was
# nearly empty is kept while a first push fills it, so it must use the index.
_WHILE_WRITING = (
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'; "
    "SET LOCAL lock_timeout = '300s'; SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
)
_IN_SPANS = """
    SELECT position FROM unnest(?::bigint[], ?::bigint[]) AS span (first, last)
    JOIN events ON origin = ? AND sequence BETWEEN first AND last"""
_STILL_HELD = f" JOIN bodies USING (position) WHERE (format, type) IS DISTINCT FROM ('{OWN}', 'Erased')"
# `+ 0` keeps the search on the index of keys.
_COPIES = f"""
    SELECT position FROM events AS copy JOIN origins AS its USING (origin)
    WHERE position = ANY(?::bigint[]) AND EXISTS (
        SELECT 1 FROM events JOIN origins USING (origin)
        WHERE delivery_key = copy.delivery_key AND position + 0 < copy.position AND pushed_by = its.pushed_by
        AND format = copy.format AND at IS NOT NULL
        AND (body_hash = copy.body_hash OR format NOT IN ('{HOOK}', '{OWN}')))"""
_ORIGINS = """
    SELECT origin, user_name, machine, pushed_by, is_local, sequence, recorded_at, chain_hash FROM origins, LATERAL (
        SELECT sequence, recorded_at, chain_hash FROM events WHERE origin = origins.origin
        ORDER BY sequence DESC LIMIT 1
    ) AS head ORDER BY is_local, user_name, machine, origin"""


class TeamLog(LogReader):
    """A connection to the team's log. Use it inside `reading` or `writing`."""

    in_project = (
        "(origin, project) IN (SELECT folders.* FROM (SELECT ?::text) AS given (name), LATERAL ("
        "SELECT origin, folder FROM steps_places WHERE project = name UNION SELECT origin, name FROM origins"
        ") AS folders)"
    )
    """An event is labelled with a folder on its own machine, so this asks the views which folders are that project."""

    def __init__(self, connection: sa.Connection, place: str) -> None:
        self.connection = connection
        self.place = place
        """The server's URL, fit to print."""
        self.driver: Any = connection.connection.driver_connection

    def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        cursor = self.driver.execute(sql.replace("%", "%%").replace("?", "%s"), list(values), binary=True)
        return list(cursor.fetchall()) if cursor.description else []

    def value(self, sql: str, *values: Any) -> Any:
        return next((row[0] for row in self.run(sql, values)), None)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Runs the block in one read-only snapshot."""
        with self.connection.begin():
            self.driver.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield

    @contextmanager
    def writing(self, *locks: Lock) -> Iterator[None]:
        """Runs the block in a transaction under advisory locks, which end with it even if the client dies."""
        with self.connection.begin():
            self.driver.execute(_WHILE_WRITING)
            for key in sorted(LOCKS[lock] for lock in locks):
                self.run("SELECT pg_advisory_xact_lock(?)", [key])
            yield

    def insert(self, events: Sequence[Event]) -> None:
        """Stores events at the next positions, as an eraser stores its record. The caller holds the log's lock."""
        for position, event in enumerate(events, self.last_position() + 1):
            row = [position, *event[1:9], *event.labels]
            self.run(f"INSERT INTO events ({COLUMNS}) VALUES ({placeholders(row)})", row)
            if event.stored is not None:
                self.run("INSERT INTO bodies VALUES (?, ?)", [position, deflated(event.stored)])

    def may_read(self) -> bool:
        """False for a pusher, which can only call the functions that `sending.py` uses."""
        return bool(self.value("SELECT has_table_privilege('events', 'SELECT')"))

    def logins(self) -> dict[str, str]:
        return dict(self.run("SELECT origin, pushed_by FROM origins WHERE NOT is_local"))

    def origins_pushed_with(self, origin: str) -> list[str]:
        """Returns that origin, and the others that the same login pushed."""
        logins = self.logins()
        return sorted(other for other, login in logins.items() if login == logins.get(origin))

    def origin_heads(self) -> list[Any]:
        return self.run(_ORIGINS)

    def login(self) -> str:
        return str(self.value("SELECT session_user::text"))

    def is_eraser(self) -> bool:
        return bool(self.value("SELECT has_table_privilege('maintenance', 'INSERT')"))

    def copies_among(self, positions: list[int]) -> set[int]:
        """Returns the positions of those events that the same login pushed earlier under another origin."""
        return {position for (position,) in self.run(_COPIES, [positions])} if positions else set()

    def in_spans(self, origin: str, spans: Sequence[tuple[int, int]], *, still_held: bool = False) -> list[int]:
        """Returns the positions of an origin's events in these ranges of sequence numbers."""
        values = [[first for first, _ in spans], [last for _, last in spans], origin]
        return sorted(position for (position,) in self.run(_IN_SPANS + _STILL_HELD * still_held, values))

    def still_held(self, origin: str, ranges: Sequence[Sequence[int]]) -> list[int]:
        """Returns the positions of those events in an erasure's ranges that still have a body here."""
        newest = self.head(origin)[0]
        spans = [(max(first, 1), min(last, newest)) for first, last in ranges]
        return self.in_spans(origin, merge_ranges(span for span in spans if span[0] <= span[1]), still_held=True)

    def erasures_in_force(self) -> list[Event]:
        """Leaves out a pushed erasure while the server holds anything that it covers. It is then only a request."""
        return [
            event
            for event in self.own_events(Erased.type)
            if not any(self.still_held(origin, ranges) for origin, ranges in event.payload()["events"].items())
        ]

    def bodiless(self, origin: str) -> list[Event]:
        return self._select("origin = ? AND data IS NULL", [origin])

    def relabel(self, labels: Mapping[int, Labels], *, erase: bool = False) -> None:
        """Sets index columns, as an eraser. With `erase` the bodies go too. Without it, erased events are skipped."""
        self.run("INSERT INTO maintenance VALUES (1)")
        if erase:
            self.run("DELETE FROM bodies WHERE position = ANY(?::bigint[])", [list(labels)])
        else:
            held = self.run("SELECT position FROM bodies WHERE position = ANY(?::bigint[])", [list(labels)])
            labels = {position: labels[position] for (position,) in held}
        sql = f"UPDATE events SET ({', '.join(Labels._fields)}) = (%s, %s, %s, %s, %s) WHERE position = %s"
        self.driver.cursor().executemany(sql, [(*row, position) for position, row in labels.items()])
        self.run("DELETE FROM maintenance")

    @cached_property
    def server_origin(self) -> str:
        """The origin under which erasers record what they erased here."""
        return str(self.value("SELECT origin FROM origins WHERE is_local"))

    def may_erase(self, by: str, origin: str) -> bool:
        return by in (origin, self.server_origin) or origin in self.origins_pushed_with(by)

    def own_events(self, type: str, **filters: Any) -> list[Event]:
        # Every chain here is whole, so no writer's note excuses a gap.
        found = [] if type == ExcerptImported.type else super().own_events(type, **filters)
        # One login's false body must not stop everyone's queries. `verify` reports it.
        found = [event for event in found if event.intact_data()]
        return list(filter(_is_sound_erasure, found)) if type == Erased.type else found


def _is_sound_erasure(event: Event) -> bool:
    try:
        spans = [span for ranges in event.payload()["events"].values() for span in ranges]
        return all(type(first) is type(last) is int for first, last in spans)
    except (ValueError, KeyError, TypeError, AttributeError):
        return False
