"""Speeds up work on many events: batches them, joins pre-encoded JSON into bodies, and pauses garbage collection."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


def encode_body_in_bulk(payload: bytes, context: bytes, salt: str | None = None) -> bytes:
    """Builds a body from parts that orjson encoded. Only the spelling of some floats differs from `encode_body`."""
    return b'{"salt":"%b","context":%b,"payload":%b}' % ((salt or os.urandom(16).hex()).encode(), context, payload)


def in_batches(items: Iterable[T], size_of: Callable[[T], int], most: int, most_bytes: int) -> Iterator[list[T]]:
    """Splits the items into batches that each have `most` items, or have just reached `most_bytes`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= most_bytes or len(batch) == most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@contextmanager
def collection_paused() -> Iterator[None]:
    """Turns off the garbage collector, which only wastes time on a batch of many containers without cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
