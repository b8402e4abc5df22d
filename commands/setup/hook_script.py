"""Plans the shell script that installed hooks source. Its comments list the settings files that use it."""

import os
from collections.abc import Collection

from ...events.system.home import Home
from ..file_changes import Change, read_if_present
from .hook_command import script_command, script_path

_USED_BY = b"# Used by "


def plan_script(home: Home, *, add: Collection[str] = (), remove: Collection[str] = ()) -> list[Change]:
    """Adds settings files to the script's list, or removes them. The script is deleted when the list is empty."""
    path = script_path(home)
    before = read_if_present(path)
    lines = (before or b"").splitlines()
    users = {*(line for line in lines if line.startswith(_USED_BY)), *map(_line_for, add)} - {*map(_line_for, remove)}
    kept = [line for line in lines if not line.startswith(b"#")]
    command = [os.fsencode(script_command(home))] if add else kept
    after = b"\n".join([b"# Written by `hookledger init`.", *sorted(users), *command, b""]) if users else None
    return [] if after == before else [Change(path, before, after, "the hooks' script")]


def _line_for(settings_path: str) -> bytes:
    return _USED_BY + ascii(settings_path).encode()
