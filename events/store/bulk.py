"""Encodes and decodes bodies with orjson, for imports and folds. Hooks use `envelope.py`, which loads no library."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import orjson

from ..system.text import Json
from .envelope import Event


def encode_body_in_bulk(payload: bytes, context: bytes, salt: str | None = None) -> bytes:
    """Builds a body from parts that orjson encoded. Only the spelling of some floats differs from `encode_body`."""
    return b'{"salt":"%b","context":%b,"payload":%b}' % ((salt or os.urandom(16).hex()).encode(), context, payload)


def decode_body(event: Event) -> Json:
    body: Json = orjson.loads(event.data())
    return body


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
