"""Imports the events of a file that `hookledger export` wrote. It checks the whole file first, and may refuse it."""

from collections.abc import Iterator
from itertools import islice

from ..erasing.kept_outside import erasures_to_heed
from ..erasing.plans import ranges_of
from ..erasing.tombstones import Tombstones
from ..own import Erased, ExcerptImported
from ..sources.fields import table
from ..sources.files import SESSION_FILES
from ..sources.reader import OWN
from ..store.absences import Erasures
from ..store.envelope import Event, Labels
from ..store.log import Log
from ..store.origins import note_import, own_origins
from ..store.own_events import is_permanent, record
from ..store.records import is_settled, keep_digests
from ..system.errors import LedgerError
from ..system.text import Json
from .excluded import Exclusion
from .export_checks import Admitted, admit, read_export
from .keyed_form import keyed_form
from .streaming import APPEND_BATCH, Report

_RECORD_KEYS = {files.format: files.delivery_key for files in SESSION_FILES}


def import_export(log: Log, path: str, report: Report, key: str | None = None) -> None:
    """Adds the events that the log lacks. Those that were erased here, or are stored already, come without bodies."""
    own, exclusion = own_origins(log), Exclusion(log)
    tombstones, asked_for = Tombstones(erasures_to_heed(log)), Erasures(log, only_asked_for=True)
    excluded: set[str] = set()
    emptied: set[str] = set()

    def note_new_event(event: Event, line: Json) -> None:
        if event.origin not in own and exclusion.covers(event):
            excluded.add(event.ref)
        is_erased = not event.stored or asked_for.covers(event) or tombstones.bars_event(event)
        # After a restore, the ledger may have stored the same delivery again under its new origin.
        is_copy = event.stored and event.origin in own and event.format != OWN and is_settled(log, _key_of(event, line))
        if (is_erased or is_copy) and not is_permanent(event):
            emptied.add(event.ref)

    admitted = admit(log, path, key, note_new_event)
    if excluded:  # with some of its lines gone its chains would break, so the whole file is left out
        report.leave_out_file(len(admitted.new))
        return
    report.files += 1
    report.exports.append({"path": path, "sealed": admitted.is_sealed, "signer": admitted.signer})
    with log.transaction():
        for origin in ranges_of(admitted.new).keys() - own:
            note_import(log, origin, None if origin in admitted.from_set_aside else admitted.signer)
        if admitted.gaps:
            record(log, ExcerptImported(gaps=admitted.gaps))
        if emptied:
            record(log, Erased(by="import", events=ranges_of(emptied)))
    lines = _new_lines(path, admitted, report)
    while batch := list(islice(lines, APPEND_BATCH)):
        with log.transaction():
            report.events += sum(_insert(log, event, line, emptied, own) for event, line in batch)


def _key_of(event: Event, line: Json) -> str:
    """Returns the id or digest of a transcript's record, or the delivery key of any other event."""
    make_key = _RECORD_KEYS.get(event.format)
    return make_key(keyed_form(table(line["body"])), table(line["context"])) if make_key else event.key


def _new_lines(path: str, admitted: Admitted, report: Report) -> Iterator[tuple[Event, Json]]:
    for event, line in read_export(path):
        if event.ref not in admitted.new:
            report.known += 1
        elif event.chain_hash == admitted.new[event.ref]:
            yield event, line
        else:
            raise LedgerError(f"{path} changed while it was being imported. Import it again.")


def _insert(log: Log, event: Event, line: Json, emptied: set[str], own: set[str]) -> bool:
    """Stores the event. Returns False if another import has stored it meanwhile."""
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
        keep_digests(log, {event.position: _key_of(event, line)})
    return True
