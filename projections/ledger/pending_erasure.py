"""Tells whether an erasure may still have work to do, which every query asks before it answers."""

import os

from ...events.own import LogCutShort
from ...events.store.log import Log
from ...events.system.errors import LedgerError
from ...events.system.home import Home


class TracesRemain(LedgerError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The events are erased, but the ledger's files still hold traces of them: {cause}. "
            "The ledger is usable, and upkeep or a later query removes them when it can."
        )


def is_erasing(home: Home) -> bool:
    return os.path.exists(home.erasing)


def may_be_unfinished(log: Log) -> bool:
    """True if an erasure was cut short, or if the log once lost its end, and with it perhaps an erasure."""
    return is_erasing(log.home) or bool(log.own_events(LogCutShort.type, last=1))
