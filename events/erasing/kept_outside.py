"""Copies the log's records of what was erased to a file, so that they hold if the log is damaged or rolled back."""

import json
from contextlib import suppress
from pathlib import Path

from ..store.absences import asked_for
from ..store.envelope import Event
from ..store.exchange import event_of_line, export_lines
from ..store.log import Log
from ..store.maintenance import replace_body
from ..system import layout
from ..system.files import write_atomically
from ..system.home import Home


def keep_erasures_outside(log: Log) -> None:
    """Adds the erasures that the file lacks, as lines of an export. The caller holds the erase lock."""
    kept = _lines_kept(log.home)
    keys = {event.key for event in kept.values()}
    if new := [event for event in asked_for(log) if event.key not in keys]:
        lines = [*kept, *(line.encode() for line in export_lines(log, new))]
        write_atomically(log.home.path(layout.ERASURES), b"\n".join([*lines, b""]), sync=True)


def erasures_kept_outside(home: Home) -> list[Event]:
    """Returns the `Erased` events in the file, oldest first."""
    return list(_lines_kept(home).values())


def erasures_to_heed(log: Log) -> list[Event]:
    """Returns the erasures that are in force in the log, and those that only the file still has."""
    in_log = log.erasures_in_force()
    keys = {event.key for event in in_log}
    return [*in_log, *(event for event in erasures_kept_outside(log.home) if event.key not in keys)]


def mend_erasures(log: Log) -> set[str]:
    """Puts back the bodies of the log's damaged erasures, which their hashes vouch for. Returns their refs."""
    mended = set()
    for kept in erasures_kept_outside(log.home):
        held = log.find(kept.ref)
        if held and kept.stored and held.stored and held.chain_hash == kept.chain_hash and not held.intact_data():
            replace_body(log, held.position, kept.stored)
            mended.add(kept.ref)
    return mended


def _lines_kept(home: Home) -> dict[bytes, Event]:
    """Returns the event of each sound line. A damaged line is left out, to be written anew from the log."""
    lines = {}
    with suppress(FileNotFoundError):
        for line in Path(home.path(layout.ERASURES)).read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError):
                lines[line] = event_of_line(json.loads(line))
    return lines
