"""Writes and checks signed notes (a text with Ed25519 signature lines), in the formats that c2sp.org defines.

A checkpoint is a note that states a log's size and Merkle root. A witness, such as a team's server, cosigns a
checkpoint to attest that it saw it at a certain time.
"""

import re
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ..system.errors import LedgerError, UsageError

SIGNER, WITNESS = b"\x01", b"\x04"
_DASH = "\u2014"
_MOST_SIGNATURES = 16


class Untrue(LedgerError):
    """A file does not show what it claims to."""


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def from_base64(text: str) -> bytes:
    """Decodes Base64, and raises ValueError unless the text is the one standard spelling of its value."""
    if to_base64(data := b64decode(text, validate=True)) != text:
        raise ValueError("it is not plain base64")
    return data


class PublicKey(NamedTuple):
    kind: bytes
    data: bytes

    def id_under(self, name: str) -> bytes:
        return sha256(name.encode("utf-8", "replace") + b"\n" + self.kind + self.data).digest()[:4]

    def named(self, name: str = "hookledger") -> str:
        """Returns the key as text. Keys are compared and recorded under the default name."""
        return f"{name}+{self.id_under(name).hex()}+{to_base64(self.kind + self.data)}"

    def signed(self, message: str, signature: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.data).verify(signature, message.encode("utf-8", "replace"))
        except InvalidSignature:
            return False
        return True


def public_of(key: Ed25519PrivateKey, kind: bytes = SIGNER) -> PublicKey:
    return PublicKey(kind, key.public_key().public_bytes_raw())


def parse_key(text: str, kind: bytes = SIGNER) -> PublicKey:
    found = re.fullmatch(r"([^\s+]+)\+[0-9a-f]{8}\+([A-Za-z0-9+/]{44})", text.strip())
    key = found and PublicKey(kind, b64decode(found[2])[1:])
    if not found or not key or key.named(found[1]) != found[0]:
        whose = "`hookledger checkpoint`" if kind == SIGNER else "`hookledger team serve`"
        raise UsageError(f"That is no file, nor a key as {whose} prints it. Check that it was copied whole.")
    return key


def sign(text: str, key: Ed25519PrivateKey) -> str:
    """Returns the text as a signed note. The key is named after the first line, so that its name is signed too."""
    name = text.partition("\n")[0]
    return f"{text}\n{_DASH} {name} {to_base64(public_of(key).id_under(name) + key.sign(text.encode()))}\n"


def text_of(note: str) -> str:
    return note.rpartition("\n\n")[0] + "\n"


def notes_in(text: str) -> list[str]:
    """Splits a text that holds several checkpoints, one after the other."""
    return re.findall(rf"(?m)^(?:[^\n{_DASH}][^\n]*\n){{3}}\n(?:{_DASH} [^\n]*\n)+", text)


def _signatures(note: str) -> list[tuple[str, bytes]]:
    *lines, last = note.rpartition("\n\n")[2].split("\n")
    try:
        fields = [line.split(" ") for line in lines]
        if last or len({*lines}) < len(lines) or len(lines) > _MOST_SIGNATURES or {row[0] for row in fields} != {_DASH}:
            raise ValueError
        return [(name, from_base64(signature)) for _, name, signature in fields]
    except ValueError:
        raise Untrue("its signature lines are malformed") from None


def opened(note: str, key: PublicKey) -> str:
    """Returns the note's text, or raises Untrue unless that key signed it. Other signatures are passed over."""
    text = text_of(note)
    name = text.partition("\n")[0]
    ours = [signature[4:] for by, signature in _signatures(note) if by == name and signature[:4] == key.id_under(name)]
    if not ours:
        raise Untrue("it was not signed with that key")
    if not all(key.signed(text, signature) for signature in ours):
        raise Untrue("its signed text was altered")
    return text


def cosignature(note: str, name: str, key: Ed25519PrivateKey, seconds: int) -> str:
    """Returns the line that a witness adds to the note."""
    signature = key.sign(_as_witnessed(note, seconds).encode())
    return f"{_DASH} {name} {to_base64(public_of(key, WITNESS).id_under(name) + seconds.to_bytes(8) + signature)}\n"


def witnessed_at(note: str, witness: PublicKey) -> int:
    """Returns the Unix time at which that witness cosigned the note, or raises Untrue."""
    for name, data in _signatures(note):
        seconds = int.from_bytes(data[4:12])
        if data[:4] == witness.id_under(name) and witness.signed(_as_witnessed(note, seconds), data[12:]):
            return seconds
    raise Untrue(
        f"that witness did not cosign its checkpoint of {head_in(note).origin}. Without --witness, the rest is checked"
    )


def is_cosigned(note: str) -> bool:
    return len(_signatures(note)) > 1


def _as_witnessed(note: str, seconds: int) -> str:
    return f"cosignature/v1\ntime {seconds}\n{text_of(note)}"


class TreeHead(NamedTuple):
    """What a checkpoint says: that the first `size` events of the origin have this Merkle root."""

    origin: str
    signer: str
    """This differs between copies of a ledger, so that no two sign under one name."""
    size: int
    root: bytes

    @property
    def name(self) -> str:
        return f"hookledger/{self.origin}/{self.signer}"

    @property
    def text(self) -> str:
        return f"{self.name}\n{self.size}\n{to_base64(self.root)}\n"


def is_nameable(origin: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]{1,100}", origin, re.ASCII))


def head_in(note: str) -> TreeHead:
    """Returns what a checkpoint says, without checking its signatures."""
    found = re.fullmatch(r"hookledger/([\w.-]+)/(\w+)\n([1-9][0-9]{0,17})\n([A-Za-z0-9+/]{43}=)\n", text_of(note))
    if not found:
        raise Untrue("its checkpoint is malformed")
    return TreeHead(found[1], found[2], int(found[3]), b64decode(found[4]))
