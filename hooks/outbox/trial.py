"""Sends one test notification to a sink (such as a webhook) for `outbox test`. It is logged, and not retried."""

import os
import threading

from ...events.own import DeliveryQueued
from ...events.store.log import Log
from ...events.store.own_events import cleaner_for, record
from ...events.system.clock import now
from ...events.system.errors import LedgerError
from ...events.system.keys import new_key
from ...events.system.text import Json
from .messages import blank_message
from .queue import Delivery, key_of
from .sender import as_failure
from .sinks import TEST, read_sinks
from .transports import TRANSPORTS


def try_sink(log: Log, name: str, tmux_session: str = "") -> Json:
    sinks, problem = read_sinks(log.home)
    if problem:
        raise LedgerError(problem)
    if name not in sinks:
        known = f"The sinks are {', '.join(sinks)}" if sinks else f"Add one under [outbox] in {log.home.config}"
        raise LedgerError(f"No sink named {name!r} is enabled. {known}.")
    sink, id, cleaner = sinks[name], new_key(), cleaner_for(log.home)
    message = {**blank_message(id, TEST, now()), "text": "Test from Hookledger: this sink works."}
    error = None
    try:
        context = {"host_pid": os.getpid(), "tmux_session": tmux_session}
        TRANSPORTS[sink.type].prepare(sink, message, context)(threading.Event())
    except Exception as failure:
        error = cleaner.text(str(as_failure(failure)))
    # In one transaction, so that no runner ever finds it pending.
    with log.transaction():
        queued = DeliveryQueued(delivery=id, sink=name, kind=TEST)
        record(log, queued, key_of(queued))
        delivery = Delivery(log, key_of(queued), queued.payload())
        delivery.begin()
        delivery.succeed() if error is None else delivery.fail(error, retry=False)
    return {"sink": name, "ok": error is None, "error": error}
