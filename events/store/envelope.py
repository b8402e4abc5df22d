"""Defines, encodes and hashes an event: an erasable JSON body in a permanent, chained envelope.

See docs/reference/log.md.
"""

import json
import os
import zlib
from hashlib import sha256
from typing import NamedTuple

from ..system.text import Json, encode_json

BODY_VERSION = 1
CHAIN_VERSION = 1
GENESIS = bytes(32)

_quote = json.encoder.encode_basestring


class Draft(NamedTuple):
    """An event that is already redacted, and not yet in the log."""

    format: str
    key: str
    recorded_at: int
    payload: Json
    context: Json
    twins: tuple[str, ...] = ()
    """Other keys under which the same delivery may have been stored."""


class Labels(NamedTuple):
    """The index columns: what a body says of itself, kept beside it for look-up. The chain does not cover them."""

    at: int | None = None
    host: str | None = None
    project: str | None = None
    session_id: str | None = None
    type: str | None = None


class Event(NamedTuple):
    position: int
    origin: str
    sequence: int
    recorded_at: int
    format: str
    version: int
    key: str
    body_hash: bytes
    chain_hash: bytes
    labels: Labels
    stored: bytes | None
    """The body, deflated or else plain as it came out of a block. None once it is erased."""

    @property
    def ref(self) -> str:
        """The name by which events cite this one, on any machine."""
        return f"{self.origin}:{self.sequence}"

    def data(self) -> bytes:
        """Returns the bytes that `body_hash` covers. Raises zlib.error or TypeError if they are erased or damaged."""
        stored = self.stored or b""
        return stored if is_plain(stored) else zlib.decompress(stored)

    def intact_data(self) -> bytes | None:
        """Returns the body's bytes if they still match their hash, and otherwise None."""
        try:
            data = self.data()
        except (zlib.error, TypeError):
            return None
        return data if sha256(data).digest() == self.body_hash else None

    def body(self) -> Json | None:
        """Returns an object with `salt`, `context` and `payload`, or None if the body was erased."""
        if self.stored is None:
            return None
        body: Json = json.loads(self.data().decode())
        return body

    def payload(self) -> Json:
        payload: Json = (self.body() or {}).get("payload", {})
        return payload


class Checkpoint(NamedTuple):
    """How far something has come in a log. The hash tells that log from one that was restored or replaced."""

    position: int = 0
    chain_hash: bytes | None = None


def encode_body(payload: Json, context: Json, salt: str | None = None) -> bytes:
    # The salt is erased with the body, so the hash that remains cannot confirm a guess at the text.
    return encode_json({"salt": salt or os.urandom(16).hex(), "context": context, "payload": payload}).encode()


def seal_body(body: bytes) -> tuple[bytes, bytes]:
    """Returns a body's hash, and its compressed form."""
    return sha256(body).digest(), deflated(body)


def is_plain(stored: bytes) -> bool:
    """True if the body is not compressed. JSON starts with a brace, and no zlib stream does."""
    return stored[:1] == b"{"


def deflated(stored: bytes) -> bytes:
    """Compresses a body that is stored outside a block. One that is compressed already is returned as it is."""
    if not is_plain(stored):
        return stored
    # Most bodies are small, and zlib spends longer clearing a full-size table than compressing them.
    small = len(stored) < 4096
    packer = zlib.compressobj(1, zlib.DEFLATED, 12 if small else 15, 4 if small else 8)
    return packer.compress(stored) + packer.flush()


def chain_link(
    previous: bytes, origin: str, sequence: int, recorded_at: int, format: str, version: int, key: str, body_hash: bytes
) -> bytes:
    """Returns an event's chain hash: that of the previous hash and these fields, as one compact JSON array."""
    facts = f"{_quote(origin)},{sequence!r},{recorded_at!r},{_quote(format)},{version!r},{_quote(key)}"
    return sha256(f'[{CHAIN_VERSION},"{previous.hex()}",{facts},"{body_hash.hex()}"]'.encode()).digest()


def link_of(event: Event, previous: bytes) -> bytes:
    """Returns the chain hash that the event must have if it follows `previous`."""
    return chain_link(previous, *event[1:8])
