"""Follows the programs that come with Windows, whichever shell starts them."""

import re
from itertools import pairwise, takewhile

from ......events.shell.windows_wrappers import cmd_line, powershell_launch
from ....paths.comparing import SOME, UNKNOWN, is_unknown
from ...expansion import Scope
from ..hazards.processes import is_common_program
from ..hazards.targets import ask
from ..interpreters import runs_download
from ..run import Program, Run, unknown_program
from .batch import switches_and_paths
from .values import as_path

_OWN_KEYS = re.compile(
    r"(?i)(?:registry::)?(?:hkcu|hkey_current_user):?\\software\\(?!microsoft|classes|policies|\*)\w"
)
"""An application's own settings for this user, which its developer resets as a matter of course."""


def _powershell(run: Run) -> str | None:
    launch = powershell_launch(run.name, run.arguments)
    code = launch.script or run.content(as_path(run, launch.file) or "-") or ""
    run.touch("read", [as_path(run, launch.file)])
    if runs_download(run, code) or not code.strip(UNKNOWN + "\n"):
        return None
    return run.shell.run_text(code, scope_of_script(run, launch.file), None, "powershell")


def scope_of_script(run: Run, file: str) -> Scope:
    scope = run.subshell()
    scope.variables["psscriptroot"] = run.path(as_path(run, file)).rpartition("/")[0] if file else ""
    return scope


def _cmd(run: Run) -> str | None:
    line = cmd_line([_as_typed(run, word) for word in run.arguments]) or run.stdin or ""
    return None if runs_download(run, line) else run.shell.run_text(line, run.subshell(), None, "cmd")


def _as_typed(run: Run, word: str) -> str:
    """Puts back the backslashes that a POSIX shell takes out of an unquoted `C:\\a\\b`, to judge what was meant."""
    typed = re.findall(r"\S*\\\S*", run.shell.text[:10_000]) if run.shell.command.language == "sh" else []
    return next((each for each in typed if each.replace("\\", "") == word), word)


def _robocopy(run: Run) -> str:
    switches, found = switches_and_paths(run, [_as_typed(run, word) for word in run.arguments])
    source, destination = [*found, "", ""][:2]
    # The names of files follow the two folders. Those after a switch are its values.
    names = (
        list(takewhile(lambda word: word[:1] != "/", run.arguments[2:]))
        if found[:2] == [as_path(run, word) for word in run.arguments[:2]]
        else []
    )
    sources = [f"{source}/{name}" for name in names] or [source]
    if destination and "l" not in switches:
        run.touch("read", sources, recursive=True)
        run.touch("write", [destination])
        run.touch("move", sources if switches & {"mov", "move"} else (), recursive=True)
        run.touch("delete", [f"{destination}/*"] if switches & {"mir", "purge"} else (), recursive=True)
    return ""


def _xcopy(run: Run) -> str:
    switches, found = switches_and_paths(run)
    return "" if "l" in switches else run.execute(["cp", "-r", "--", *found, *["."] * (len(found) == 1)])


def _findstr(run: Run) -> None:
    switches, found = switches_and_paths(run)
    run.touch("read", found if "c" in switches else found[1:], recursive="s" in switches)


def _forfiles(run: Run) -> str:
    given = {switch.lower(): value for switch, value in pairwise(run.arguments)}
    name = given.get("/m", "*").replace("*", SOME) if "/d" in given else given.get("/m", "*")
    line = re.sub(r"(?i)@(?:path|file)", lambda _: f'"{name}"', given.get("/c", "").removeprefix("cmd /c "))
    return run.shell.run_text(line, run.subshell(as_path(run, given.get("/p", "."))), None, "cmd")


def _registry(run: Run) -> None:
    action, key = [*map(str.lower, run.arguments), "", ""][:2]
    switches, _ = switches_and_paths(run)
    is_the_path = "environment" in key and "path" in map(str.lower, run.arguments)
    if action == "delete" and (is_the_path or not ("v" in switches or _OWN_KEYS.match(key))):
        ask(run, "system.reset")
    elif action == "add" and is_the_path:
        values = (word for before, word in pairwise(run.arguments) if before.lower() == "/d")
        run.execute(["setx", "path", *values])


def _setx(run: Run) -> None:
    """Flags a new PATH that does not build on the old one."""
    name, value = [*(word for word in run.arguments if word.lower() != "/m"), "", ""][:2]
    if name.lower() == "path" and not is_unknown(value) and "%path%" not in value.lower():
        ask(run, "system.reset")


def _breaks(rule: str, pattern: str) -> Program:
    """Returns the follower of a program that breaks a rule if its arguments, with its input, match the pattern."""

    def follow(run: Run) -> None:
        said = " ".join([*run.arguments, *(run.content(word) or "" for word in run.arguments), run.stdin or ""])
        if re.search(pattern, said[:10_000], re.IGNORECASE):
            ask(run, rule)

    return follow


def _wmic(run: Run) -> None:
    line = run.line.lower()
    if re.search("delete|terminate", line):
        names = re.findall(r"""name ?(?:=|like) ?['"%]*([\w.]+)""", line)
        if "shadowcopy" in line:
            ask(run, "system.reset")
        elif "commandline" not in line and any(map(is_common_program, names)):
            ask(run, "process.kill")


def _permissions(run: Run) -> None:
    switches, found = switches_and_paths(run)
    if re.search(r"(?i)\beveryone:(?:\(\w\w\))*\(?[fmw]\b", run.line) and "grant" in switches:
        run.flag("permissions.open")
    if run.name == "takeown" or switches & {"grant", "deny", "reset", "setowner", "remove", "inheritance"}:
        run.touch("chmod", found[:1], recursive=bool(switches & {"t", "r"}))


def _wsl(run: Run) -> str | None:
    words = run.arguments
    if "--unregister" in words:
        ask(run, "system.reset")
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in ("-d", "--distribution", "-u", "--user", "--cd") else 1 :]
    return run.execute([re.sub(r"/mnt(?=/[a-z]\b)", "", word) for word in words])


def _certutil(run: Run) -> str | None:
    found = [word for word in run.arguments if not word.startswith("-")]
    if "-urlcache" in map(str.lower, run.arguments) and found[1:]:
        return run.execute(["curl", found[0], "-o", as_path(run, found[1])])
    unknown_program(run)
    return None


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("powershell", "pwsh"), _powershell),
    **dict.fromkeys(("icacls", "takeown"), _permissions),
    **dict.fromkeys(("vssadmin", "wbadmin"), _breaks("system.reset", r"^delete\b")),
    "cmd": _cmd,
    "robocopy": _robocopy,
    "xcopy": _xcopy,
    "findstr": _findstr,
    "forfiles": _forfiles,
    "reg": _registry,
    "setx": _setx,
    "wmic": _wmic,
    "wsl": _wsl,
    "certutil": _certutil,
    "format": _breaks("disk.write", r"(?:^| )(?:[a-z]:|/[a-z]/)(?: |$)"),
    "diskpart": _breaks("disk.write", r"\b(?:clean|format|delete)\b"),
    "bcdedit": _breaks("disk.write", r"/delete\b"),
    "runas": _breaks("privilege.sudo", "/user:"),
}
