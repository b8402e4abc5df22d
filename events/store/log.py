"""Appends events to the local log's hash chain, skipping duplicates. Hooks load it, so it needs only the stdlib."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..sources.reader import OWN
from ..system.clock import now
from ..system.keys import new_key
from .envelope import BODY_VERSION, Draft, Event, Labels, chain_link, deflated, encode_body, is_plain, seal_body
from .high_water import loss_since, raise_mark, read_mark
from .log_file import LogFile, MigrationNeeded
from .log_reader import COLUMNS, LogReader, listed, placeholders
from .reading import label

ReadyBlocks = Sequence[tuple[list[bytes], bytes]]
"""Lists of bodies, each with the block that holds just those. A block is used only if all its bodies are stored."""


class Sealed(NamedTuple):
    """An event that is already encoded, hashed and labelled, so that appending it holds the write lock briefly."""

    format: str
    key: str
    recorded_at: int
    body_hash: bytes
    stored: bytes
    labels: Labels


def seal(draft: Draft, labels: Labels | None = None) -> Sealed:
    body_hash, stored = seal_body(encode_body(draft.payload, draft.context))
    labels = labels or label(draft.format, draft.payload, draft.context, draft.recorded_at)
    return Sealed(draft.format, draft.key, draft.recorded_at, body_hash, stored, labels)


def chained(log: LogReader, origin: str, batch: Iterable[Sealed]) -> list[Event]:
    """Returns the batch as the next events of that origin, with their positions and chain hashes."""
    position, (sequence, link) = log.last_position(), log.head(origin)
    events = []
    for format, key, recorded_at, body_hash, stored, labels in batch:
        position, sequence = position + 1, sequence + 1
        facts = (origin, sequence, recorded_at, format, BODY_VERSION, key, body_hash)
        link = chain_link(link, *facts)
        events.append(Event(position, *facts, link, labels, stored))
    return events


class Log(LogFile):
    """The local log, open for appending."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Holds the write lock. If the log's newest events have gone missing, that loss is recorded first."""
        if self.connection.in_transaction:
            yield
            return
        self.require_writable()
        self.run("BEGIN IMMEDIATE")
        origin = self.origin
        try:
            if self.was_replaced():
                raise MigrationNeeded(f"{self.home.log} was replaced meanwhile, so run the command again")
            if loss := loss_since(self, mark := read_mark(self.home)):
                # The lost sequence numbers may have been signed, pushed or exported, so they are never used again.
                self.begin_new_origin(os.urandom(8).hex(), *self.people()[self.recording_origin()])
                self.chain([seal(Draft(OWN, new_key(), now(), loss.payload(), {}))])
            yield
            self.run("COMMIT")
        finally:
            if self.connection.in_transaction:
                self.connection.rollback()
                self.origin = origin
        self.after_commit()
        raise_mark(self, mark)

    def check_end(self) -> None:
        """Records a truncation of the log, if there was one, and updates the file that says how far it reaches."""
        if loss_since(self, mark := read_mark(self.home)):
            with self.transaction():
                self.origin = self.recording_origin()
        else:
            raise_mark(self, mark)

    def begin_new_origin(self, origin: str, user: str | None, machine: str | None) -> None:
        """From now on, the ledger records under that origin."""
        with self.transaction():
            self.run("UPDATE origins SET is_local = 0")
            self.run("INSERT INTO origins VALUES (?, ?, ?, 1)", [origin, user, machine])
        self.origin = origin

    def append(self, first: Draft, *effects: Draft, labels: Labels | None = None) -> tuple[Event, bool]:
        """Stores a delivery once, with the events that it caused. Returns it as stored, and whether it was new."""
        sealed = seal(first, labels)
        with self.transaction():
            if earlier := self.with_key(first.key, *first.twins):
                return earlier, False
            (event,) = self.chain([sealed])
            if caused := [effect._replace(context={**effect.context, "cause": event.ref}) for effect in effects]:
                self.append_new(list(map(seal, caused)))
        return event, True

    def append_new(self, batch: Sequence[Sealed]) -> list[Event]:
        """Stores the events whose keys are new, in one transaction."""
        with self.transaction():
            known = self.known_keys([sealed.key for sealed in batch])
            fresh: dict[str, Sealed] = {}
            for sealed in batch:
                if sealed.key not in known:
                    fresh.setdefault(sealed.key, sealed)
            return self.chain(fresh.values())

    def chain(self, batch: Iterable[Sealed], blocks: ReadyBlocks = ()) -> list[Event]:
        """Stores the events at the end of this ledger's chain, whatever their keys. Call it inside a transaction."""
        self.origin = self.recording_origin()
        events = chained(self, self.origin, batch)
        self.insert(events, blocks)
        return events

    def insert(self, events: Sequence[Event], blocks: ReadyBlocks = ()) -> None:
        """Stores events that already have their position and chain hash. Call it inside a transaction."""
        self.connection.executemany(
            f"INSERT INTO events ({COLUMNS}) VALUES ({placeholders(range(14))})",
            [(*event[:9], *event.labels) for event in events],
        )
        self.insert_bodies({event.position: event.stored for event in events if event.stored is not None}, blocks)

    def insert_bodies(self, bodies: Mapping[int, bytes], blocks: ReadyBlocks = ()) -> None:
        """Stores bodies by position. Those that are not yet compressed go into blocks."""
        places = {}
        plain = {position: body for position, body in bodies.items() if is_plain(body)}
        if plain and self.has_table("blocks"):
            from .blocks import write_blocks  # no hook writes a block

            places = write_blocks(self, plain, blocks)
        self.connection.executemany(
            "INSERT INTO bodies (position, data) VALUES (?, ?)",
            [(position, places.get(position) or deflated(body)) for position, body in bodies.items()],
        )

    def _unpack(self, places: list[int]) -> Mapping[int, bytes | None]:
        if not places:
            return {}
        from .blocks import read_blocks  # no hook reads a block

        return read_blocks(self, places)

    def places_in_blocks(self, positions: Sequence[int]) -> dict[int, int]:
        """Returns the place of each of these bodies that is in a block, by position."""
        sql = f"SELECT position, data FROM bodies WHERE position IN ({listed(positions)}) AND typeof(data) = 'integer'"
        return dict(self.run(sql))

    def add_origin(self, origin: str, user: str | None, machine: str | None) -> None:
        """Adds the origin of another ledger, whose events are being imported."""
        self.run("INSERT OR IGNORE INTO origins VALUES (?, ?, ?, 0)", [origin, user, machine])

    @contextmanager
    def maintenance(self) -> Iterator[None]:
        """A transaction in which the triggers let labels change and bodies go. It is on the disk once it ends."""
        with self.transaction():
            self.run("INSERT INTO maintenance VALUES (1)")
            yield
            self.run("DELETE FROM maintenance")
        if not self.connection.in_transaction:
            self.flush()
