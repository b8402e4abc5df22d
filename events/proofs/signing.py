"""Signs checkpoints and seals with the ledger's private key, and checks the log against earlier checkpoints.

A checkpoint states the size and Merkle root of one origin (one ledger's chain of events). The last one is kept beside
the key, so that no later one contradicts it. A seal is a signature on the digest of an export or a report.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..store.absences import excerpt_gaps
from ..store.log_reader import LogReader
from ..store.losses import REMEDY, describe_loss, unresolved_loss
from ..store.verify import Verification
from ..system import layout
from ..system.errors import FileError, LedgerError
from ..system.files import FileLock, read_bytes, write_atomically
from ..system.home import Home
from ..system.keys import content_key
from ..system.machine import place_id
from .keys import key_path, private_key
from .notes import PublicKey, TreeHead, Untrue, head_in, is_cosigned, is_nameable, opened, public_of, sign
from .tree import Tree

Notes = dict[str, dict[str, str]]
"""For each origin, the `last` checkpoint that was signed, and the last that was `cosigned`."""
_SEAL = "hookledger/seal/v1"


def seal_text(kind: str, digest: str) -> str:
    return f"{_SEAL}\n{kind}\n{digest}\n"


def require_seal(note: str, key: PublicKey, kind: str, digest: str, otherwise: str) -> None:
    if opened(note, key) != seal_text(kind, digest) or is_cosigned(note):
        raise Untrue(otherwise)


def _notes_path(home: Home, log: LogReader) -> str:
    # `restore` begins a new origin, and with it a new series of checkpoints.
    return home.path(layout.KEYS, f"signed-{content_key(log.recording_origin())[:16]}.json")


def signed_notes(home: Home, log: LogReader) -> Notes:
    try:
        notes: Notes = json.loads(read_bytes(path := _notes_path(home, log), 1 << 26))
    except FileNotFoundError:
        return {}
    except (ValueError, FileError):
        raise LedgerError(
            f"{path} is damaged. Delete it, and check the log against a checkpoint kept elsewhere."
        ) from None
    return notes


def last_signed(home: Home, log: LogReader) -> list[TreeHead]:
    return [head_in(kept["last"]) for kept in signed_notes(home, log).values() if "last" in kept]


@contextmanager
def _changing_notes(home: Home, log: LogReader) -> Iterator[Notes]:
    path = _notes_path(home, log)
    with FileLock(f"{path}.lock"):
        yield (notes := signed_notes(home, log))
        write_atomically(path, json.dumps(notes).encode(), sync=True)


def keep_cosigned(home: Home, log: LogReader, note: str) -> None:
    with _changing_notes(home, log) as notes:
        notes.setdefault(head_in(note).origin, {})["cosigned"] = note


def departure_from(log: LogReader, head: TreeHead, tree: Tree | None = None) -> str | None:
    """Says how the log differs from what that checkpoint signed, or returns None if it extends it."""
    if (size := log.head(head.origin)[0]) < head.size:
        if not size:
            return (
                f"This log has none of the {head.size:,} events of {head.origin} that a checkpoint signed. "
                "The checkpoint is another ledger's, or this one was emptied or replaced."
            )
        return f"The log was cut short: a checkpoint signed {head.size:,} events of {head.origin}, and it has {size:,}."
    if (tree or Tree(log, head.origin)).root(head.size) != head.root:
        return (
            f"The log was rewritten: the first {head.size:,} events of {head.origin} are not what a checkpoint signed."
        )
    return None


def fail_if_checkpoints_differ(result: Verification, log: LogReader, heads: Iterable[TreeHead]) -> Verification:
    """Turns a passed verification into a failed one if the log departs from one of these checkpoints."""
    problem = next(filter(None, (departure_from(log, head) for head in heads if result.ok)), None)
    return result._replace(ok=False, problem=problem) if problem else result


class Signer:
    def __init__(self, home: Home, log: LogReader) -> None:
        self._home, self._log, self._key = home, log, private_key(home, "signing")
        # A folder that was put back from a copy has forgotten what it signed, but its files are new ones.
        file = os.stat(key_path(home, "signing"))
        self._name = content_key(place_id(home), file.st_ino, file.st_ctime_ns, log.recording_origin())[:8]
        self._gaps = excerpt_gaps(log)
        self._trees: dict[str, Tree] = {}
        self.public = public_of(self._key)

    def tree(self, origin: str) -> Tree:
        if origin not in self._trees:
            self._trees[origin] = Tree(self._log, origin, self._home.path(layout.TREE + content_key(origin)[:16]))
        return self._trees[origin]

    def can_sign(self, origin: str) -> bool:
        """True if the log holds the origin's whole chain, and not only an excerpt."""
        lacking = (start for start in self._gaps.get(origin, ()) if not self._log.links(origin, start - 2, start - 1))
        return is_nameable(origin) and self._log.head(origin)[0] > 0 and next(lacking, None) is None

    def checkpoint(self, origin: str) -> str:
        """Signs all the events that the origin has now."""
        if loss := unresolved_loss(self._log):
            raise LedgerError(f"{describe_loss(loss)} Nothing was signed. {REMEDY}")
        with _changing_notes(self._home, self._log) as notes:
            kept, size, tree = notes.setdefault(origin, {}), self._log.head(origin)[0], self.tree(origin)
            if "last" in kept and (problem := departure_from(self._log, head_in(kept["last"]), tree)):
                raise LedgerError(
                    f"{problem} Nothing was signed. To go on under a new origin, run `hookledger backup FILE` "
                    "and then `hookledger restore FILE`."
                )
            kept["last"] = note = sign(TreeHead(origin, self._name, size, tree.root(size)).text, self._key)
            return kept["cosigned"] if kept.get("cosigned", "").startswith(note) else note

    def covering(self, origin: str, sequence: int) -> str:
        """Returns the last cosigned checkpoint if it reaches that event, since it proves more, or else a new one."""
        note = signed_notes(self._home, self._log).get(origin, {}).get("cosigned", "")
        head = head_in(note) if note else None
        is_ours = head and note.startswith(sign(head.text, self._key))
        if head and is_ours and head.size >= sequence and not departure_from(self._log, head, self.tree(origin)):
            return note
        return self.checkpoint(origin)

    def seal(self, kind: str, digest: str) -> str:
        return sign(seal_text(kind, digest), self._key)
