"""Flags commands that may kill more than the agent's own processes, such as `pkill node` or `reboot`."""

import re

from ......events.shell.options import Options, generic_name
from .....hosts import HOSTS
from ....paths.comparing import SOME, base_name, is_unknown
from ....paths.names import words
from ..run import Run
from .tables import Table, is_dry_run, is_listed
from .targets import ask

COMMANDS: Table = {
    "tmux": ("kill-server !-L|-S", "kill-session -a"),
    "pm2": ("kill", "delete|del|stop all"),
    "killall5": ("",),
}
ENDS_THE_SESSION: Table = {
    "reboot poweroff halt": ("",),
    "shutdown": ("!-c !/a",),
    "systemctl": ("reboot|poweroff|halt",),
    "loginctl": ("terminate-user|kill-user|terminate-session",),
    "wsl": ("--shutdown",),
}
KILLERS: Table = {"kill pkill killall taskkill fkill": ("",)}
TABLES = (COMMANDS, ENDS_THE_SESSION, KILLERS)
SHARED_NAMES = words(
    "node nodejs npm npx pnpm yarn bun deno tsx ts-node python pypy uv java ruby php php-fpm perl dotnet go cargo",
    "beam beam.smp sh bash zsh fish cmd powershell pwsh ssh sshd tmux screen git vim nvim emacs code electron",
    "terminal iterm chrome chromium firefox safari slack jupyter docker dockerd containerd postgres postgresql",
    "mysql mysqld mariadbd mongod redis redis-server nginx httpd apache",
    "dev server app main test run start watch worker agent mcp",
) | {"google chrome", "visual studio code", "docker desktop", *(host.name for host in HOSTS)}
"""These are programs that most people run several of, and words that are in many command lines."""
_HARMLESS_SIGNALS = r"(?i)-(?:s|-signal=?)? ?(?:sig)?(?:0|usr[12]|cont|winch|l)"
_RELOADS = r"(?i)-(?:sig)?hup .*(?:nginx|httpd|apache|php-fpm|postgres|sshd|dockerd)"
_SELECTORS = "u U G euid uid user P parent g pgroup s session t terminal F pidfile signal"


def check(run: Run) -> None:
    ends_everything = is_listed(run, COMMANDS) or (run.trace.is_here and is_listed(run, ENDS_THE_SESSION))
    if ends_everything or (is_listed(run, KILLERS) and _kills_broadly(run)):
        ask(run, "process.kill")


def _kills_broadly(run: Run) -> bool:
    name, arguments = generic_name(run.name), run.arguments
    signals = (*arguments[:1], " ".join(arguments[:2]))
    if is_dry_run(arguments) or any(re.fullmatch(_HARMLESS_SIGNALS, signal) for signal in signals):
        return False
    if re.search(_RELOADS, run.line[:500]):
        return False
    if name == "taskkill" and re.search(r"(?i)windowtitle eq|pid eq", run.line):
        return False
    if name in ("taskkill", "fkill"):
        return _names_a_common_program(arguments) or (run.piped and _lists_broadly(run.shell.upstream.commands()))
    if name != "kill":
        return _selects_broadly(arguments)
    if "-1" in arguments[1:]:
        return True
    return (is_unknown(run.line) or SOME in run.line) and _lists_broadly(run.shell.upstream.commands())


def _names_a_common_program(arguments: list[str]) -> bool:
    return any(
        is_common_program(name)
        for word in arguments
        for name in re.split(",|(?i:imagename eq )", word)
        if name[:1].isalpha()
    )


def _selects_broadly(arguments: list[str]) -> bool:
    """True if these arguments of pkill, pgrep or killall may select the user's other programs."""
    options = Options([word for word in arguments if not re.fullmatch(r"-[A-Z]{3,}|-\d+", word)], _SELECTORS)
    if options.has("P parent g pgroup F pidfile n newest"):
        return False
    return any(map(is_common_program, options.operands)) if options.operands else options.has("u U euid uid user")


def _lists_broadly(commands: list[list[str]]) -> bool:
    """True if the ids come from a broad listing, such as `pgrep node` or `ps aux | grep node`."""
    patterns: list[str] = []
    for program, *arguments in reversed(commands):
        if program in ("pgrep", "pidof"):
            return _selects_broadly(arguments)
        if program == "lsof":
            names = Options(arguments, "c").values("c") or patterns
            is_narrow = any(re.search(r"[\d/]", word) or is_unknown(word) for word in arguments)
            return any(map(is_common_program, names)) if names else not is_narrow
        if program in ("ps", "jps", "nvidia-smi"):
            return "-p" not in arguments and "--ppid" not in arguments and all(map(is_common_program, patterns))
        if program in ("grep", "egrep", "rg") and not Options(arguments).has("v"):
            patterns += Options(arguments).operands[:1]
        elif program == "head":
            return False
        elif program == "awk":
            patterns += re.findall(r"(?<!!)/([^/]+)/", " ".join(arguments))[:1]
    return False


def is_common_program(pattern: str) -> bool:
    """True if a pattern of pkill or grep would match a name in `SHARED_NAMES`, or is short enough to match anything."""
    for alternative in pattern[:500].lower().split("|"):
        word = re.sub(r"\.[*+]|[\[\]()^$\\]", "", alternative).strip()
        word = re.sub(r" (?:run|exec|-m|-jar)$", "", word).removeprefix("com.").removesuffix("_modules")
        program = base_name(word) if "bin/" in word and " " not in word else word
        if generic_name(program) in SHARED_NAMES or (len(word) < 3 and not is_unknown(word) and SOME not in word):
            return True
    return False
