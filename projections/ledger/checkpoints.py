"""Signs a checkpoint, which states the size and Merkle root, for each origin (one ledger's chain of events) in a log.

It can also have the team's server cosign this ledger's checkpoint, and it describes the results for printing.
"""

from collections.abc import Callable

from ...events.proofs.notes import head_in, to_base64
from ...events.proofs.signing import Signer
from ...events.store.log import Log
from ...events.store.log_reader import LogReader
from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ...events.team.witness import get_cosigned
from .team.pushing import push


def sign_all(log: LogReader, signer: Signer, url: str, tell: Callable[[str], None]) -> dict[str, str]:
    """Returns a checkpoint for each origin, this ledger's first. With a `url`, it pushes and asks for a cosignature."""
    origins = sorted(filter(signer.can_sign, log.people()), key=lambda origin: origin != log.origin)
    notes = {origin: signer.checkpoint(origin) for origin in origins}
    if url and isinstance(log, Log) and log.origin in notes:
        try:
            push(log, url)
            notes[log.origin] = get_cosigned(log, url) or notes[log.origin]
        except LedgerError as error:
            tell(f"hookledger: the checkpoint is not cosigned. {error}")
    return notes


def describe_heads(log: LogReader, notes: dict[str, str], signer: Signer) -> list[Json]:
    """Returns a row for each origin that has events. Those with a checkpoint in `notes` come first."""
    origins = [*notes, *(origin for origin in log.people() if origin not in notes and log.head(origin)[0])]
    return [_head_row(log, origin, notes.get(origin), signer) for origin in origins]


def _head_row(log: LogReader, origin: str, signed: str | None, signer: Signer) -> Json:
    if signed is None:
        return {"origin": origin, "head": log.head(origin)[1].hex(), **dict.fromkeys(("size", "root", "note", "key"))}
    head = head_in(signed)
    row = {"origin": origin, "head": log.links(origin, head.size - 1, head.size)[0].hex(), "size": head.size}
    return row | {"root": to_base64(head.root), "note": signed, "key": signer.public.named(head.name)}
