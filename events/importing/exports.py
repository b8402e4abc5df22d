"""Imports another ledger's JSON Lines, checking every hash first."""

import json
from collections.abc import Iterator
from itertools import islice

import orjson

from ..own import Erased, ExcerptImported
from ..sources import FORMATS
from ..sources.reader import OWN
from ..store.bulk import encode_body_in_bulk
from ..store.envelope import GENESIS, Event, Labels, encode_body, link_of, seal_body
from ..store.erasure import ranges_of
from ..store.exchange import EXPORT_MARK, EXPORT_VERSION
from ..store.log import Log
from ..store.own_events import record
from ..store.reading import label
from ..store.verify import Erasures
from ..system.errors import LedgerError
from ..system.text import Json, decode
from .streaming import APPEND_BATCH, Report
from .tombstones import Tombstones
from .transcripts import lines_of


def import_export(log: Log, path: str, report: Report) -> None:
    """The whole file is checked first: one that was altered adds nothing."""
    gaps, erased = _check(log, path)
    report.files += 1
    tombstones = Tombstones(log)
    tombstones.refresh()
    erased += [event for event, _ in _read(path, only=tombstones)] if log.erasures() else []
    erased = [event for event in erased if not log.find(event.ref)]
    if gaps:
        record(log, ExcerptImported(gaps=gaps))
    if erased:
        origins = {event.origin for event in erased}
        sequences = {origin: [one.sequence for one in erased if one.origin == origin] for origin in sorted(origins)}
        record(log, Erased(by="import", events=ranges_of(sequences)))
    lines, barred = _read(path), {event.ref for event in erased}
    while batch := list(islice(lines, APPEND_BATCH)):
        with log.transaction():
            _insert(log, batch, barred, report)


def _insert(log: Log, batch: list[tuple[Event, Json]], barred: set[str], report: Report) -> None:
    for event, line in batch:
        if log.find(event.ref):
            report.known += 1
            continue
        person = [value if isinstance(value, str) else None for value in (line.get("user"), line.get("machine"))]
        log.add_origin(event.origin, *person)
        if event.ref in barred:
            event = event._replace(stored=None, labels=Labels())
        log.insert([event._replace(position=log.last_position() + 1)])
        report.events += 1


def _check(log: Log, path: str) -> tuple[list[tuple[str, int, str]], list[Event]]:
    """The gaps that the file would leave in the chains, and its events that have no body."""
    gaps, bodiless, erasures = [], [], Erasures(log)
    heads: dict[str, tuple[int, bytes]] = {}
    for event, line in _read(path):
        previous = bytes.fromhex(line["previous_hash"])
        sequence, link = heads.get(event.origin, (0, GENESIS))
        held = log.find(event.ref)
        if sequence != event.sequence - 1 and line.get("after_gap"):
            before = log.find(f"{event.origin}:{event.sequence - 1}")
            link = before.chain_hash if before else previous
            if not before and not held:
                gaps.append((event.origin, event.sequence, previous.hex()))
        if link != previous or event.sequence <= sequence or (held and held.chain_hash != event.chain_hash):
            raise LedgerError(f"{path}: event {event.ref} does not continue its chain. Nothing was imported.")
        if event.origin == log.origin and gaps and gaps[-1][0] == log.origin:
            raise LedgerError(f"{path}: it would leave a gap in this ledger's own chain. Import a whole export.")
        heads[event.origin] = (event.sequence, event.chain_hash)
        if event.stored is None:
            bodiless.append(event)
        elif event.format == OWN and event.labels.type == Erased.type:
            erasures.add(event.payload())
    # An excerpt may leave out the erasure. A whole history may not.
    excerpts = {origin for origin, _, _ in gaps}
    uncovered = [event for event in bodiless if not erasures.covers(event)]
    if lost := next((event for event in uncovered if event.origin not in excerpts), None):
        raise LedgerError(f"{path}: event {lost.ref} has no body, and no erasure covers it. Nothing was imported.")
    return gaps, uncovered


def _read(path: str, only: Tombstones | None = None) -> Iterator[tuple[Event, Json]]:
    with open(path, "rb") as file:
        for number, data in enumerate(lines_of(file), 1):
            text = decode(data or b"?").strip()
            if not text:
                continue
            try:
                line = json.loads(text)
                event = event_of_line(line)
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                raise LedgerError(f"{path}, line {number}: {cause}. Nothing was imported from it.") from None
            if only is None or (event.labels.type != Erased.type and only.bar(event.labels)):
                yield event, line


def event_of_line(line: Json) -> Event:
    if line[EXPORT_MARK] != EXPORT_VERSION:
        raise ValueError(f"export version {line[EXPORT_MARK]} needs a newer Hookledger")
    facts = [line[name] for name in ("origin", "sequence", "recorded_at", "format", "version", "key")]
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
