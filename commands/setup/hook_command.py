"""Spells the shell commands that hosts run for a hook and for the status line, and recognises installed ones.

Installed commands outlive releases, so `relay.sh` must go on understanding them. Codex trusts a hook by the spelling of
its command, so a change to `short_command` or to the guarding `hook_command` would stop its recording.
"""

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
from ...hooks.hosts.host import Host
from ...hooks.processes import HOOKS_FOLDER

GUARD = "hookledger_guard"
_OUR_MARKS = ("hookledger_python=", "/.config/hookledger/hook", "-m hookledger.hooks.launch")


def has_posix_shell() -> bool:
    return os.name == "posix" and (os.path.exists("/bin/sh") or shutil.which("sh") is not None)


def hook_command(home: Home, *, guarding: bool = False) -> str:
    """Returns the command that sources the relay. It is the same for all hosts, since some read each other's settings.

    A `guarding` command refuses the call if Hookledger cannot run, for as long as the settings say `on_error =
    "block"`. It reads them itself, so that the way out needs nothing but an editor.
    """
    if not has_posix_shell():
        return direct_command(home, may_fail=guarding)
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


def direct_command(home: Home, *, may_fail: bool) -> str:
    """Returns the command for Windows, which starts Python itself, and reads the same in PowerShell and Git Bash.

    Unless it `may_fail`, it succeeds even once Hookledger is removed, since a host may refuse a call whose hook fails.
    """
    # With -m a removed package exits 1. A missing script would exit 2, which every host takes for a refusal.
    command = _join([sys.executable, "-I", "-m", "hookledger.hooks.launch", "hook", home.folder])
    return command if may_fail else f"{command} ; exit 0"


def command_for(host: Host, home: Home, *, guarding: bool) -> str:
    """Returns the command that `init` installs for a host."""
    if not has_posix_shell():
        # A host that takes silence for a refusal lets the call run if the hook fails.
        return direct_command(home, may_fail=guarding or bool(host.reply_to_nothing))
    command = hook_command(home, guarding=True) if guarding else short_command(home)
    return f"hookledger_host={host.name}; {command}" if host.is_named_in_command else command


def as_the_host_runs(host: Host, command: str) -> list[str]:
    """Returns the shell and the arguments with which the host would run a hook's command."""
    if has_posix_shell():
        return ["/bin/sh" if os.path.exists("/bin/sh") else "sh", "-c", command]
    if bash := host.git_bash():
        return [bash, "-c", command]
    return [shutil.which("pwsh") or "powershell", "-NoProfile", "-NonInteractive", "-Command", command]


def script_command(home: Home) -> str:
    """Returns `hook_command` for use in a script, where it also marks a missed hook if the relay is gone."""
    if not has_posix_shell():
        return hook_command(home)
    usual = '"${XDG_DATA_HOME:-$HOME/.local/share}/hookledger"' if _is_default(home) else shlex.quote(home.folder)
    first, every = (f'"$home/{name}"' for name in (FIRST_MISSED, layout.MISSED))
    mark = f"home=${{HOOKLEDGER_HOME:-{usual}}}; [ -e {first} ] || true >>{first}; echo >>{every}"
    relay = shlex.quote(os.path.join(HOOKS_FOLDER, "relay.sh"))
    return f"[ -r {relay} ] || ({mark}) 2>/dev/null || :; {hook_command(home)}"


def missing_file(command: str) -> str | None:
    """Returns the path of the script, relay or Python that an installed command needs, if that file is gone."""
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
    """Returns the `elif` branches that answer those hosts which need a reply even when Hookledger is gone."""
    return "".join(
        f'elif [ -n "${host.presence_variable}" ]; then echo {shlex.quote(host.reply_to_nothing)}; '
        for host in HOSTS
        if host.reply_to_nothing
    )


def script_path(home: Home) -> str:
    """Returns the path of the hooks' script. It is outside the ledger, so that hooks still run if that is removed."""
    name = "hook.sh" if _is_default(home) else f"hook-{content_key(home.folder)[:6]}.sh"
    return os.path.join(os.path.expanduser("~"), ".config", "hookledger", name)


def short_command(home: Home) -> str:
    """Returns the command that sources the script, so that it stays the same if Hookledger moves."""
    return f'h={shlex.quote(script_path(home))}; if [ -r "$h" ]; then . "$h"; {_when_removed()}fi'


def statusline_command(home: Home) -> str:
    return _join([sys.executable, "-IS", os.path.join(HOOKS_FOLDER, "launch.py"), "statusline", home.folder])


def is_ours(command: object) -> bool:
    return isinstance(command, str) and any(mark in command for mark in _OUR_MARKS)


def may_guard(command: str) -> bool:
    """True if the command was written for `on_error = "block"`. Without a POSIX shell, its spelling does not tell."""
    return GUARD in command or not has_posix_shell()


def is_our_statusline(command: object) -> bool:
    return isinstance(command, str) and " -IS " in command and "launch.py" in command and " statusline " in command


def _is_default(home: Home) -> bool:
    """True if the ledger is in its usual place, where a host finds it without any of this shell's variables."""
    return home.folder == find_home({"HOME": os.path.expanduser("~")}).folder


def _join(words: list[str]) -> str:
    return " ".join(map(shlex.quote if os.name == "posix" else quoted_for_windows, words))


def quoted_for_windows(word: str) -> str:
    """Quotes a word for Git Bash and PowerShell alike, as in `C:/"Program Files/python.exe"`.

    PowerShell takes a word that begins with a quote for a string, and not for a program to run.
    """
    word = word.replace("\\", "/")
    plain = re.match(r"[\w./:+-]*", word)
    start = len(plain[0]) if plain else 0
    if start == len(word):
        return word
    start = word.rfind("/", 0, start) + 1 or start
    # Both shells expand `$` and the backtick in double quotes, and neither does in single ones.
    pieces = filter(None, re.split(r"([$`]+)", word[start:]))
    return word[:start] + "".join(f"'{piece}'" if piece[0] in "$`" else f'"{piece}"' for piece in pieces)
