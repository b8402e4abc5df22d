"""The command that hosts run. Installed copies outlive releases, so `relay.sh` must keep understanding it."""

import os
import re
import shlex
import shutil
import sys
from contextlib import suppress

from ...events.system import layout
from ...events.system.errors import FileError
from ...events.system.files import read_bytes
from ...events.system.home import Home, find_home
from ...events.system.keys import content_key
from ...hooks.background.conditions import FIRST_MISSED
from ...hooks.hosts import HOSTS
from ...hooks.processes import HOOKS_FOLDER

GUARD = "hookledger_guard"
_OUR_MARKS = ("hookledger_python=", "/.config/hookledger/hook", "-m hookledger.hooks.launch")


def has_posix_shell() -> bool:
    return os.name == "posix" and (os.path.exists("/bin/sh") or shutil.which("sh") is not None)


def hook_command(home: Home, *, guarding: bool = False) -> str:
    """One string for all hosts, so that one that reads another's settings too can merge them.

    A `guarding` one refuses the call if Hookledger cannot run, for as long as the settings say `on_error = "block"`.
    It reads them itself, so that the way out needs nothing but an editor.
    """
    if not has_posix_shell():
        # With -m a removed package exits 1. A missing script would exit 2, which blocks the agent.
        return _join([sys.executable, "-I", "-m", "hookledger.hooks.launch", "hook", home.folder])
    values = {"python": sys.executable, "hooks": HOOKS_FOLDER}
    if not _is_default(home):
        values["home"] = home.folder
    assignments = " ".join(f"hookledger_{name}={shlex.quote(value)}" for name, value in values.items())
    relay = shlex.quote(os.path.join(HOOKS_FOLDER, "relay.sh"))
    removed = _when_removed()
    if not guarding:
        return f"if [ -r {relay} ]; then {assignments}; . {relay}; {removed}fi"
    refusal = (
        f"Hookledger (on-error-block) cannot run. The user must reinstall it, or take on_error out of {home.config}."
    )
    is_set = shlex.join(["grep", "-Eiqs", "^[^#]*on_error[^#]*block", home.config])
    guard = f"{GUARD}() {{ if {is_set}; then echo {shlex.quote(refusal)} >&2; exit 2; fi; }}"
    return f"{guard}; if [ -r {relay} ]; then {assignments}; . {relay}; elif ! {GUARD}; then :; {removed}fi"


def script_command(home: Home) -> str:
    """`hook_command`, which also leaves the relay's marks for `coverage` if the relay itself is gone.

    It is for scripts. In a host's settings the command must keep its spelling, by which Codex trusts it.
    """
    if not has_posix_shell():
        return hook_command(home)
    usual = '"${XDG_DATA_HOME:-$HOME/.local/share}/hookledger"' if _is_default(home) else shlex.quote(home.folder)
    first, every = (f'"$home/{name}"' for name in (FIRST_MISSED, layout.MISSED))
    mark = f"home=${{HOOKLEDGER_HOME:-{usual}}}; [ -e {first} ] || true >>{first}; echo >>{every}"
    relay = shlex.quote(os.path.join(HOOKS_FOLDER, "relay.sh"))
    return f"[ -r {relay} ] || ({mark}) 2>/dev/null || :; {hook_command(home)}"


def missing_file(command: str) -> str | None:
    """The script, relay or Python that one of our installed commands needs and that is gone, if any."""
    words: list[str] = []
    with suppress(ValueError):
        words = shlex.split(command, comments=True)
    values = {name: value.removesuffix(";") for name, _, value in (word.partition("=") for word in words)}
    if script := values.get("h"):
        try:
            return missing_file(os.fsdecode(read_bytes(script)))
        except (OSError, FileError):
            return script
    if "hookledger_hooks" in values:
        needed = [values.get("hookledger_python", ""), os.path.join(values["hookledger_hooks"], "relay.sh")]
    else:
        needed = words[:1]
    return next((path for path in needed if os.path.isabs(path) and not os.path.exists(path)), None)


def _when_removed() -> str:
    answered = (host for host in HOSTS if host.reply_to_nothing)
    return "".join(
        f'elif [ -n "${one.presence_variable}" ]; then echo {shlex.quote(one.reply_to_nothing)}; ' for one in answered
    )


def script_path(home: Home) -> str:
    """It holds `script_command`. It is not in the ledger, so that hooks still run, and make one, if that is removed."""
    name = "hook.sh" if _is_default(home) else f"hook-{content_key(home.folder)[:6]}.sh"
    return os.path.join(os.path.expanduser("~"), ".config", "hookledger", name)


def short_command(home: Home) -> str:
    """Hosts show a hook's command to the user. It also stays the same when Hookledger moves, and so stays trusted."""
    return f'h={shlex.quote(script_path(home))}; if [ -r "$h" ]; then . "$h"; {_when_removed()}fi'


def statusline_command(home: Home) -> str:
    return _join([sys.executable, "-IS", os.path.join(HOOKS_FOLDER, "launch.py"), "statusline", home.folder])


def is_ours(command: object) -> bool:
    return isinstance(command, str) and any(mark in command for mark in _OUR_MARKS)


def is_our_statusline(command: object) -> bool:
    return isinstance(command, str) and " -IS " in command and "launch.py" in command and " statusline " in command


def _is_default(home: Home) -> bool:
    # A host started from a desktop may not have the variables that this shell has.
    return home.folder == find_home({"HOME": os.path.expanduser("~")}).folder


def _join(words: list[str]) -> str:
    if os.name == "posix":
        return shlex.join(words)
    return " ".join(map(quoted_for_windows, words))


def quoted_for_windows(word: str) -> str:
    """It may be read by Git Bash, PowerShell or cmd. A stray apostrophe would make Bash exit 2, and block each call."""
    word = word.replace("\\", "/")
    if re.fullmatch(r"[\w./:+-]+", word):
        return word
    return shlex.quote(word) if {"$", "`"} & {*word} else f'"{word}"'
