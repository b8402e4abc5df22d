"""Which origins in a local log are the ledger's own. The others came by import, and speak only for themselves."""

import json

from ..own import ExportImported, LogRestored, OriginForked
from ..system.text import Json
from .log_reader import LogReader


def own_origins(log: LogReader) -> set[str]:
    """The origin that the ledger records under, and those that it had before a restore or a fork."""
    people = {row[0]: row[1:] for row in log.run("SELECT origin, user_name, machine FROM origins ORDER BY rowid")}
    own = {next(iter(people)), log.recording_origin()}
    if len(people) == len(own):
        return own
    # Earlier releases recorded neither restores nor imports, so their origins are told apart by user and machine.
    persons, imported = {people[origin] for origin in own}, signers_of_imports(log)
    own |= {origin for origin, person in people.items() if person in persons and origin not in imported}
    for author, payload in reversed(_payloads(log, LogRestored.type, OriginForked.type)):
        if author in own:
            own |= {*payload.get("origins", ()), payload.get("origin", author)}
    return own


def signers_of_imports(log: LogReader) -> dict[str, str | None]:
    """For each imported origin, the key that sealed its latest sealed export. None if no export of it had a seal."""
    signers: dict[str, str | None] = {}
    # An import is recorded before its events, so what an imported origin claims about others is always passed over.
    for author, payload in _payloads(log, ExportImported.type):
        if author not in signers:
            signers |= {origin: payload.get("signer") or signers.get(origin) for origin in payload["origins"]}
    return signers


def heads_left_behind(log: LogReader) -> set[bytes]:
    """The last chain hashes of the logs that this ledger's restores replaced."""
    own = own_origins(log)
    restores = (payload for author, payload in _payloads(log, LogRestored.type) if author in own)
    return {bytes.fromhex(head) for payload in restores for head in payload.get("left_behind", ())}


def _payloads(log: LogReader, *types: str) -> list[tuple[str, Json]]:
    """The origin and payload of each intact event of these types, oldest first."""
    events = sorted((event for type in types for event in log.own_events(type)), key=lambda event: event.position)
    return [(event.origin, json.loads(data)["payload"]) for event in events if (data := event.intact_data())]
