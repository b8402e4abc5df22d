"""Reports each truncation of the log (a loss). One fails `verify` until it is accepted or a backup is restored."""

from contextlib import suppress

from ..own import LogCutShort
from ..system import layout
from ..system.clock import to_iso
from ..system.errors import FileError
from ..system.files import read_bytes, write_atomically
from .high_water import loss_since, read_mark
from .log import Log
from .log_reader import LogReader
from .origins import own_origins
from .verify import Verification

REMEDY = "Run `hookledger restore` if a backup has them, or `hookledger verify --accept-loss` to go on without them."
_ACCEPTED = f"{layout.HIGH_WATER}-accepted"
"""Each loss begins a new origin. This file names the last such origin whose loss was accepted."""


def losses(log: LogReader) -> list[LogCutShort]:
    """Returns this ledger's losses, oldest first, including one that a read-only log could not record."""
    if not isinstance(log, Log):
        return []
    return [*_recorded(log, own_origins(log)), *filter(None, [loss_since(log, read_mark(log.home))])]


def unresolved_loss(log: LogReader) -> LogCutShort | None:
    """Returns the latest loss, unless it was accepted or a backup was restored since."""
    if not isinstance(log, Log):
        return None
    if loss := loss_since(log, read_mark(log.home)):
        return loss
    origin = log.recording_origin()
    with suppress(OSError, FileError):
        if read_bytes(log.home.path(_ACCEPTED)) == origin.encode():
            return None
    return next(iter(_recorded(log, {origin})), None)


def accept_loss(log: Log) -> None:
    """Lets `verify` pass again. The loss stays on record, and is still reported."""
    log.check_end()
    write_atomically(log.home.path(_ACCEPTED), log.recording_origin().encode(), sync=True)


def fail_if_truncated(result: Verification, log: LogReader) -> Verification:
    """Turns a passed verification into a failed one if the log has a loss that was not accepted."""
    loss = unresolved_loss(log) if result.ok else None
    return result._replace(ok=False, problem=f"{describe_loss(loss)} {REMEDY}") if loss else result


def describe_loss(loss: LogCutShort) -> str:
    count, first, last = loss.until - loss.after, to_iso(loss.since)[:19], to_iso(loss.last_at)[:19]
    return (
        f"The log was cut short: it lost at least {count:,} {'event' if count == 1 else 'events'} "
        f"of the origin {loss.origin}, recorded {f'between {first}Z and' if loss.since else 'by'} {last}Z."
    )


def _recorded(log: Log, origins: set[str]) -> list[LogCutShort]:
    return [LogCutShort.of(event.payload()) for event in log.sound_events(LogCutShort.type) if event.origin in origins]
