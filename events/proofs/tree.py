"""Computes roots and inclusion proofs in the RFC 6962 Merkle tree over one ledger's chain of events (an origin)."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256

from ..store.log_reader import LogReader
from ..system.errors import FileError, LedgerError
from ..system.files import read_bytes, write_atomically

TILE = 1024
"""A tile is a run of this many events. The root of each full tile is kept, so that only new events are hashed."""
_HASH = 32


def leaf(entry: bytes) -> bytes:
    return sha256(b"\0" + entry).digest()


def node(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def _left_size(count: int) -> int:
    return 1 << (count - 1).bit_length() - 1


def _root_of(level: Sequence[bytes]) -> bytes:
    while len(level) > 1:
        level = [*map(node, level[::2], level[1::2]), *level[len(level) // 2 * 2 :]]
    return level[0]


def root_from_proof(entry: bytes, index: int, size: int, proof: Sequence[bytes]) -> bytes | None:
    """Returns the root that the proof leads to, or None if it has the wrong length for that index and size."""
    if size == 1 or not proof or not 0 <= index < size:
        return leaf(entry) if (index, size, len(proof)) == (0, 1, 0) else None
    if index < (left := _left_size(size)):
        below = root_from_proof(entry, index, left, proof[:-1])
        return below and node(below, proof[-1])
    below = root_from_proof(entry, index - left, size - left, proof[:-1])
    return below and node(proof[-1], below)


class Tree:
    """One origin's tree. `cache` is a file of its tiles' roots, which may be lost or damaged at any time."""

    def __init__(self, log: LogReader, origin: str, cache: str | None = None) -> None:
        self._log, self._origin, self._cache = log, origin, cache
        self._leaves = lru_cache(4)(self._read_leaves)
        self._subtree = lru_cache(1 << 16)(self._hash_subtree)
        self._tiles = self._cached_tiles()

    def root(self, size: int) -> bytes:
        known = len(self._tiles)
        self._tiles += [_root_of(self._leaves(tile, TILE)) for tile in range(known, size // TILE)]
        if self._cache and len(self._tiles) > known:
            data = b"".join(self._tiles)
            with suppress(OSError):
                os.makedirs(os.path.dirname(self._cache), 0o700, exist_ok=True)
                write_atomically(self._cache, self._stamp(data) + data)
        return self._subtree(0, size)

    def proof(self, index: int, size: int) -> list[bytes]:
        """Returns the hashes that lead from the leaf at `index` up to the root."""
        start, end, siblings = 0, size, []
        while end - start > 1:
            middle = start + _left_size(end - start)
            siblings.append(self._subtree(middle, end) if index < middle else self._subtree(start, middle))
            start, end = (start, middle) if index < middle else (middle, end)
        return siblings[::-1]

    def _hash_subtree(self, start: int, end: int) -> bytes:
        tile, offset = divmod(start, TILE)
        if end - start > TILE:
            middle = start + _left_size(end - start)
            return node(self._subtree(start, middle), self._subtree(middle, end))
        if end - start == TILE and tile < len(self._tiles):
            return self._tiles[tile]
        count = TILE if tile < len(self._tiles) else end - tile * TILE
        return _root_of(self._leaves(tile, count)[offset : offset + end - start])

    def _read_leaves(self, tile: int, count: int) -> list[bytes]:
        links = self._log.links(self._origin, tile * TILE, tile * TILE + count)
        if len(links) < count:
            raise LedgerError(f"The origin {self._origin} lacks some of its first {tile * TILE + count:,} events.")
        return list(map(leaf, links))

    def _cached_tiles(self) -> list[bytes]:
        with suppress(OSError, FileError):
            stored = read_bytes(self._cache, 1 << 28) if self._cache else b""
            if (data := stored[_HASH:]) and stored[:_HASH] == self._stamp(data):
                return [data[start : start + _HASH] for start in range(0, len(data), _HASH)]
        return []

    def _stamp(self, data: bytes) -> bytes:
        """Ties the tiles to the chain hash at their end, which stands for all before it."""
        size = len(data) // _HASH * TILE
        return sha256(b"".join([data, *self._log.links(self._origin, size - 1, size)])).digest()
