"""Reads and writes bookmarks: files that say up to which log position a job has come. Without one, the job restarts."""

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
    """Returns the stored bookmark if it was made in this very log, and otherwise the default one."""
    mark = load_bookmark(path, shape)
    # Some bookmarks that the first release stored have no hash.
    is_here = type(mark.position) is int and mark.position <= log.last_position()
    return mark if is_here and mark.chain_hash in (_link(log, mark.position), "") else shape()


def load_bookmark(path: str, shape: Callable[..., T]) -> T:
    """Returns the stored bookmark, whichever log it was made in. A missing or broken file gives the default."""
    try:
        return shape(*json.loads(read_bytes(path, 1 << 24)))
    except (OSError, FileError, ValueError, TypeError):
        return shape()


def write_bookmark(log: LogReader, path: str, mark: B) -> B:
    """Stores the bookmark with the chain hash at its position, and returns it so."""
    mark = mark._replace(chain_hash=_link(log, mark.position))
    write_atomically(path, json.dumps(mark).encode())
    return mark


def _link(log: LogReader, position: int) -> str:
    return (log.checkpoint(position).chain_hash or b"").hex()
