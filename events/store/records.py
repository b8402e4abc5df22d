"""Appends each record (JSON line) of an agent's transcript to the log only once, however often the file is read.

A record without an id is recognised by a digest of its content. In the permanent hash chain, that digest would confirm
a guess at erased text. So the event gets a random key, and the digest is stored apart and erased with the body.
"""

import re
from collections.abc import Mapping, Sequence

from ..system.keys import new_key
from .absences import Erasures
from .log import Log, ReadyBlocks, Sealed
from .log_reader import placeholders
from .origins import own_origins

_DIGEST = re.compile("[0-9a-f]{32}")
_AGAIN = "/again"
"""Ends the key of a record that is stored once more because its body was lost, since an origin uses a key only once."""


def append_records(log: Log, batch: Sequence[Sealed], blocks: ReadyBlocks = ()) -> int:
    """Stores the records that the log neither holds nor has erased, in one transaction, and returns how many."""
    with log.transaction():
        keys = _keys_for(log, [record.key for record in batch])
        fresh: dict[str, Sealed] = {}
        for record in batch:
            if record.key in keys and record.key not in fresh:
                fresh[record.key] = record if keys[record.key] == record.key else record._replace(key=keys[record.key])
        events = log.chain(fresh.values(), blocks)
        keep_digests(log, {event.position: key for event, key in zip(events, fresh, strict=True)})
    return len(events)


def is_settled(log: Log, key: str) -> bool:
    """True if this ledger holds the delivery with that key or digest, or was told to erase it."""
    return not _keys_for(log, [key])


def times_of(log: Log, keys: Sequence[str]) -> set[tuple[str, int]]:
    """Returns each of these keys that one of this ledger's own events has, with the time at which that happened."""
    sql = f"SELECT delivery_key, at, origin FROM events WHERE delivery_key IN ({placeholders(keys)})"
    rows = log.run(sql, keys) if keys else []
    own = own_origins(log) if rows else set()
    return {(key, at) for key, at, origin in rows if origin in own}


def keep_digests(log: Log, keys: Mapping[int, str]) -> None:
    """Stores the digests among these keys, which are given by the position of their records."""
    rows = [(position, bytes.fromhex(key)) for position, key in keys.items() if _DIGEST.fullmatch(key)]
    log.connection.executemany("INSERT INTO digests VALUES (?, ?)", rows)


def _keys_for(log: Log, wanted: Sequence[str]) -> dict[str, str]:
    """Returns, for each of these keys whose record is to be stored, the key that it gets in the chain."""
    digests = [bytes.fromhex(key) for key in wanted if _DIGEST.fullmatch(key)]
    sql = f"SELECT digest FROM digests WHERE digest IN ({placeholders(digests)})"
    held = {digest.hex() for (digest,) in log.run(sql, digests)}
    free: dict[str, str] = {}
    trying = {key: key for key in wanted if key not in held}
    while trying:
        used, settled = _uses_of(log, list(trying))
        free |= {name: key for key, name in trying.items() if key not in used}
        trying = {key + _AGAIN: trying[key] for key in used - settled}
    return {name: new_key() if _DIGEST.fullmatch(name) else key for name, key in free.items()}


def _uses_of(log: Log, keys: Sequence[str]) -> tuple[set[str], set[str]]:
    """Returns the keys that are taken, and those of them whose records this ledger holds or was told to erase.

    Another ledger's copy of a record does not stand in for this one's.
    """
    sql = f"SELECT delivery_key, origin, sequence, at FROM events WHERE delivery_key IN ({placeholders(keys)})"
    rows = log.run(sql, keys)
    own = own_origins(log) if rows else set()
    settled = {key for key, origin, _, at in rows if origin in own and at is not None}
    if bodiless := [row for row in rows if row[0] not in settled and row[3] is None]:
        asked_for = Erasures(log, only_asked_for=True)
        settled |= {key for key, origin, sequence, _ in bodiless if asked_for.cover(origin, sequence)}
    return settled | {key for key, origin, _, _ in rows if origin in own}, settled
