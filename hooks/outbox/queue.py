"""Keeps the queue of deliveries (notifications to a "sink", such as a webhook) as events in the log itself.

Each event's key is made from its delivery's, so nothing is queued or finished twice: `outbox/SINK/ID`, then
`/N/attempt` and `/N/failed` for each attempt, and `/done`.
"""

from typing import Any, NamedTuple

from ...events.own import (
    DeliveryAttempted,
    DeliveryDropped,
    DeliveryEvent,
    DeliveryFailed,
    DeliveryQueued,
    DeliverySucceeded,
)
from ...events.store.bookmarks import read_bookmark
from ...events.store.envelope import Event
from ...events.store.log import Log
from ...events.store.own_events import record
from ...events.system import layout
from ...events.system.clock import now, to_iso
from ...events.system.text import Json

EXPIRY = 24 * 3_600_000_000
"""Nothing older than this is sent."""
_LONGEST_PAUSE_SECONDS = 300


class Queued(NamedTuple):
    """A bookmark that saves searching the log from its start. If it is lost, no delivery is repeated or lost."""

    origin: str = ""
    position: int = 0
    chain_hash: str = ""
    settled: int = 0
    """No delivery up to this position is pending."""
    since: dict[str, int] | None = None
    """Maps `SINK/KIND` to the time when the sink began to want that kind."""


def bookmark_path(log: Log) -> str:
    return log.home.path(layout.OUTBOX, "bookmark.json")


def queued_so_far(log: Log) -> Queued:
    bookmark = read_bookmark(log, bookmark_path(log), Queued)
    return bookmark if bookmark.origin == log.origin else Queued()


def pending(log: Log, after: int) -> list[Event]:
    """Returns the `DeliveryQueued` events of this ledger's own origin that have no end yet."""
    return log.unfinished(DeliveryQueued.type, after)


def sink_of(queued: Event) -> str:
    return queued.key.split("/")[1]


def key_of(queued: DeliveryQueued) -> str:
    return f"outbox/{queued.sink}/{queued.delivery}"


def pause_after(attempts: int) -> int:
    """Returns the microseconds before the next attempt: one second at first, doubling up to five minutes."""
    return min(1 << (attempts - 1), _LONGEST_PAUSE_SECONDS) * 1_000_000


class Delivery:
    """One message for one sink. Its progress is read from the log, and each change is written there first."""

    def __init__(self, log: Log, key: str, payload: Json) -> None:
        self.log, self.key, self.queued = log, key, DeliveryQueued.of(payload)
        self.cause = log.find(self.queued.cause) if self.queued.cause else None
        self.attempts = 0
        while log.known_keys([f"{key}/{self.attempts + 1}/attempt"]):
            self.attempts += 1
        failure = log.with_key(f"{key}/{self.attempts}/failed")
        self.in_flight = bool(self.attempts) and failure is None
        self.due = failure.recorded_at + pause_after(self.attempts) if failure else 0
        self.done = False

    @property
    def session_id(self) -> str:
        return (self.cause and self.cause.labels.session_id) or ""

    def is_due(self) -> bool:
        # The second test is for a clock that was set back.
        return not 0 < self.due - now() <= _LONGEST_PAUSE_SECONDS * 1_000_000

    def begin(self) -> None:
        self._record(DeliveryAttempted, f"{self.attempts + 1}/attempt", attempt=self.attempts + 1)
        self.attempts, self.in_flight = self.attempts + 1, True

    def succeed(self) -> None:
        self._record(DeliverySucceeded, "done", attempt=self.attempts)

    def fail(self, error: str, *, retry: bool) -> None:
        due = now() + pause_after(self.attempts)
        # A sink's complaint may repeat the message.
        fields = {"attempt": self.attempts, "error": error, "quotes": [self.cause.ref] if self.cause else None}
        suffix = f"{self.attempts}/failed" if retry else "done"
        self._record(DeliveryFailed, suffix, retry_at=to_iso(due) if retry else None, **fields)
        self.due = due

    def drop(self, reason: str) -> None:
        self._record(DeliveryDropped, "done", reason=reason)

    def _record(self, kind: type[DeliveryEvent], suffix: str, **fields: Any) -> None:
        carried = {
            name: getattr(self.queued, name)
            for name in (*DeliveryEvent.__annotations__, "session_id", "host", "project")
        }
        record(self.log, kind(**carried, **fields), f"{self.key}/{suffix}")
        self.in_flight, self.done = False, suffix == "done"
