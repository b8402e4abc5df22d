"""Imports another ledger's JSON Lines. The whole file is checked first, so one that is refused adds nothing."""

from collections.abc import Iterator
from itertools import islice

from ..erasing.plans import ranges_of, sequences_of
from ..erasing.tombstones import TombstonesInForce
from ..own import Erased, ExcerptImported
from ..sources.files import SESSION_FILES
from ..sources.reader import OWN
from ..store.envelope import Event, Labels
from ..store.log import Log
from ..store.origins import note_import, own_origins
from ..store.own_events import is_permanent, record
from ..store.records import is_settled, keep_digests
from ..store.verify import Erasures
from ..system.errors import LedgerError
from ..system.text import Json
from .excluded import Exclusion
from .export_checks import Admitted, admit, read_export
from .keyed_form import keyed_form
from .streaming import APPEND_BATCH, Report

_RECORD_KEYS = {files.format: files.delivery_key for files in SESSION_FILES}


def import_export(log: Log, path: str, report: Report, key: str | None = None) -> None:
    admitted, own = admit(log, path, key), own_origins(log)
    theirs = (event for event, _ in read_export(path) if event.ref in admitted.new and event.origin not in own)
    # With some of its lines gone, its chains would break, and those lines could never be brought in later.
    if Exclusion(log).covers_any(theirs):
        report.leave_out_file(len(admitted.new))
        return
    report.files += 1
    report.exports.append({"path": path, "sealed": admitted.is_sealed, "signer": admitted.signer})
    emptied = _without_bodies(log, path, admitted, own)
    with log.transaction():
        for origin in {*sequences_of(admitted.new)} - own:
            note_import(log, origin, None if origin in admitted.from_set_aside else admitted.signer)
        if admitted.gaps:
            record(log, ExcerptImported(gaps=admitted.gaps))
        if emptied:
            record(log, Erased(by="import", events=ranges_of(sequences_of(emptied))))
    lines = _new_lines(path, admitted, report)
    while batch := list(islice(lines, APPEND_BATCH)):
        with log.transaction():
            report.events += sum(_insert(log, event, line, emptied, own) for event, line in batch)


def _without_bodies(log: Log, path: str, admitted: Admitted, own: set[str]) -> set[str]:
    """The new events that come in without a body: they have none, were erased here, or are here already."""
    tombstones, asked_for = TombstonesInForce(log).current(), Erasures(log, only_asked_for=True)

    def is_left_out(event: Event, line: Json) -> bool:
        if not event.stored or asked_for.covers(event) or tombstones.bar_event(event):
            return True
        # After a restore, the ledger may have stored the same delivery again under its new origin.
        return event.origin in own and event.format != OWN and is_settled(log, _known_by(event, line))

    new = ((event, line) for event, line in read_export(path) if event.ref in admitted.new)
    return {event.ref for event, line in new if not is_permanent(event) and is_left_out(event, line)}


def _known_by(event: Event, line: Json) -> str:
    """A record's id or digest. Any other event is known by its key."""
    key_of = _RECORD_KEYS.get(event.format)
    return key_of(keyed_form(line["body"]), line["context"]) if key_of else event.key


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
    if event.origin in own and event.stored and event.format in _RECORD_KEYS:
        keep_digests(log, {event.position: _known_by(event, line)})
    return True
