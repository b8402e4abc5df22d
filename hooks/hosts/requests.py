"""Reads a delivery, with what only a hook can see and nobody can recover later: folders, git state, terminal."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ...events.config.settings import Settings
from ...events.sources import interpret, recognise
from ...events.sources.places import describe_place
from ...events.sources.reader import HOOK
from ...events.system import layout
from ...events.system.errors import FileError
from ...events.system.files import FileLock, read_bytes, write_atomically
from ...events.system.home import Home
from ...events.system.keys import content_key, new_key
from ...events.system.text import Json
from . import HOSTS, host_around
from .host import Abilities, Delivery, Host, Request
from .surroundings import host_pid


def read_request(host: Host, delivery: Delivery, payload: Json, settings: Settings, home: Home) -> Request:
    reader = host.reader
    start, cwd = map(_as_path, reader.folders(payload) if reader.folders else ("", reader.describe(payload, {}, 0).cwd))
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
    """A digest of a payload would confirm a guess at its text. Each erasure destroys the salt of these keys."""
    salt = _twin_salt(home)
    return tuple(content_key(salt, digest) for digest in digests)


def _twin_salt(home: Home) -> str:
    """If it cannot be kept, a twin is recorded too, which is better than leaving a digest that anyone can test."""
    path = home.path(layout.TWIN_SALT)
    with suppress(OSError, FileError):
        return read_bytes(path).hex()
    with suppress(OSError, FileError):
        home.make()
        # Twins come at the same moment, and both must get the salt of the one that is first.
        with FileLock(f"{path}.lock"):
            if not os.path.exists(path):
                write_atomically(path, os.urandom(16))
            return read_bytes(path).hex()
    return new_key()


def capture_context(environment: Mapping[str, str], cwd: str, start: str = "", host: Host = HOSTS[0]) -> Json:
    around = host if host.reader.is_named_in_context else host_around(environment)
    start = start or environment.get(around.start_variable) or cwd
    context = {
        "home": environment.get("HOME") or environment.get("USERPROFILE"),
        **describe_place(start, cwd or start),
        "config_dir": environment.get(host.folder_variable),
        "tmpdir": environment.get("TMPDIR"),
        "tmux_socket": environment.get("TMUX", "").rsplit(",", 2)[0],
        "tmux_pane": environment.get("TMUX_PANE"),
        "host_pid": host_pid(environment),
    }
    return {name: value for name, value in context.items() if value}


def _as_path(folder: str) -> str:
    """A lone surrogate can name no file, and would make the gate fail instead of judging the call."""
    if not folder.isascii():
        try:
            os.fsencode(folder)
        except UnicodeEncodeError:
            return os.fsdecode(folder.encode("utf-8", "replace"))
    return folder
