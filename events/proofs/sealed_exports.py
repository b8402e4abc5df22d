"""Writes and checks signed exports of events, and proofs of single events, which verify without the log.

Merkle inclusion proofs tie the events to a signed root of the log. The seal, a signature on the last line over all the
lines, shows that none was added, changed or removed.
"""

import json
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain, pairwise
from typing import NamedTuple

from ..store.envelope import Event
from ..store.exchange import as_line, event_of_line, export_rows
from ..store.log_reader import LogReader
from ..system.errors import LedgerError
from ..system.text import Json, encode_json
from .notes import PublicKey, TreeHead, Untrue, from_base64, head_in, opened, to_base64
from .signing import Signer, require_seal
from .tree import root_from_proof

PROOF_HEADING = "c2sp.org/tlog-proof@v1"


class Checked(NamedTuple):
    events: int
    erased: int
    unproved: int
    """How many events are of origins that the signer held only in part. Only the seal vouches for these."""
    checkpoints: list[str]
    last: Json
    """The export's last line, which in a proof is its only one."""


def _continues(row: Json, following: Json | None) -> bool:
    """True if the following line is the next event of the same origin, whose proof then covers this one too."""
    return bool(following and following["origin"] == row["origin"] and following["sequence"] == row["sequence"] + 1)


def sealed_lines(log: LogReader, events: Iterable[Event], signer: Signer) -> Iterator[str]:
    digest = sha256()
    heads: dict[str, TreeHead | None] = {}
    for number, (row, following) in enumerate(pairwise(chain(export_rows(log, events), [None]))):
        assert row is not None
        if number == 0:
            row["signer"] = signer.public.named()
        origin, sequence = row["origin"], row["sequence"]
        if not _continues(row, following):
            head = heads.get(origin)
            if (origin not in heads and signer.can_sign(origin)) or (head and head.size < sequence):
                row["checkpoint"] = signer.covering(origin, sequence)
                head = head_in(row["checkpoint"])
            if head:
                row["proof"] = list(map(to_base64, signer.tree(origin).proof(sequence - 1, head.size)))
            heads[origin] = head
        digest.update(f"{as_line(row)}\n".encode())
        yield as_line(row if following else row | {"seal": signer.seal("export", digest.hexdigest())})


def check_export(lines: Iterable[str], key: PublicKey) -> Checked:
    """Raises Untrue unless that key sealed these very lines, and their proofs hold."""
    digest, notes, run = sha256(), [], 0
    row: Json = {}
    heads: dict[str, TreeHead] = {}
    events = erased = unproved = 0
    for (text, row, event), following in _with_next(map(_read, enumerate(lines, 1))):
        events, erased, run = events + 1, erased + (event.stored is None), run + 1
        if following is None and "seal" in row:
            text = text.removesuffix(f',"seal":{encode_json(row["seal"])}}}') + "}"
        digest.update(f"{text}\n".encode("utf-8", "replace"))
        if "checkpoint" in row:
            notes.append(note := str(row["checkpoint"]))
            opened(note, key)
            heads[head_in(note).origin] = head_in(note)
        if not _continues(row, following):
            unproved, run = unproved + run * (not _is_proved(event, row, heads.get(event.origin))), 0
        elif following and following["previous_hash"] != row["chain_hash"]:
            raise Untrue(f"line {events + 1} does not continue the chain")
    if "seal" not in row:
        raise Untrue("it has no seal: its end was cut off, or it was never signed")
    changed = "its lines are not those that were sealed: some were changed, added, dropped or moved"
    require_seal(str(row["seal"]), key, "export", digest.hexdigest(), changed)
    return Checked(events, erased, unproved, notes, row)


def _with_next(lines: Iterable[tuple[str, Json, Event]]) -> Iterator[tuple[tuple[str, Json, Event], Json | None]]:
    return ((line, following and following[1]) for line, following in pairwise(chain(lines, [None])) if line)


def _read(numbered: tuple[int, str]) -> tuple[str, Json, Event]:
    number, text = numbered
    try:
        return text, (row := json.loads(text)), event_of_line(row)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Untrue(f"line {number}: {f'it lacks {error}' if isinstance(error, KeyError) else error}") from None


def _is_proved(event: Event, row: Json, head: TreeHead | None) -> bool:
    if head is None and "proof" not in row:
        return False
    try:
        path = [from_base64(sibling) for sibling in row["proof"][:64]]
    except (ValueError, KeyError, TypeError):
        raise Untrue(f"the proof of event {event.ref} is missing or malformed") from None
    if head is None or root_from_proof(event.chain_hash, event.sequence - 1, head.size, path) != head.root:
        raise Untrue(f"event {event.ref} is not in the tree that was signed")
    return True


def proof_of(log: LogReader, event: Event, signer: Signer) -> str:
    """Returns the event's proof in the form of c2sp.org/tlog-proof. Its `extra` is a sealed export of one line."""
    if not signer.can_sign(event.origin):
        raise LedgerError(
            f"This ledger holds only an excerpt of {event.origin}. The ledger that recorded it can prove it."
        )
    (line,) = sealed_lines(log, [event], signer)
    return _as_proof(line, json.loads(line))


def _as_proof(line: str, row: Json) -> str:
    lines = [PROOF_HEADING, f"extra {to_base64(line.encode())}", f"index {row['sequence'] - 1}", *row["proof"]]
    return "\n".join([*lines, "", row["checkpoint"]])


def check_proof(text: str, key: PublicKey) -> Checked:
    try:
        line = from_base64(text.split("\n", 2)[1].removeprefix("extra ")).decode()
    except (ValueError, IndexError):
        raise Untrue("its `extra` line, which holds the event, is missing or malformed") from None
    checked = check_export([line], key)
    if checked.unproved or text != _as_proof(line, checked.last):
        raise Untrue("its index, hashes or checkpoint are not those of its event")
    return checked
