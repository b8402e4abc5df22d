"""Maps each type of sink (a destination for notifications, such as a webhook) to the module that sends to it."""

from collections.abc import Iterator
from typing import Protocol

from ...events.system.home import Home
from ...events.system.text import Json
from . import chronos, command, openclaw, webhook
from .sinks import Send, Sink, read_sinks


class Transport(Protocol):
    def prepare(self, sink: Sink, message: Json, context: Json) -> Send:
        """Returns the function that sends the message, or raises Skipped. `context` is what the hook captured."""

    def problems(self, sink: Sink) -> Iterator[str]: ...


TRANSPORTS: dict[str, Transport] = {"openclaw": openclaw, "chronos": chronos, "webhook": webhook, "command": command}


def problems(home: Home) -> list[str]:
    """Returns what is wrong with the sinks and their settings, for `doctor`."""
    sinks, problem = read_sinks(home)
    found = [
        f"outbox sink {name}: {fault}" for name, sink in sinks.items() for fault in TRANSPORTS[sink.type].problems(sink)
    ]
    return [problem, *found] if problem else found
