"""The server as a witness: it cosigns a checkpoint that agrees with its own copy, and with the last one it saw."""

import json
import time

from ...events.proofs.keys import private_key
from ...events.proofs.notes import WITNESS, Untrue, cosignature, head_in, is_cosigned, public_of
from ...events.proofs.signing import departure_from, keep_cosigned, signed_notes
from ...events.proofs.tree import Tree
from ...events.store.log import Log
from ...events.system import layout
from ...events.system.errors import LedgerError
from ...events.system.files import FileLock, read_bytes, write_atomically
from ...events.system.home import Home
from ...events.system.keys import content_key
from .appending import answer, submit_checkpoint, submitted, takes_checkpoints
from .connection import connect_to_server
from .server import TeamLog

_NAME = "hookledger/witness"
_PATIENCE_SECONDS = 5


def witness_key(home: Home) -> str:
    return public_of(private_key(home, "witness"), WITNESS).named(_NAME)


def cosign_waiting(team: TeamLog, home: Home) -> dict[str, str | None]:
    """By origin, why its checkpoint was refused, or None."""
    with team.reading():
        waiting = [(origin, note) for origin, note, line, refusal in submitted(team) if not line and not refusal]
    refusals = {}
    for origin, note in waiting:
        with team.writing():
            refusals[origin] = refusal = _witness(team, home, origin, note)
            line = None if refusal else cosignature(note, _NAME, private_key(home, "witness"), int(time.time()))
            answer(team, origin, note, line, refusal)
    return refusals


def _witness(team: TeamLog, home: Home, origin: str, note: str) -> str | None:
    """What it has seen is kept outside the database, whose owner could rewrite that too."""
    name = content_key(origin)[:16]
    path, tree = f"{home.make(layout.KEYS)}/witnessed-{name}.json", Tree(team, origin, home.path(layout.TREE + name))
    with FileLock(home.path(layout.KEYS, "witnessed.lock")):
        try:
            last = head_in(json.loads(read_bytes(path)))
        except FileNotFoundError:
            last = None
        try:
            if (head := head_in(note)).origin != origin or is_cosigned(note):
                return "It is not a plain checkpoint of this origin."
        except Untrue as error:
            return f"It cannot be read: {error}."
        if last and head.size < last.size:
            return f"It has {head.size:,} events, and one with {last.size:,} was already cosigned."
        if last and (problem := departure_from(team, last, tree)):
            return f"The server's own copy has changed. {problem}"
        if departure_from(team, head, tree):
            return "It does not match the events that the server holds."
        write_atomically(path, json.dumps(note).encode(), sync=True)
    return None


def get_cosigned(log: Log, url: str) -> str | None:
    """This ledger's last checkpoint with the server's cosignature. None if there is no witness yet. Push first."""
    kept = signed_notes(log.home, log).get(log.origin, {})
    if not (note := kept.get("last")) or kept.get("cosigned", "").startswith(note):
        return kept.get("cosigned")
    with connect_to_server(url) as team:
        with team.writing():
            is_new, line, refusal = (
                submit_checkpoint(team, log.origin, note) if takes_checkpoints(team) else (False, None, None)
            )
        deadline = time.monotonic() + _PATIENCE_SECONDS * is_new
        while not line and not refusal and time.monotonic() < deadline:
            time.sleep(0.2)
            with team.writing():
                _, line, refusal = submit_checkpoint(team, log.origin, note)
    if refusal:
        raise LedgerError(f"{team.place} refuses to cosign the last checkpoint. {refusal}")
    if line and is_cosigned(note + line):
        keep_cosigned(log.home, log, note + line)
    return line and note + line
