"""The public Python interface for reading a ledger's events and verifying its hash chain. See docs/api.md."""

import os
from collections.abc import Iterator

from . import facts
from .store.log import Log
from .store.log_file import MigrationNeeded
from .store.losses import fail_if_truncated
from .store.reading import Recorded, read_event
from .store.verify import Verification, verify
from .system.errors import LedgerError
from .system.home import Home, find_home

__all__ = ["LedgerError", "Recorded", "Verification", "facts", "read_events", "verify_ledger"]

Folder = str | os.PathLike[str] | None


def read_events(home: Folder = None, *, after: int = 0, session_id: str | None = None) -> Iterator[Recorded]:
    """Yields the events past the position `after`, except erased ones. An altered body raises LedgerError."""
    with open_existing(home) as log:
        for event in log.read(after, session_id=session_id):
            if event.stored and not event.intact_data():
                raise LedgerError(f"The body at position {event.position} is altered. Run `hookledger verify`.")
            body = event.body()
            if body and (reading := read_event(event, body)):
                yield Recorded(event, body["payload"], reading)


def verify_ledger(home: Folder = None, *, anchor: str | None = None) -> Verification:
    with open_existing(home) as log:
        return fail_if_truncated(verify(log, anchor), log)


def open_existing(home: Folder) -> Log:
    try:
        return Log(find_home() if home is None else Home(home))
    except MigrationNeeded as error:
        raise LedgerError(f"{error}. Any query, such as `hookledger sessions`, creates or upgrades it.") from None
