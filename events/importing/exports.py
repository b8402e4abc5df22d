"""Imports another ledger's JSON Lines. The whole file is checked first, so one that is refused adds nothing."""

from collections.abc import Iterator
from itertools import islice

from ..erasing.plans import ranges_of, sequences_of
from ..erasing.tombstones import Tombstones
from ..own import Erased, ExcerptImported
from ..sources.files import SESSION_FILES
from ..store.envelope import Event, Labels
from ..store.log import Log
from ..store.origins import note_import, own_origins
from ..store.own_events import is_permanent, record
from ..store.records import keep_digests
from ..store.verify import Erasures
from ..system.errors import LedgerError
from ..system.text import Json
from .excluded import Exclusion
from .export_checks import Admitted, admit, read_export
from .keyed_form import keyed_form
from .streaming import APPEND_BATCH, Report

_RECORD_KEYS = {files.format: files.delivery_key for files in SESSION_FILES}


def import_export(log: Log, path: str, report: Report, key: str | None = None) -> None:
    # With some of its lines gone, its chains would break, and those lines could never be brought in later.
    if Exclusion(log).covers_any(event.labels.project for event, _ in read_export(path)):
        report.leave_out_file(sum(1 for _ in read_export(path)))
        return
    admitted = admit(log, path, key)
    report.files += 1
    report.exports.append({"path": path, "sealed": admitted.is_sealed, "signer": admitted.signer})
    emptied, own = _without_bodies(log, path, admitted), own_origins(log)
    with log.transaction():
        for origin in {*sequences_of(admitted.new)} - own:
            note_import(log, origin, admitted.signer)
        if admitted.gaps:
            record(log, ExcerptImported(gaps=admitted.gaps))
        if emptied:
            record(log, Erased(by="import", events=ranges_of(sequences_of(emptied))))
    lines = _new_lines(path, admitted, report)
    while batch := list(islice(lines, APPEND_BATCH)):
        with log.transaction():
            report.events += sum(_insert(log, event, line, emptied, own) for event, line in batch)


def _without_bodies(log: Log, path: str, admitted: Admitted) -> set[str]:
    """The new events that have no body, and those whose bodies are left out because they were erased here."""
    tombstones, asked_for = Tombstones(log.erasures_in_force()), Erasures(log, only_asked_for=True)
    events = (event for event, _ in read_export(path) if event.ref in admitted.new and not is_permanent(event))
    return {event.ref for event in events if not event.stored or asked_for.covers(event) or tombstones.bar_event(event)}


def _new_lines(path: str, admitted: Admitted, report: Report) -> Iterator[tuple[Event, Json]]:
    for event, line in read_export(path):
        if event.ref not in admitted.new:
            report.known += 1
        elif event.chain_hash == admitted.new[event.ref]:
            yield event, line
        else:
            raise LedgerError(f"{path} changed while it was being imported. Import it again.")


def _insert(log: Log, event: Event, line: Json, emptied: set[str], own: set[str]) -> bool:
    """False if another import has stored it meanwhile."""
    if held := log.find(event.ref):
        if held.chain_hash != event.chain_hash:
            raise LedgerError(f"Event {event.ref} was recorded anew during the import, so the rest was left out.")
        return False
    person = [value if isinstance(value, str) else None for value in (line.get("user"), line.get("machine"))]
    log.add_origin(event.origin, *person)
    event = event._replace(position=log.last_position() + 1)
    if event.ref in emptied:
        event = event._replace(stored=None, labels=Labels())
    log.insert([event])
    if event.origin in own and event.labels.session_id and event.format in _RECORD_KEYS:
        keep_digests(log, {event.position: _RECORD_KEYS[event.format](keyed_form(line["body"]), line["context"])})
    return True
