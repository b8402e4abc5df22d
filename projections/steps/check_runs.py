"""The builds, tests and linters that a call ran, and what the record shows of each one's result."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..checks.failures import failure_line, naming_lines, shows_a_pass
from ..checks.families import Family, family_of
from ..checks.narrowing import narrowing
from ..checks.shell_words import Words, simple_commands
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
    commands = simple_commands(call.subject) if call.traits.runs_command and call.outcome != "denied" else ()
    checks = [(words, family) for words in commands if (family := family_of(words))]
    if not checks:
        return []
    culprit = _culprit(call, commands, [family for _, family in checks])
    return [
        Run(family, _spelled(words), narrowing(words, family), _result(call, commands, family, culprit))
        for words, family in checks
    ]


def _result(call: Call, commands: tuple[Words, ...], family: Family, culprit: Family | None) -> Result:
    in_background = call.input.get("run_in_background") or call.output.startswith("Command running in back")
    if call.flag or in_background or call.outcome == "unknown":
        return "unfinished"
    if family == culprit:
        return "failed"
    if call.outcome == "failed" or call.failed_in_output:
        return "unfinished"
    if not any(mark in call.subject.strip() for mark in "|;\n"):
        return "passed"
    # Behind a filter, a failure may simply have been cut off.
    programs = {words[0] for words in commands}
    if programs & _FILTERS or ("head" in programs and call.output.count("\n") >= 9):
        return "unclear"
    return "passed" if shows_a_pass(call.output) or (family.kind != "test" and not call.output.strip()) else "unclear"


def _culprit(call: Call, commands: tuple[Words, ...], ran: list[Family]) -> Family | None:
    if call.outcome != "failed" and not call.failed_in_output:
        return None
    if not (line := failure_line(call.output)):
        # The exit code may belong to another part of the command, such as a `grep` that found no failure.
        only_checks = all(words[0] in ("cd", "export") or family_of(words) for words in commands)
        if not only_checks or any(sign in call.output[:300] for sign in _NEVER_STARTED):
            return None
    # Of several checks in one command, the line tells whether the tests were reached.
    in_tests = "FAIL" in line or line.startswith("[test") or ("fail" in line and "task failed" not in line)
    return next((one for one in ran if (one.kind == "test") == in_tests), ran[0])


def _spelled(words: Words) -> str:
    return " ".join(f'"{word}"' if " " in word or "|" in word else word for word in words)


def error_line(output: str) -> str:
    """What failed, or else the runner's count. A bare "FAIL" is shared by errors that have nothing in common."""
    lines = [line for line in output.splitlines() if line.strip() != "FAIL" and "task failed" not in line]
    return next(iter(naming_lines(output)), "") or failure_line("\n".join(lines))


def covers(run: Run, narrowed: Sequence[str], error: str) -> bool:
    """Whether it surely took in what failed, with that error, in an earlier run that was narrowed so."""
    return all(one in narrowed or one.strip("./") in error for one in run.narrowed)
