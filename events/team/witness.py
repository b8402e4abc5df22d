"""Lets the team's server act as a witness, which cosigns a member's checkpoint (the signed Merkle root of their log).

The server cosigns only if the checkpoint agrees with its own copy of the events and with the last one it cosigned, so a
member cannot rewrite history unnoticed. The member's side, which submits and waits, is here too.
"""

import json
import time

from ..proofs.keys import private_key
from ..proofs.notes import WITNESS, Untrue, cosignature, head_in, is_cosigned, public_of
from ..proofs.signing import departure_from, keep_cosigned, signed_notes
from ..proofs.tree import Tree
from ..store.log import Log
from ..system import layout
from ..system.errors import LedgerError
from ..system.files import FileLock, read_bytes, write_atomically
from ..system.home import Home
from ..system.keys import content_key
from .connection import open_server
from .log import TeamLog

_NAME = "hookledger/witness"
_PATIENCE_SECONDS = 5


def witness_key(home: Home) -> str:
    return public_of(private_key(home, "witness"), WITNESS).named(_NAME)


def cosign_waiting(team: TeamLog, home: Home) -> dict[str, str | None]:
    """Answers each submitted checkpoint. Returns for each origin why it was refused, or None if it was cosigned."""
    with team.reading():
        waiting = [(origin, note) for origin, note, line, refusal in submitted(team) if not line and not refusal]
    refusals = {}
    for origin, note in waiting:
        with team.writing():
            refusals[origin] = refusal = _witness(team, home, origin, note)
            line = None if refusal else cosignature(note, _NAME, private_key(home, "witness"), int(time.time()))
            sql = "UPDATE witnessed SET cosignature = ?, refusal = ? WHERE origin = ? AND note = ?"
            team.run(sql, [line, refusal, origin, note])
    return refusals


def _witness(team: TeamLog, home: Home, origin: str, note: str) -> str | None:
    """Returns why the checkpoint is refused, or None. The last is kept in a file, which the database cannot alter."""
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
    """Returns this ledger's last checkpoint with the server's cosignature, or None without one. Push first."""
    kept = signed_notes(log.home, log).get(log.origin, {})
    if not (note := kept.get("last")) or kept.get("cosigned", "").startswith(note):
        return kept.get("cosigned")
    with open_server(url) as team:
        is_new, line, refusal = submit_checkpoint(team, log.origin, note)
        deadline = time.monotonic() + _PATIENCE_SECONDS * is_new
        while not line and not refusal and time.monotonic() < deadline:
            time.sleep(0.2)
            _, line, refusal = submit_checkpoint(team, log.origin, note)
    if refusal:
        raise LedgerError(f"{team.place} refuses to cosign the last checkpoint. {refusal}")
    if line and is_cosigned(note + line):
        keep_cosigned(log.home, log, note + line)
    return line and note + line


def submit_checkpoint(team: TeamLog, origin: str, note: str) -> tuple[bool, str | None, str | None]:
    """Returns whether the checkpoint is new to the server, and the witness's cosignature or refusal so far."""
    with team.writing():
        return tuple(team.run("SELECT * FROM submit_checkpoint(?, ?)", [origin, note])[0])


def submitted(team: TeamLog) -> list[tuple[str, str, str | None, str | None]]:
    """Returns each origin with its last submitted checkpoint, and the cosignature or refusal of that."""
    return team.run("SELECT * FROM witnessed ORDER BY origin")


def require_right_to_witness(team: TeamLog) -> None:
    """Makes the server refuse any login but the owner's. The statement changes no row."""
    team.run("UPDATE witnessed SET refusal = NULL WHERE false")
