"""Lists the supported hosts (agent programs, such as Claude Code), and works out which of them fired a hook."""

from collections.abc import Mapping

from ...events.sources import UNKNOWN_HOOKS, recognise
from ...events.system.text import Json
from . import claude, codex, copilot, cursor, gemini
from .host import Abilities, Host

HOSTS = (
    claude.HOST,
    cursor.HOST,
    codex.HOST,
    gemini.HOST,
    copilot.HOST,
)
"""When `init` finds no host on the machine, it sets up the first of these."""

UNKNOWN = Host(UNKNOWN_HOOKS, "an unknown host", lambda payload: Abilities(), lambda request, answer: "")
"""The hooks of a host that is not recognised are recorded, but never answered."""


def host_named(name: str) -> Host:
    return next((host for host in HOSTS if host.name == name), UNKNOWN)


def host_around(environment: Mapping[str, str]) -> Host:
    """Returns the host whose variable is set. Other hosts set Claude Code's variable too, so it is tried last."""
    return next((host for host in reversed(HOSTS) if environment.get(host.start_variable)), UNKNOWN)


def host_of(payload: Json, environment: Mapping[str, str]) -> Host:
    """Returns the host that sent a payload. Its content outweighs the name in the command, which may be a copy."""
    reader, named = recognise(payload), host_named(environment.get("HOOKLEDGER_HOST", ""))
    if named is not UNKNOWN and (reader is None or reader is HOSTS[0].reader):
        return named
    return host_named(reader.host) if reader else host_around(environment)
