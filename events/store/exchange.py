"""Converts events to and from the JSON lines of an export, with the hashes that verify them.

See docs/reference/exports.md.
"""

from collections.abc import Iterable, Iterator
from typing import Literal

import orjson

from ..sources import FORMATS
from ..system.clock import to_iso
from ..system.records import Record
from ..system.text import Json, encode_json
from .absences import excerpt_gaps
from .bulk import encode_body_in_bulk
from .envelope import GENESIS, Event, Labels, encode_body, link_of, seal_body
from .log_reader import LogReader
from .reading import label

EXPORT_MARK = "hookledger_export"
EXPORT_VERSION = 1
_FACTS = ("origin", "sequence", "recorded_at", "format", "version", "key")


class ExportLine(Record):
    """One line of `export --format jsonl`. The fields from `position` on are for convenience, and are not imported."""

    hookledger_export: Literal[1]
    origin: str
    sequence: int
    recorded_at: int
    format: str
    version: int
    key: str
    body_hash: str
    previous_hash: str
    chain_hash: str
    salt: str | None
    context: Json | None
    body: Json | None
    user: str | None = None
    machine: str | None = None
    after_gap: bool = False
    signer: str | None = None
    checkpoint: str | None = None
    proof: list[str] | None = None
    seal: str | None = None
    position: int
    at: str
    host: str | None
    project: str | None
    session_id: str | None
    type: str | None


def export_lines(log: LogReader, events: Iterable[Event]) -> Iterator[str]:
    return map(as_line, export_rows(log, events))


def as_line(row: Json) -> str:
    # Some programs take these three characters for line breaks.
    return encode_json(row).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")


def export_rows(log: LogReader, events: Iterable[Event]) -> Iterator[Json]:
    people = log.people()
    gaps = excerpt_gaps(log)
    last: dict[str, Event] = {}
    for event in events:
        before = last.get(event.origin)
        line: Json = {EXPORT_MARK: EXPORT_VERSION}
        if before is None:
            line["user"], line["machine"] = people.get(event.origin, (None, None))
        if (before.sequence if before else 0) != event.sequence - 1:
            line["after_gap"] = True
            before = log.find(f"{event.origin}:{event.sequence - 1}")
        previous = before.chain_hash if before else gaps.get(event.origin, {}).get(event.sequence, GENESIS)
        last[event.origin], body = event, event.body() or {}
        line |= {"position": event.position, **event.labels._asdict()}
        line["at"] = to_iso(event.labels.at or event.recorded_at)
        line |= {name: getattr(event, name) for name in _FACTS}
        line |= {"body_hash": event.body_hash.hex(), "previous_hash": previous.hex()}
        line["chain_hash"] = event.chain_hash.hex()
        line |= {"salt": body.get("salt"), "context": body.get("context"), "body": body.get("payload")}
        yield line


def event_of_line(line: Json) -> Event:
    """Returns the line's event, once its hashes are checked. Raises ValueError, KeyError or TypeError."""
    if line[EXPORT_MARK] != EXPORT_VERSION:
        raise ValueError(f"export version {line[EXPORT_MARK]} needs a newer Hookledger")
    facts = [line[name] for name in _FACTS]
    if list(map(type, facts)) != [str, int, int, str, int, str] or not all(0 < facts[n] < 1 << 62 for n in (1, 2, 4)):
        raise ValueError("its envelope is malformed")
    body_hash, stored, labels = bytes.fromhex(line["body_hash"]), None, Labels()
    if line["body"] is not None:
        true_hash, stored = seal_body(encode_body(line["body"], line["context"], line["salt"]))
        if true_hash != body_hash:
            parts = orjson.dumps(line["body"]), orjson.dumps(line["context"])
            true_hash, stored = seal_body(encode_body_in_bulk(*parts, line["salt"]))
        if true_hash != body_hash:
            raise ValueError("its body was altered")
        if line["format"] not in FORMATS:
            raise ValueError(f"the format {line['format']} needs a newer Hookledger")
        labels = label(line["format"], line["body"], line["context"], line["recorded_at"])
    event = Event._make((0, *facts, body_hash, bytes.fromhex(line["chain_hash"]), labels, stored))
    if link_of(event, bytes.fromhex(line["previous_hash"])) != event.chain_hash:
        raise ValueError("its envelope was altered")
    return event
