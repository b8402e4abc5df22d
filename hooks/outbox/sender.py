"""Sends the queued notifications for one sink (a destination, such as a webhook), and retries those that fail."""

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from ...events.store.log import Log
from ...events.system import layout
from ...events.system.files import FileLock
from ...events.system.home import Home
from ...projections.engine.live import LiveViews
from .. import faults
from .messages import message_for
from .queue import Delivery, pending, queued_so_far, sink_of
from .sinks import STATE, Send, SendFailed, Sink, Skipped, read_sinks
from .transports import TRANSPORTS

MOST_AT_ONCE = 32
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2


def sender_lock(home: Home, name: str) -> FileLock:
    return FileLock(home.path(layout.OUTBOX, f"sink-{name}.lock"))


class _Attempt(NamedTuple):
    sink: Sink
    thread: threading.Thread
    deadline: float


class Sender:
    """Each attempt has a thread, which only sends. The log is touched only by the thread that made the sender."""

    def __init__(self, log: Log, name: str) -> None:
        self._log, self._name, self._views = log, name, LiveViews(log)
        self._seen = queued_so_far(log).settled
        self._deliveries: list[Delivery] = []
        self._sending: dict[Delivery, _Attempt] = {}
        self._results: SimpleQueue[tuple[Delivery, threading.Thread, SendFailed | None]] = SimpleQueue()
        self._stopping = threading.Event()

    def run(self) -> None:
        """Sends until nothing is pending."""
        try:
            while not self._log.was_replaced() and self.advance():
                self.collect(_POLL_SECONDS)
        finally:
            self.stop()

    def advance(self) -> bool:
        """Starts every attempt that is due. Returns whether anything is still pending."""
        self._take_in()
        sink = read_sinks(self._log.home)[0].get(self._name)
        newest = {delivery.session_id: delivery for delivery in self._deliveries}
        for delivery in self._deliveries:
            if delivery in self._sending:
                self._give_up_if_overdue(delivery)
                continue
            kind = delivery.queued.kind
            if sink is None or kind not in sink.kinds:
                delivery.drop("the settings no longer ask for it")
            elif delivery.in_flight:
                settle(delivery, sink, SendFailed("the runner died during this attempt"))
            elif kind == STATE and delivery.attempts and newest[delivery.session_id] is not delivery:
                delivery.drop("a newer state replaced it")
            elif delivery.is_due() and self._has_room(sink, delivery):
                self._attempt(sink, delivery)
        self._deliveries = [delivery for delivery in self._deliveries if not delivery.done]
        return bool(self._deliveries)

    def collect(self, seconds: float) -> None:
        """Records the next result, if one comes within that time."""
        with suppress(Empty):
            delivery, thread, failure = self._results.get(timeout=seconds)
            is_current = delivery in self._sending and self._sending[delivery].thread is thread
            if is_current and not self._log.was_replaced():
                settle(delivery, self._sending.pop(delivery).sink, failure)
            self._deliveries = [waiting for waiting in self._deliveries if not waiting.done]

    def stop(self) -> None:
        self._stopping.set()
        for attempt in self._sending.values():
            attempt.thread.join(1)

    def _give_up_if_overdue(self, delivery: Delivery) -> None:
        """Fails an attempt that is past its deadline. A socket's own timeout starts again with every byte."""
        if time.monotonic() > self._sending[delivery].deadline:
            sink = self._sending.pop(delivery).sink
            settle(delivery, sink, SendFailed(f"no result within {sink.settings.timeout:g} seconds"))

    def _take_in(self) -> None:
        until = self._log.last_position()
        if until > self._seen:
            for event in pending(self._log, self._seen):
                if event.position <= until and sink_of(event) == self._name:
                    self._deliveries.append(Delivery(self._log, event.key, event.payload()))
            self._seen = until

    def _has_room(self, sink: Sink, delivery: Delivery) -> bool:
        """True if the delivery may start. A session's messages go one at a time, except to the slow OpenClaw."""
        behind = sink.type != "openclaw" and any(other.session_id == delivery.session_id for other in self._sending)
        return not behind and len(self._sending) < MOST_AT_ONCE

    def _attempt(self, sink: Sink, delivery: Delivery) -> None:
        try:
            send = TRANSPORTS[sink.type].prepare(sink, *message_for(self._views, delivery))
        except Skipped as why:
            delivery.drop(str(why))
            return
        except Exception as error:
            delivery.begin()
            settle(delivery, sink, as_failure(error))
            return
        delivery.begin()
        thread = threading.Thread(target=self._send, args=(delivery, send), daemon=True)
        self._sending[delivery] = _Attempt(sink, thread, time.monotonic() + sink.settings.timeout + _GRACE_SECONDS)
        thread.start()

    def _send(self, delivery: Delivery, send: Send) -> None:
        failure = None
        try:
            send(self._stopping)
        except Exception as error:
            failure = as_failure(error)
        self._results.put((delivery, threading.current_thread(), failure))


def as_failure(error: Exception) -> SendFailed:
    return error if isinstance(error, SendFailed) else SendFailed(faults.describe(error))


def settle(delivery: Delivery, sink: Sink, failure: SendFailed | None) -> None:
    if failure is None:
        delivery.succeed()
    else:
        delivery.fail(str(failure), retry=not failure.for_good and delivery.attempts < sink.settings.attempts)
