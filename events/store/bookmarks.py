"""A checkpoint kept in a file, for work that is not a view. Losing one costs time and nothing else."""

import json
from collections.abc import Callable
from typing import Protocol, Self, TypeVar

from ..system.errors import FileError
from ..system.files import read_bytes, write_atomically
from .log_reader import LogReader


class Bookmark(Protocol):
    """A named tuple with a default for every field. Fields are stored by their order, so add them at the end."""

    @property
    def position(self) -> int: ...
    @property
    def chain_hash(self) -> str: ...
    @property
    def _replace(self) -> Callable[..., Self]: ...


T = TypeVar("T")
B = TypeVar("B", bound=Bookmark)


def read_bookmark(log: LogReader, path: str, shape: Callable[..., B]) -> B:
    """The default one, unless it was made in this very log."""
    mark = load_bookmark(path, shape)
    # Some that the first release wrote have no hash.
    is_here = type(mark.position) is int and mark.position <= log.last_position()
    return mark if is_here and mark.chain_hash in (_link(log, mark.position), "") else shape()


def load_bookmark(path: str, shape: Callable[..., T]) -> T:
    """Whichever log it was made in. The default one if it is missing or broken."""
    try:
        return shape(*json.loads(read_bytes(path, 1 << 24)))
    except (OSError, FileError, ValueError, TypeError):
        return shape()


def write_bookmark(log: LogReader, path: str, mark: B) -> B:
    """Fills in the hash at its position."""
    mark = mark._replace(chain_hash=_link(log, mark.position))
    write_atomically(path, json.dumps(mark).encode())
    return mark


def _link(log: LogReader, position: int) -> str:
    return (log.checkpoint(position).chain_hash or b"").hex()
