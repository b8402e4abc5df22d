"""Defines `LogReader`, the read-only SQL queries on the event log, for both SQLite and a team's PostgreSQL server.

An event's position is its place in this log. Its origin names the ledger that recorded it, and its sequence number is
its place in that origin's hash chain. "Own events" are those that Hookledger writes itself, such as `Erased`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal

from ..sources.places import repository_of
from ..sources.reader import HOOK, OWN
from ..system.records import Record
from .envelope import GENESIS, Checkpoint, Event, Labels
from .origins import own_origins

COLUMNS = (
    "position, origin, sequence, recorded_at, format, version, delivery_key, body_hash, chain_hash, "
    "at, host, project, session_id, type"
)
_SELECT = f"SELECT {COLUMNS}, data FROM events LEFT JOIN bodies USING (position)"
LAST_POSITION = "SELECT position FROM events ORDER BY position DESC LIMIT 1"
"""In SQLite `events` is a view, through which `max` may read every row."""
_PAGE = 500


class Match(Record):
    """A filter on events. A field that is None does not narrow them."""

    after: int | None = None
    until: int | None = None
    """These two bound the position. `until` is included."""
    since: int | None = None
    before: int | None = None
    """These two bound the time at which the event happened, and the next two the time at which it was recorded."""
    recorded_since: int | None = None
    recorded_before: int | None = None
    origin: str | None = None
    project: str | None = None
    repository: list[str] | None = None
    """Any of these projects, with the worktrees that were gone when they were labelled. It is slow."""
    session_id: str | None = None
    sessionless: Literal[True] | None = None
    host: str | None = None
    format: str | None = None
    but_format: str | None = None
    types: Collection[str] | None = None
    but_type: str | None = None


# Joining a column to '' keeps the search off an index that would be slower than going by position or session.
_TESTS = {
    "after": "position > ?",
    "until": "position <= ?",
    "since": "at >= ?",
    "before": "at < ?",
    "recorded_since": "recorded_at >= ?",
    "recorded_before": "recorded_at < ?",
    "origin": "origin || '' = ?",
    "session_id": "session_id = ?",
    "sessionless": "session_id IS NULL AND ?",
    "host": "host = ?",
    "format": "format || '' = ?",
    "but_format": "format != ?",
    "but_type": "type != ?",
}


class LogReader:
    """Reads any database that holds the log's tables. SQL here must suit SQLite and PostgreSQL alike."""

    origin = ""
    """The name under which this ledger records its own events."""
    in_project = "project = ?"
    """The SQL test for an event of one project."""

    def may_erase(self, by: str, origin: str) -> bool:
        """True if an `Erased` event of the origin `by` can account for missing bodies of `origin`."""
        if by in (origin, self.origin):
            return True
        own = own_origins(self)
        return by in own or origin not in own

    def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        """Runs one statement that is written with `?` placeholders, and returns all its rows."""
        raise NotImplementedError

    def _where(self, match: Match) -> tuple[str, list[Any]]:
        tests, values = ["1 = 1"], []
        for name, value in vars(match).items():
            if value is not None and name == "types":
                tests.append(f"type IN ({placeholders(value)})")
                values += value
            elif value is not None and name == "repository":
                folders = [folder for project in value for folder in (project, *self._worktrees_of(project))]
                tests.append(f"({self.in_project} OR project IN ({placeholders(folders)}))")
                values += [value[0], *folders]
            elif value is not None:
                tests.append(self.in_project if name == "project" else _TESTS[name])
                values.append(value)
        return " AND ".join(tests), values

    def _worktrees_of(self, project: str) -> list[str]:
        sql = "SELECT DISTINCT project FROM events WHERE substr(project, 1, ?) = ?"
        return [folder for (folder,) in self.run(sql, [len(project), project]) if repository_of(folder) == project]

    def positions(self, match: Match, *, newest: int = 0, skip: int = 0) -> list[int]:
        """Returns the matching positions in order. `newest` keeps only the last so many, after dropping `skip`."""
        condition, values = self._where(match)
        sql = f"SELECT position FROM events WHERE {condition} ORDER BY 1 DESC LIMIT {newest or 1 << 62} OFFSET {skip}"
        return [position for (position,) in reversed(self.run(sql, values))]

    def matching(self, match: Match, *, newest: int = 0) -> Iterator[Event]:
        return self.at_positions(self.positions(match, newest=newest))

    def sessions(self, match: Match) -> dict[str, tuple[int, int]]:
        """Returns for each session how many events match and when the last happened, the latest session first."""
        condition, values = self._where(match)
        sql = f"SELECT session_id || '', count(*), max(at) FROM events WHERE {condition} GROUP BY 1 ORDER BY 3 DESC"
        return {session_id: (count, at) for session_id, count, at in self.run(sql, values) if session_id}

    def labels_between(self, after: int, until: int) -> list[tuple[int, str | None, str | None, int | None]]:
        """Returns the position, session, project and time of each event in that range, in order."""
        sql = "SELECT position, session_id, project, at FROM events WHERE position > ? AND position <= ? ORDER BY 1"
        return self.run(sql, [after, until])

    def projects(self, match: Match) -> list[str]:
        condition, values = self._where(match)
        sql = f"SELECT DISTINCT project || '' FROM events WHERE {condition} ORDER BY 1"
        return [project for (project,) in self.run(sql, values) if project]

    def sessions_at(self, positions: Collection[int]) -> set[str]:
        """Returns the sessions of the events at these positions, with "" for an event that has none."""
        sql = f"SELECT DISTINCT coalesce(session_id, '') FROM events WHERE position IN ({listed(positions)})"
        return {session_id for (session_id,) in self.run(sql)} if positions else set()

    def session_ids_around(self, prefix: str) -> tuple[str | None, str | None]:
        """Returns the first and the last session id that start with `prefix`. They are equal if it is unique."""
        sql = "SELECT min(session_id), max(session_id) FROM events WHERE session_id >= ? AND session_id < ?"
        return tuple(self.run(sql, [prefix, f"{prefix}\U0010ffff"])[0])

    def newest_types(self, session_id: str, count: int, *, but: str) -> list[str]:
        sql = "SELECT type FROM events WHERE session_id = ? AND type != ? ORDER BY position DESC LIMIT ?"
        return [type for (type,) in self.run(sql, [session_id, but, count])]

    def last_hook_at(self, host: str, project: str | None, types: Collection[str]) -> int:
        condition, values = self._where(Match(format=HOOK, project=project, types=types))
        sql = f"SELECT recorded_at FROM events WHERE {condition} AND host = ? ORDER BY position DESC LIMIT 1"
        return next((at for (at,) in self.run(sql, [*values, host])), 0)

    def last_position(self) -> int:
        return next((position for (position,) in self.run(LAST_POSITION)), 0)

    def checkpoint(self, position: int | None = None) -> Checkpoint:
        """Returns the checkpoint at that position, or by default at the log's end."""
        position = self.last_position() if position is None else position
        rows = self.run("SELECT chain_hash FROM events WHERE position = ?", [position])
        return Checkpoint(position, rows[0][0] if rows else None)

    def continues(self, checkpoint: Checkpoint) -> bool:
        """True if the checkpoint was made in this very log, and nothing was erased since."""
        position = checkpoint.position
        return not position or (self.checkpoint(position) == checkpoint and not self.erased_since(position))

    def people(self) -> dict[str, tuple[str | None, str | None]]:
        """Returns the user and machine of each origin."""
        return {row[0]: row[1:] for row in self.run("SELECT origin, user_name, machine FROM origins")}

    def foreign_events(self) -> int:
        """Returns how many events came from other ledgers."""
        own = list(own_origins(self))
        return int(self.run(f"SELECT count(*) FROM events WHERE origin NOT IN ({placeholders(own)})", own)[0][0])

    def first_orphan_body(self) -> int | None:
        sql = f"SELECT min(position) FROM bodies WHERE position > coalesce(({LAST_POSITION}), 0)"
        return self.run(sql)[0][0] or None

    def head(self, origin: str) -> tuple[int, bytes]:
        """Returns the last sequence number and chain hash of one origin."""
        sql = "SELECT sequence, chain_hash FROM events WHERE origin = ? ORDER BY sequence DESC LIMIT 1"
        return next(((sequence, link) for sequence, link in self.run(sql, [origin])), (0, GENESIS))

    def links(self, origin: str, after: int, until: int) -> list[bytes]:
        """Returns the chain hashes of one origin between two sequence numbers. `until` is included."""
        sql = "SELECT chain_hash FROM events WHERE origin = ? AND sequence > ? AND sequence <= ? ORDER BY sequence"
        return [link for (link,) in self.run(sql, [origin, after, until])]

    def holds(self, event: Event) -> bool:
        """True if this very event is in the chain here, with or without its body."""
        return self.links(event.origin, event.sequence - 1, event.sequence) == [event.chain_hash]

    def recording_origin(self) -> str:
        """Reads the origin that the ledger records under now. `origin` may be stale in a long-lived process."""
        return str(self.run("SELECT origin FROM origins WHERE is_local")[0][0])

    def logins(self) -> dict[str, str]:
        """Returns for each origin the login that pushed it. Only a server knows any."""
        return {}

    def _select(self, condition: str, values: Sequence[Any] = (), order: str = "position") -> list[Event]:
        rows = self.run(f"{_SELECT} WHERE {condition} ORDER BY {order}", values)
        packed = self._unpack([row[14] for row in rows if type(row[14]) is int])
        return [
            Event._make((*row[:9], Labels._make(row[9:14]), packed[row[14]] if type(row[14]) is int else row[14]))
            for row in rows
        ]

    def _unpack(self, places: list[int]) -> Mapping[int, bytes | None]:
        """Returns the bodies at these places in blocks. Only a local log has blocks."""
        return {}

    def read(self, after: int = 0, until: int | None = None, *, session_id: str | None = None) -> Iterator[Event]:
        """Yields events in order. It reads a page at a time, so that no transaction stays open."""
        until = self.last_position() if until is None else until
        if session_id is not None:
            yield from self.matching(Match(session_id=session_id, after=after, until=until))
            return
        # Positions come first, since a server that lacks statistics after a push would join every body for each page.
        sql = "SELECT position FROM events WHERE position > ? AND position <= ? ORDER BY 1 LIMIT 2000"
        while page := [position for (position,) in self.run(sql, [after, until])]:
            yield from self.at_positions(page)
            after = page[-1]

    def at_positions(self, positions: Sequence[int]) -> Iterator[Event]:
        for start in range(0, len(positions), _PAGE):
            page = positions[start : start + _PAGE]
            yield from self._select(f"position IN ({placeholders(page)})", page)

    def find(self, ref: str) -> Event | None:
        origin, _, sequence = ref.rpartition(":")
        return next(iter(self._select("origin = ? AND sequence = ?", [origin, int(sequence)])), None)

    def of_origin(self, origin: str, after: int, most: int) -> list[Event]:
        """Returns the origin's next events past the sequence number `after`."""
        return self._select("origin = ? AND sequence > ?", [origin, after], f"sequence LIMIT {most}")

    def refs_at(self, positions: Collection[int]) -> list[str]:
        sql = f"SELECT origin, sequence FROM events WHERE position IN ({listed(positions)})"
        return [f"{origin}:{sequence}" for origin, sequence in self.run(sql)] if positions else []

    def with_key(self, *keys: str) -> Event | None:
        """Returns this ledger's event with one of these delivery keys. An imported event does not count."""
        return next(iter(self._own(self._select(f"delivery_key IN ({placeholders(keys)})", keys))), None)

    def known_keys(self, keys: Sequence[str]) -> set[str]:
        """Returns those of the delivery keys that this ledger's own events have."""
        events = self._select(f"delivery_key IN ({placeholders(keys)})", keys) if keys else []
        return {event.key for event in self._own(events)}

    def _own(self, events: list[Event]) -> list[Event]:
        own = own_origins(self) if any(event.origin != self.origin for event in events) else {self.origin}
        return [event for event in events if event.origin in own]

    def erasures(self) -> int:
        return int(self.run(f"SELECT count(*) FROM events WHERE format = '{OWN}' AND type = 'Erased'")[0][0])

    def sound_events(self, *types: str) -> list[Event]:
        """Returns Hookledger's own events of these types, oldest first, except those whose bodies fail their hash."""
        events = (event for type in types for event in self.own_events(type) if event.intact_data())
        return sorted(events, key=lambda event: event.position)

    def recorded_by_us(self, *types: str) -> list[Event]:
        """Like `sound_events`, but only those of this ledger, including any from before a restore."""
        return self._own(self.sound_events(*types))

    def erasures_in_force(self) -> list[Event]:
        """Returns this ledger's intact `Erased` events. Another ledger's only explain its own missing bodies."""
        return self.recorded_by_us("Erased")

    def erased_since(self, position: int) -> bool:
        # `+ 0` keeps the search on the small index of own events.
        sql = f"SELECT 1 FROM events WHERE format = '{OWN}' AND type = 'Erased' AND position + 0 > ? LIMIT 1"
        return bool(self.run(sql, [position]))

    def own_events(
        self, type: str, *, session_id: str | None = None, project: str | None = None, last: int = 0
    ) -> list[Event]:
        """Returns Hookledger's own events of one type, oldest first. `last` keeps only so many of the newest."""
        condition, values = f"format = '{OWN}' AND type = ?", [type]
        for test, value in (("session_id = ?", session_id), (self.in_project, project)):
            if value is not None:
                condition += f" AND {test}"
                values.append(value)
        return self._select(condition, values, f"position DESC LIMIT {last or 1 << 40}")[::-1]

    def unfinished(self, type: str, after: int) -> list[Event]:
        """Returns this ledger's events of one type for which no event with the key `KEY/done` has been appended."""
        # From the start the index of own events is quicker, and from further on the positions.
        own = f"format || '' = '{OWN}'" if after else f"format = '{OWN}'"
        condition = (
            f"position > ? AND {own} AND type = ? AND origin || '' = ? AND data IS NOT NULL AND NOT EXISTS "
            "(SELECT 1 FROM events AS ends WHERE ends.delivery_key = events.delivery_key || '/done')"
        )
        return self._select(condition, [after, type, self.origin])


def placeholders(values: Collection[Any]) -> str:
    return ",".join("?" * len(values))


def listed(numbers: Collection[int]) -> str:
    """Writes the numbers into the SQL itself, since there may be more than a statement takes parameters."""
    return ",".join(map(str, map(int, numbers)))
