"""Turns a hook's raw payload into a `Request`, adding the folders, git state and terminal that the hook sees."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ...events.config.settings import Settings
from ...events.sources import interpret, recognise
from ...events.sources.fields import without_empty
from ...events.sources.places import describe_place
from ...events.sources.reader import HOOK
from ...events.system import layout
from ...events.system.errors import FileError
from ...events.system.files import secret_in
from ...events.system.home import Home
from ...events.system.keys import content_key, new_key
from ...events.system.text import Json
from . import HOSTS, host_around
from .host import Abilities, Delivery, Host, Request
from .surroundings import host_pid


def read_request(host: Host, delivery: Delivery, payload: Json, settings: Settings, home: Home) -> Request:
    reader = host.reader
    start, cwd = map(_as_path, reader.folders(payload))
    context = capture_context(delivery.environment, cwd, start or _as_path(host.started_in(payload)), host)
    context |= host.look_around(payload, delivery.environment)
    if reader.is_named_in_context or recognise(payload) is not reader:
        context["host"] = host.name
    twin_keys = reader.twin_keys(payload, delivery.received_at) if host.may_come_twice(payload) else ()
    reading = interpret(HOOK, payload, context, delivery.received_at)
    return Request(
        host=host,
        delivery=delivery,
        payload=payload,
        reading=reading._replace(cwd=_as_path(reading.cwd)),
        can=Abilities() if delivery.abandoned else host.abilities(payload),
        keys=_salted(home, twin_keys) if twin_keys else (delivery.key,),
        settings=settings,
    )


def _salted(home: Home, digests: Sequence[str]) -> tuple[str, ...]:
    """Salts the keys, since a plain digest would confirm a guess at a payload's text. An erasure destroys the salt."""
    salt = _twin_salt(home)
    return tuple(content_key(salt, digest) for digest in digests)


def _twin_salt(home: Home) -> str:
    """Returns the ledger's salt, or a random one if it cannot be saved. A duplicate is then recorded too."""
    with suppress(OSError, FileError):
        home.make()
        return secret_in(home.path(layout.TWIN_SALT)).hex()
    return new_key()


def capture_context(environment: Mapping[str, str], cwd: str, start: str = "", host: Host = HOSTS[0]) -> Json:
    around = host if host.reader.is_named_in_context else host_around(environment)
    start = start or environment.get(around.start_variable) or cwd
    context = {
        "home": environment.get("HOME") or environment.get("USERPROFILE"),
        **describe_place(start, cwd or start),
        "config_dir": host.moved_folder(environment),
        "tmpdir": environment.get("TMPDIR") or environment.get("TEMP") or environment.get("TMP"),
        "tmux_socket": environment.get("TMUX", "").rsplit(",", 2)[0],
        "tmux_pane": environment.get("TMUX_PANE"),
        "host_pid": host_pid(environment),
    }
    return without_empty(context)


def _as_path(folder: str) -> str:
    """Replaces lone surrogates, which can name no file and would make the gate fail instead of judging the call."""
    if not folder.isascii():
        try:
            os.fsencode(folder)
        except UnicodeEncodeError:
            return os.fsdecode(folder.encode("utf-8", "replace"))
    return folder
