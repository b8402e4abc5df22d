"""Lists the builds, tests and linters that a shell call ran, and decides whether each one passed or failed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...events.shell.invocations import Invocation
from ..checks.failures import failure_line, naming_lines, shows_a_pass
from ..checks.families import Family, family_of
from ..checks.narrowing import narrowing
from .call import Call

Result = Literal["passed", "failed", "unclear", "unfinished"]
_NEVER_STARTED = ("cd:", "command not found", "parse error", "syntax error near", "Missing script")
_FILTERS = frozenset({"grep", "rg", "awk", "sed", "wc"})


class Run(NamedTuple):
    family: Family
    command: str
    """Its own part of the call's command."""
    narrowed: list[str]
    result: Result
    """`unclear`: it ended, but its exit code was lost and its output does not tell."""


def runs_in(call: Call) -> list[Run]:
    commands = call.commands if call.outcome != "denied" else ()
    checks = [(command, family) for command in commands if (family := family_of(command))]
    if not checks:
        return []
    culprit = _culprit(call, commands, [family for _, family in checks])
    return [
        Run(family, _spelled(command), narrowing(command.words, family), _result(call, command, family, culprit))
        for command, family in checks
    ]


def _result(call: Call, command: Invocation, family: Family, culprit: Family | None) -> Result:
    programs = {other.program for other in call.commands}
    in_background = call.input.get("run_in_background") or call.output.startswith("Command running in back")
    if call.flag or in_background or (command.in_background and "wait" not in programs) or call.outcome == "unknown":
        return "unfinished"
    if family == culprit:
        return "failed"
    if call.shows_failure:
        return "unfinished"
    if command.decides_exit_code:
        return "passed"
    # Behind a filter, a failure may simply have been cut off.
    if programs & _FILTERS or ("head" in programs and call.output.count("\n") >= 9):
        return "unclear"
    return "passed" if shows_a_pass(call.output) or (family.kind != "test" and not call.output.strip()) else "unclear"


def _culprit(call: Call, commands: tuple[Invocation, ...], ran: list[Family]) -> Family | None:
    if not call.shows_failure:
        return None
    if not (line := failure_line(call.output)):
        # The exit code may belong to another part of the command, such as a `grep` that found no failure.
        only_checks = all(command.program in ("cd", "export") or family_of(command) for command in commands)
        if not only_checks or any(sign in call.output[:300] for sign in _NEVER_STARTED):
            return None
    # Of several checks in one command, the line tells whether the tests were reached.
    in_tests = "FAIL" in line or line.startswith("[test") or ("fail" in line and "task failed" not in line)
    return next((family for family in ran if (family.kind == "test") == in_tests), ran[0])


def _spelled(command: Invocation) -> str:
    words = [f'"{word}"' if " " in word or "|" in word else word for word in command.launched_as]
    redirects = [redirect.source for redirect in command.redirects if redirect.source not in ("2>&1", "2>/dev/null")]
    return " ".join(words + redirects)


def error_line(output: str) -> str:
    """Returns the line that names what failed, or else the runner's count. A bare "FAIL" says too little to count."""
    lines = [line for line in output.splitlines() if line.strip() != "FAIL" and "task failed" not in line]
    return next(iter(naming_lines(output)), "") or failure_line("\n".join(lines))


def covers(run: Run, narrowed: Sequence[str], error: str) -> bool:
    """True if this run included the test that failed earlier, given what that run was narrowed to and its error."""
    return all(pick in narrowed or pick.strip("./") in error for pick in run.narrowed)
