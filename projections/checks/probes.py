"""Tells commands that only look around, such as `ls`, `grep` and `git status`, from those that may change something."""

from ...events.shell.invocations import Invocation
from ...events.shell.powershell.cmdlets import cmdlet_of

_PROBES = frozenset(
    ": [ [[ awk break cat cd continue cut date df diff du echo export fd file find grep head jq less ls nl printf ps "  # noqa: SIM905
    "pwd read rg sed set sleep sort stat tail tee test tr tree true type uniq wc which".split()
)
_SUBCOMMANDS = {
    "git": ("blame", "diff", "grep", "log", "ls-files", "ls-tree", "rev-parse", "show", "status"),
    "go": ("env",),
    "command": ("-v", "-V"),
}


def is_probe(command: Invocation) -> bool:
    """True if the command only looks, as far as its words tell."""
    program, *arguments = command.words if cmdlet_of(command.launched_as[0]) else command.launched_as
    if command.output_files or "-delete" in arguments or "-exec" in arguments:
        return False
    if program in _SUBCOMMANDS:
        return "".join(arguments[:1]) in _SUBCOMMANDS[program] and (program != "go" or "-w" not in arguments)
    return program in _PROBES and not (program == "sed" and any(word.startswith("-i") for word in arguments))


def is_a_wait(command: Invocation) -> bool:
    """True if the command lets time pass, or asks whether the checks of a pull request have finished."""
    asks_ci = command.words[:3] in (("gh", "pr", "checks"), ("gh", "run", "view"), ("gh", "run", "watch"))
    return asks_ci or command.program in ("sleep", "wait")
