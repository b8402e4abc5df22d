"""Declares and reads the `[outbox]` settings. A sink is a place to send messages, such as a webhook or a program."""

import os
import re
from collections.abc import Callable, Iterator
from threading import Event
from typing import Any, Literal, NamedTuple, get_args

from ...events.config.tables import Mistakes, Table
from ...events.system.errors import LedgerError
from ...events.system.home import Home

Kind = Literal["question", "permission", "denial", "crisis", "session_end"]
KINDS: tuple[Kind, ...] = get_args(Kind)
STATE, TEST = "state", "test"
"""The kinds that cannot be chosen: Chronos's changes of state, and what `outbox test` sends."""


class OpenClaw(NamedTuple):
    registry: str
    command: tuple[str, ...] = ("openclaw",)
    menu_driver: str = ""
    timeout: float = 660
    attempts: int = 12
    enabled: bool = True


class Chronos(NamedTuple):
    bus: str = "system"
    timeout: float = 5
    attempts: int = 3
    enabled: bool = True


class Webhook(NamedTuple):
    url: str
    kinds: tuple[Kind, ...] = KINDS
    headers: dict[str, str] = {}  # noqa: RUF012
    timeout: float = 15
    attempts: int = 12
    enabled: bool = True


class Command(NamedTuple):
    command: tuple[str, ...]
    kinds: tuple[Kind, ...] = KINDS
    timeout: float = 60
    attempts: int = 12
    enabled: bool = True


class Outbox(NamedTuple):
    openclaw: OpenClaw = OpenClaw("", enabled=False)
    chronos: Chronos = Chronos(enabled=False)
    webhooks: dict[str, Webhook] = {}  # noqa: RUF012
    commands: dict[str, Command] = {}  # noqa: RUF012


class Sink(NamedTuple):
    name: str
    type: str
    """The key of its transport in `TRANSPORTS`, such as "webhook"."""
    kinds: tuple[str, ...]
    settings: Any
    folder: str
    """The folder that a relative path in its settings starts from."""

    def path(self, written: str) -> str:
        return os.path.join(self.folder, os.path.expanduser(written))


class Skipped(LedgerError):
    """The message is not for this sink, or is no longer worth sending."""


class SendFailed(LedgerError):
    def __init__(self, problem: str, *, for_good: bool = False) -> None:
        super().__init__(problem)
        self.for_good = for_good


Send = Callable[[Event], None]
"""Makes one attempt to deliver. It raises SendFailed, and gives up early once the event is set."""


def read_sinks(home: Home) -> tuple[dict[str, Sink], str]:
    """Returns the enabled sinks of the last good settings by name, and what is wrong with the file now."""
    outbox, problem = Table("outbox", Outbox, _mistakes).read(home)
    return {sink.name: sink for _, sink in _sinks_in(outbox, home.folder) if sink.settings.enabled}, problem


def _sinks_in(outbox: Outbox, folder: str = "") -> Iterator[tuple[list[str], Sink]]:
    """Yields every sink, enabled or not, after the keys of its table."""
    yield ["openclaw"], Sink("openclaw", "openclaw", ("question",), outbox.openclaw, folder)
    yield ["chronos"], Sink("chronos", "chronos", (STATE,), outbox.chronos, folder)
    for name, webhook in outbox.webhooks.items():
        yield ["webhooks", name], Sink(name, "webhook", webhook.kinds, webhook, folder)
    for name, command in outbox.commands.items():
        yield ["commands", name], Sink(name, "command", command.kinds, command, folder)


def _mistakes(outbox: Outbox) -> Mistakes:
    taken = set()
    for table, (name, _, _, settings, _) in _sinks_in(outbox):
        faults = list(_faults(settings)) if settings.enabled else []
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", name, re.ASCII):
            faults.append(("", "needs a name of at most 40 letters, digits, - and _"))
        if name.lower() in taken:
            faults.append(("", "has the name of another sink"))
        taken.add(name.lower())
        for key, fault in faults:
            keys = [*table, *filter(None, [key])]
            yield keys, f"outbox.{'.'.join(keys)} {fault}"


def _faults(settings: Any) -> Iterator[tuple[str, str]]:
    if not 0 < settings.timeout <= 3600:
        yield "timeout", "should be above 0 and at most 3600 seconds"
    if not 1 <= settings.attempts <= 100:
        yield "attempts", "should be from 1 to 100"
    if isinstance(settings, OpenClaw | Command) and (
        not any(settings.command[:1]) or "\0" in "".join(settings.command)
    ):
        yield "command", "should list a program and its arguments"
    if isinstance(settings, Command) and any("{" in word for word in settings.command[:1]):
        yield "command", "cannot take its program from the message"
    if isinstance(settings, OpenClaw) and (not settings.registry or "\0" in settings.registry):
        yield "registry", "should be the path of the registry"
    if isinstance(settings, Chronos) and not re.fullmatch("(?i:system|session)|unix:.+", settings.bus):
        yield "bus", 'should be "system", "session" or an address such as "unix:path=/run/bus"'
    if isinstance(settings, Webhook):
        if not _is_web_address(settings.url):
            yield "url", "should be an http or https address in ASCII, with no space and no user name"
        if not all(re.fullmatch(r"[\w-]+\n[ -~]*", "\n".join(pair), re.ASCII) for pair in settings.headers.items()):
            yield "headers", "should hold plain names, and values of one line in ASCII"


def _is_web_address(url: str) -> bool:
    from urllib.parse import urlsplit  # Every hook loads this module, and only validation needs this.

    try:
        parts = urlsplit(url)
        plain = re.fullmatch("[!-~]+", url) and parts.username is None and parts.port != 0
    except ValueError:
        return False
    return bool(plain and parts.scheme in ("http", "https") and parts.hostname)
