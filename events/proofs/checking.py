"""Verifies a signed report, export, proof of one event or checkpoint (a log's Merkle root) by public key alone."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import TextIO

from ..system.clock import to_iso
from ..system.errors import LedgerError, UsageError
from ..system.files import read_bytes
from ..system.text import Json, decode_text
from .bundle import check_bundle
from .notes import (
    SIGNER,
    WITNESS,
    PublicKey,
    TreeHead,
    Untrue,
    head_in,
    is_cosigned,
    notes_in,
    opened,
    parse_key,
    to_base64,
    witnessed_at,
)
from .sealed_exports import PROOF_HEADING, Checked, check_export, check_proof

_MOST_PROOF_LINES, _MOST_BLANK_LINES = 300, 2
_LONGEST_LINE = 128 << 20
_OF_THE_EVENT = ("origin", "sequence", "position", "at", "type", "session_id", "body")


def key_in(given: str, kind: bytes = SIGNER) -> PublicKey:
    """Parses a key that is given either as text, or as the path of a file that holds it."""
    return parse_key(decode_text(read_bytes(given), given) if os.path.isfile(given) else given, kind)


def check_file(path: str, key: str, witness: str | None) -> Json:
    signer, cosigner = key_in(key), key_in(witness, WITNESS) if witness is not None else None
    if not os.path.isfile(path):
        raise UsageError(f"{path} is not a file.")
    try:
        kind, checked = _check(path, signer)
        checkpoints = [_described(note, cosigner) for note in checked.checkpoints]
        if cosigner and (checked.unproved or not checkpoints):
            raise Untrue("some of it is under no checkpoint, so no witness saw it")
    except Untrue as error:
        return {"ok": False, "problem": f"{path} does not verify: {error}."}
    counts = {name: getattr(checked, name) for name in ("events", "erased", "unproved")}
    event = {name: checked.last[name] for name in _OF_THE_EVENT} if kind == "proof" else None
    return {"ok": True, "problem": None, "kind": kind, **counts, "checkpoints": checkpoints, "event": event}


def _check(path: str, key: PublicKey) -> tuple[str, Checked]:
    with open(path, "rb") as file:
        opening = file.read(2)
    if opening == b"PK":
        return "report", check_bundle(path, key)
    try:
        with open(path, encoding="utf-8") as file:
            return _check_text(_lines(file), key)
    except UnicodeError:
        raise Untrue(
            "it holds bytes that are not UTF-8 text. If an editor or a shell saved it, save it as UTF-8"
        ) from None


def _check_text(lines: Iterator[str], key: PublicKey) -> tuple[str, Checked]:
    first = next(lines, "")
    if first.startswith("{"):
        return "export", check_export(chain([first], lines), key)
    # A bare checkpoint must not pass here, or so would a proof that had lost its event.
    if first != PROOF_HEADING:
        raise Untrue("it is no report, export or proof. A checkpoint goes with `verify --checkpoint FILE`")
    text = "".join(f"{line}\n" for line in chain([first], islice(lines, _MOST_PROOF_LINES)))
    if next(lines, None) is not None:
        raise Untrue("it is longer than any proof")
    return "proof", check_proof(text, key)


def _lines(file: TextIO) -> Iterator[str]:
    """Yields the lines without what an editor or a shell may add: a byte-order mark, and a few last newlines."""
    blank = 0
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), "")):
        line = line.removesuffix("\n") if number else line.removesuffix("\n").removeprefix("\ufeff")
        if line:
            yield from [""] * blank
            yield line
        if (blank := 0 if line else blank + 1) > _MOST_BLANK_LINES:
            raise Untrue("blank lines were added to it")


def _described(note: str, witness: PublicKey | None) -> Json:
    head, seconds = head_in(note), witnessed_at(note, witness) if witness else None
    row = {"name": head.name, "origin": head.origin, "size": head.size, "root": to_base64(head.root)}
    return row | {"has_cosignature": is_cosigned(note), "witnessed_at": seconds and to_iso(seconds * 1_000_000)}


def checkpoints_in(path: str, key: str | None) -> list[TreeHead]:
    """Returns the checkpoints that a file holds. If a key is given, it must have signed them all."""
    # No line of a checkpoint starts or ends in a space, but one that was pasted from a terminal or a mail may.
    lines = decode_text(read_bytes(path), path).split("\n")
    if not (notes := notes_in("".join(f"{line.strip()}\n" for line in lines))):
        raise UsageError(f"{path} holds no checkpoint.")
    try:
        return [head_in(note) for note in notes if key is None or opened(note, key_in(key))]
    except Untrue as error:
        raise LedgerError(f"{path} does not verify: {error}.") from None
