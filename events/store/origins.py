"""Tells which origins in a local log are this ledger's own, and which were imported and who signed their exports.

An origin is one ledger's hash-chained sequence of events, known by a random name. A ledger begins a new origin when it
is restored or found to be a copy, so it may own several.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ..own import LogRestored, OriginForked
from .envelope import Event


class Head(NamedTuple):
    origin: str
    sequence: int
    chain_hash: str


class LocalLog(Protocol):
    """The methods of `LogReader` that are used here. That class cannot be imported, since it uses this module."""

    def run(self, sql: str, values: Sequence[Any] = ()) -> list[Any]: ...
    def recording_origin(self) -> str: ...
    def sound_events(self, *types: str) -> list[Event]: ...


def own_origins(log: LocalLog) -> set[str]:
    """Returns the origin that the ledger records under, and those that it had before a restore or a fork."""
    people = {row[0]: row[1:] for row in log.run("SELECT origin, user_name, machine FROM origins ORDER BY rowid")}
    own = {next(iter(people)), log.recording_origin()}
    if len(people) == 1:
        return own
    # Earlier releases recorded neither restores nor imports, so their origins are told apart by user and machine.
    persons, imported = {people[origin] for origin in own}, signers_of_imports(log)
    own |= {origin for origin, person in people.items() if person in persons and origin not in imported}
    for event in reversed(log.sound_events(LogRestored.type, OriginForked.type)):
        if event.origin in own:
            own |= {*event.payload().get("origins", ()), event.payload().get("origin", event.origin)}
    return own


def signers_of_imports(log: LocalLog) -> dict[str, str | None]:
    """Returns for each imported origin the key of its first sealed export, or None if none had a seal."""
    has_table = log.run("SELECT 1 FROM sqlite_master WHERE name = 'imports'")
    return dict(log.run("SELECT origin, signer FROM imports")) if has_table else {}


def note_import(log: LocalLog, origin: str, signer: str | None) -> None:
    """Marks an origin as imported. Call it before adding the origin, which may claim this ledger's user name."""
    log.run("INSERT OR IGNORE INTO imports VALUES (?, NULL)", [origin])
    log.run("UPDATE imports SET signer = ? WHERE origin = ? AND signer IS NULL", [signer, origin])


def heads_left_behind(log: LocalLog) -> set[Head]:
    """Returns how far each origin had come in the logs that this ledger's restores replaced."""
    own = own_origins(log)
    restores = (event.payload() for event in log.sound_events(LogRestored.type) if event.origin in own)
    return {Head(*head) for payload in restores for head in payload.get("left_behind", ())}
