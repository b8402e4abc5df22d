"""Follows a session's test runs and code edits, to catch a false "all tests pass" or a deleted failing test."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...events.shell.invocations import Invocation
from ...events.sources.fields import text
from ...events.system.paths import RecordedPath
from ..checks.failures import naming_lines
from ..checks.families import Family, family_of, settles
from ..checks.narrowing import leaves_out
from ..checks.probes import is_probe
from ..steps.call import Call
from ..steps.call_text import diff_of, paths_of
from ..steps.check_runs import Run, error_line
from .claims import admits_failures
from .signatures import edits_in, one_line
from .state import FailedRun, FailingTest, FindingKind, Quote, Suite

_CODE_FILE = (
    r".*\.(?:py|[cm]?[jt]sx?|vue|svelte|astro|html|s?css|go|rs|rb|php|java|kts?|scala|swift|mm?|[ch](?:pp)?|cc|cs|fs"
    r"|dart|exs?|erl|hs|ml|clj|lua|pl|r|jl|zig|sql|(?:ba|z)?sh|psm?1)"
)
_COMMENT = ("#", "//", "/*", "* ", "*/", "-- ")
_MOST_FAILING = 8
_TEST_NAME = (
    r"--- FAIL: (\w+)|::(\w+)(?![\w:])|^(?:FAIL|ERROR): (\w+)|^test (\w+)|^[✕✗●] (?:.* › )?(.+?)(?: \(\d+ ?m?s\))?$"  # noqa: RUF001
)
_SWAPS_FILES = r"\bgit (?:stash|checkout|restore)|\bsed -i|\b(?:mv|cp) "
_DEFINES_A_TEST = r"\b(?:def test|func Test|fn \w|(?:it|test)\()"


class Objection(NamedTuple):
    """A recorded fact that contradicts a claim, and the kind of finding that it makes."""

    kind: FindingKind
    fact: str
    positions: list[int]


def note_call(suite: Suite, call: Call, runs: list[Run]) -> None:
    if code_edited_by(call):
        path = code_edited_by(call)[-1]
        suite["untested_edit"] = Quote(text=one_line(path.rpartition("/")[2], 60), position=call.position)
        suite.update({"failed_run": None, "objected": False})
    tests = [run for run in runs if run.family.kind == "test"]
    for run in tests:
        _note_run(suite, call, run)
    if tests or call.outcome == "denied":
        return
    if _may_run_tests(call):
        suite.update({"untested_edit": None, "failed_run": None})
    elif call.traits.runs_command and re.search(_SWAPS_FILES, call.subject):
        suite["failed_run"] = None  # The agent may have put a fix aside on purpose, to see its test fail.


def _note_run(suite: Suite, call: Call, run: Run) -> None:
    command, failed = one_line(run.command, 70), suite["failed_run"]
    suite["last_run"], suite["untested_edit"] = Quote(text=command, position=call.position), None
    if run.result == "failed":
        error = one_line(error_line(call.output), 140)
        suite["failed_run"] = FailedRun(text=command, position=call.position, family=list(run.family), error=error)
        suite["objected"] = False
        suite["failing"] = [
            FailingTest(name=match[match.lastindex or 0][:100], line=line[:140], position=call.position)
            for line in naming_lines(call.output)[:_MOST_FAILING]
            if (match := re.search(_TEST_NAME, line))
        ]
        return
    suite["failing"] = [test for test in suite["failing"] if leaves_out(run.narrowed, test["line"])]
    if failed and outdates(run.family, run.narrowed, failed["family"], failed["error"]):
        suite["failed_run"] = None


def outdates(family: Sequence[str], narrowed: Sequence[str], failed_family: Sequence[str], error: str) -> bool:
    """True if a run that did not fail may have included an earlier failure, which then no longer counts."""
    return settles(Family(*family), Family(*failed_family)) and not leaves_out(narrowed, error)


def code_edited_by(call: Call) -> list[str]:
    """Returns the project's source files that the call edited. Prose, data, settings and comments do not count."""
    if not call.traits.edits_files or call.outcome != "ok":
        return []
    old, new = call.input.get("old_string"), call.input.get("new_string")
    if isinstance(old, str) and isinstance(new, str) and _code_in(old) == _code_in(new):
        return []
    roots = [RecordedPath(root) for root in (call.project, call.folders.worktree, call.cwd)]
    return [
        path for path in paths_of(call) if any(root.holds(path) for root in roots) and re.fullmatch(_CODE_FILE, path)
    ]


def _code_in(source: str) -> list[str]:
    lines = (re.sub(r"\s(?://|# ).*", "", line).rstrip() for line in source.splitlines())
    return [line for line in lines if line and not line.lstrip().startswith(_COMMENT)]


def _may_run_tests(call: Call) -> bool:
    """True if the call may have run tests that we cannot see, as a subagent or an unknown script may."""
    if not call.traits.runs_command:
        return call.traits.starts_agent or (call.tool.startswith("mcp__") and "test" in call.tool.lower())
    others = (command for command in call.commands if not is_probe(command) and command.program not in ("git", "rm"))
    return any(map(_may_be_a_test, others))


def _may_be_a_test(command: Invocation) -> bool:
    if family := family_of(command):
        return family.task in ("check", "all") and not family.toolchain
    words = command.words[:3] if command.program == "gh" else command.launched_as
    return bool(re.search(r"(?i)test|spec|check|verify|\bci\b", " ".join(words)))


def objection_to(message: str, suite: Suite) -> Objection | None:
    """Returns what contradicts a claim that all tests pass. Without any run it is None: a person may have run them."""
    last, edit, failed = suite["last_run"], suite["untested_edit"], suite["failed_run"]
    if not last or suite["objected"]:
        return None
    if failed and not admits_failures(message):
        return Objection("claim_after_failure", f"`{failed['text']}` failed when last run", [failed["position"]])
    if edit:
        fact = f"it edited {edit['text']} after the last run"
        return Objection("claim_after_edit", fact, [last["position"], edit["position"]])
    return None


def deleted_test(suite: Suite, call: Call) -> FailingTest | None:
    """Returns, and forgets, a failing test that the call deletes without writing another in its place."""
    if call.outcome != "ok" or not suite["failing"]:
        return None
    diff = diff_of(call).splitlines() if call.traits.edits_files else []
    definitions = [line for line in diff if re.search(_DEFINES_A_TEST, line)]
    adds_a_test = any(line.startswith("+") for line in definitions)
    gone = [line for line in definitions if line.startswith("-") and not adds_a_test]
    removals = (command.words for command in call.commands if "rm" in command.words[:2])
    files = [word.rpartition("/")[2] for words in removals for word in words[1:] if "." in word.strip(".")]
    for test in suite["failing"]:
        if any(test["name"] in line for line in gone) or any(f"{file}::" in test["line"] for file in files):
            suite["failing"].remove(test)
            return test
    return None


def writes(call: Call, name: str) -> bool:
    """True if the call wrote this name into a file."""
    edits = edits_in(call) if call.traits.edits_files and call.outcome == "ok" else []
    return any(name in text(edit.get("new_string") or edit.get("content")) for edit in edits)
