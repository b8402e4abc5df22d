"""Records as events what may have left gaps in the log: faults in recording, missed hooks and changed settings."""

import json
import os
import tomllib
from contextlib import suppress

from ...events.config.tables import read_settings
from ...events.exclusion.history import record_exclusion
from ...events.own import RecordingDegraded, SettingsChanged
from ...events.sources.fields import table
from ...events.store.log import Log
from ...events.store.own_events import record
from ...events.system import layout
from ...events.system.errors import FileError
from ...events.system.files import read_bytes, remove, write_atomically
from ...events.system.keys import content_key
from ...events.system.text import Json, decode_text
from .. import faults

_RECORDING_PARTS = ("log", "spool", "gate", "handler")
_SAFE_SETTINGS = ("on_error", "read_transcripts", "retention.days", "gate.mode", "gate.profile", "team.continuous")
"""Only the values of these settings are recorded, since others may hold a password."""
FIRST_MISSED = f"{layout.MISSED}-first"
"""A hook that cannot start Python creates this file unless it exists, and adds one byte to `layout.MISSED`."""


def record_missed_hooks(log: Log) -> None:
    """Turns the marks that the shell left into one event, and removes them."""
    paths, marks = [log.home.path(name) for name in (FIRST_MISSED, layout.MISSED)], []
    for path in paths:
        with suppress(FileNotFoundError):
            marks.append(os.stat(path))
    if marks:
        times = sorted(mark.st_mtime_ns // 1000 for mark in marks)
        message = f"it missed at least {max(1, marks[-1].st_size):,} of the hooks"
        missed = RecordingDegraded(part="install", message=message, since=times[0], until=times[-1])
        record(log, missed, f"missed:{times[-1]}:{marks[-1].st_size}")
        for path in paths:
            remove(path)


def record_faults(log: Log) -> None:
    """Records each fault of recording as an event: every ten minutes while it lasts, and once when it is over."""
    for fault in (fault for fault in faults.list_faults(log.home) if fault.part in _RECORDING_PARTS):
        since, until = (round(at * 1e6) for at in (fault.first_at or fault.last_at, fault.last_at))
        stage = int(fault.last_at // faults.SPELL_SECONDS) if fault.in_a_row else "over"
        if not log.with_key(key := f"fault:{fault.part}:{since}:{stage}"):
            record(log, RecordingDegraded(part=fault.part, message=fault.message, since=since, until=until), key)


def record_settings(log: Log) -> None:
    """Records which settings changed since the last look. A broken file changes none, so it is passed over."""
    record_exclusion(log, len(read_settings(log.home)[0].recording.exclude))
    try:
        settings = tomllib.loads(decode_text(read_bytes(log.home.config)))
    except FileNotFoundError:
        settings = {}
    except (OSError, FileError, tomllib.TOMLDecodeError, RecursionError):
        return
    path, seen = log.home.path(layout.SETTINGS_SEEN), None
    with suppress(OSError, FileError, ValueError):
        seen = table(json.loads(read_bytes(path)))
    digests = {name: content_key(repr(value)) for name, value in settings.items()}
    if seen == digests:
        return
    if seen is not None:
        names = sorted(name for name in {*seen, *digests} if seen.get(name) != digests.get(name))
        key = content_key("settings", seen, digests, log.last_position())
        record(log, SettingsChanged(names=names, values=_safe_values(settings)), key)
    write_atomically(path, json.dumps(digests).encode())


def _safe_values(settings: Json) -> Json:
    parts = {name: name.rpartition(".") for name in _SAFE_SETTINGS}
    found = {name: (table(settings.get(top)) if top else settings).get(key) for name, (top, _, key) in parts.items()}
    return {name: value for name, value in found.items() if isinstance(value, str | int)}
