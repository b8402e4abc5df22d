"""Is the entry point of background processes. A role names the task: maintenance, notifying, pushing, flushing."""

from collections.abc import Callable

from ...events.store.log import Log
from ...events.system import flushing
from ...events.system.home import Home
from .. import faults
from ..outbox.queue import pending, queued_so_far, sink_of
from ..outbox.sender import Sender, sender_lock
from ..processes import leave_the_host
from .pusher import push_while_needed
from .runner import run_while_needed
from .upkeep import keep_up


def send_while_needed(home: Home, sink: str) -> None:
    """Sends one sink's deliveries. Each sink has its own process, so that a slow one holds up no other."""

    def is_needed(log: Log) -> bool:
        return any(sink_of(delivery) == sink for delivery in pending(log, queued_so_far(log).settled))

    def on_fault(problem: str) -> None:
        faults.record_fault(home, "outbox", f"sink {sink}: {problem}")

    run_while_needed(home, sender_lock(home, sink), is_needed, lambda log: Sender(log, sink).run(), on_fault)


def flush_for_hook(_: Home, *paths: str) -> None:
    """Flushes files for a hook on Windows, where it cannot fork. `main` does the flushing as the role ends."""
    flushing.waiting.extend(paths)


ROLES: dict[str, Callable[..., None]] = {
    "upkeep": keep_up,
    "outbox": send_while_needed,
    "push": push_while_needed,
    "flush": flush_for_hook,
}


def main(role: str, folder: str, *arguments: str) -> None:
    home = Home(folder)
    leave_the_host()
    ROLES[role](home, *arguments)
    flushing.flush_waiting()
    faults.record_failed_flushes(home)
