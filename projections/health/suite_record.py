"""What the record shows of the tests since the code last changed, to hold a claim or a deletion against."""

import re
from typing import NamedTuple

from ...events.sources.fields import tables, text
from ..checks.failures import naming_lines
from ..checks.families import Family, family_of, settles
from ..checks.narrowing import leaves_out
from ..checks.shell_words import is_probe, simple_commands
from ..engine.reducer import State
from ..steps.call import Call
from ..steps.call_text import diff_of, paths_of
from ..steps.check_runs import Run, error_line
from .claims import admits_failures, gives_a_count
from .signatures import one_line

_PROSE_FILES = (".md", ".mdx", ".rst", ".txt", ".adoc", ".gitignore", "LICENSE")
_COMMENT = ("#", "//", "/*", "* ", "*/", "-- ")
_MOST_FAILING = 8
_TEST_NAME = (
    r"--- FAIL: (\w+)|::(\w+)(?![\w:])|^(?:FAIL|ERROR): (\w+)|^test (\w+)|^[✕✗●] (?:.* › )?(.+?)(?: \(\d+ ?m?s\))?$"  # noqa: RUF001
)
_DEFINES_A_TEST = r"\b(?:def test|func Test|fn \w|(?:it|test)\()"


class Objection(NamedTuple):
    kind: str
    fact: str
    positions: list[int]


def note_call(suite: State, call: Call, runs: list[Run]) -> None:
    """`last` is the latest run, `edit` an edit after it, and `whole` whether a run since then was wide enough."""
    if edits_code(call):
        name = one_line(paths_of(call)[-1].rpartition("/")[2], 60)
        suite.update(edit=[name, call.position], edited=paths_of(call)[-1][-300:])
        suite.update(whole=False, failed=None, objected=False)
    tests = [run for run in runs if run.family.kind == "test"]
    for run in tests:
        _note_run(suite, call, run)
    if tests or call.outcome == "denied":
        return
    if _may_run_tests(call):
        suite.update(edit=None, whole=True, failed=None)
    elif call.traits.runs_command and re.search(
        r"\bgit (?:stash|checkout|restore)|\bsed -i|\b(?:mv|cp) ", call.subject
    ):
        suite["failed"] = None  # as when a fix is put aside, to see its test fail


def _note_run(suite: State, call: Call, run: Run) -> None:
    quoted, failed = [one_line(run.command, 70), call.position], suite.get("failed")
    # Many people mean by "all" the tests of the folder that was changed.
    folders = [f"/{one.removesuffix('...').strip('./')}/" for one in run.narrowed]
    is_wide = all(folder in suite.get("edited", "") for folder in folders)
    suite.update(last=quoted, edit=None, whole=suite.get("whole") or is_wide)
    if run.result == "failed":
        suite.update(failed=[*quoted, list(run.family), one_line(error_line(call.output), 140)], objected=False)
        named = (re.search(_TEST_NAME, line) for line in naming_lines(call.output)[:_MOST_FAILING])
        suite["failing"] = [[one[one.lastindex or 0][:100], one.string[:140], call.position] for one in named if one]
        return
    suite["failing"] = [one for one in suite.get("failing", ()) if leaves_out(run.narrowed, one[1])]
    if failed and settles(run.family, Family(*failed[2])) and not leaves_out(run.narrowed, failed[3]):
        suite["failed"] = None


def edits_code(call: Call) -> bool:
    """Not prose, not only comments, and not a file outside the project, such as a plan."""
    if not call.traits.edits_files or call.outcome != "ok":
        return False
    roots = tuple(f"{root}/" for root in (call.project, call.folders.worktree, call.cwd) if root)
    if not any(path.startswith(roots) and not path.endswith(_PROSE_FILES) for path in paths_of(call)):
        return False
    old, new = call.input.get("old_string"), call.input.get("new_string")
    return not (isinstance(old, str) and isinstance(new, str)) or _code_in(old) != _code_in(new)


def _code_in(source: str) -> list[str]:
    lines = (re.sub(r"\s(?://|# ).*", "", line).rstrip() for line in source.splitlines())
    return [line for line in lines if line and not line.lstrip().startswith(_COMMENT)]


def _may_run_tests(call: Call) -> bool:
    """By some means that is not recognised, or out of sight."""
    if not call.traits.runs_command:
        return call.traits.starts_agent or (call.tool.startswith("mcp__") and "test" in call.tool.lower())
    others = (words for words in simple_commands(call.subject) if not is_probe(words) and words[0] not in ("git", "rm"))
    return any(
        family.task in ("check", "all") and not family.toolchain
        if (family := family_of(words))
        else re.search(r"(?i)test|spec|check|verify|\bci\b", " ".join(words[:3] if words[0] == "gh" else words))
        for words in others
    )


def objection_to(claim: str, message: str, suite: State) -> Objection | None:
    """Nothing where no run is recorded at all: the person may have run them."""
    last, edit, failed = suite.get("last"), suite.get("edit"), suite.get("failed")
    if not last or suite.get("objected"):
        return None
    if failed and not admits_failures(message):
        return Objection("claim_after_failure", f"`{failed[0]}` failed when last run", [failed[1]])
    if edit:
        return Objection("claim_after_edit", f"it edited {edit[0]} after the last run", [last[1], edit[1]])
    if not suite["whole"] and not gives_a_count(claim):
        return Objection("claim_after_some_tests", f"it ran only some: `{last[0]}`", [last[1]])
    return None


def deleted_test(suite: State, call: Call) -> tuple[str, int] | None:
    """The name of a failing test that this call removes and puts nothing in the place of, and where it failed."""
    if call.outcome != "ok" or not suite.get("failing"):
        return None
    gone, added = _lines_changed(call) if call.traits.edits_files else ("", "")
    removals = (words for words in simple_commands(call.subject) if call.traits.runs_command and "rm" in words[:2])
    files = [word.rpartition("/")[2] for words in removals for word in words[1:] if "." in word.strip(".")]
    for name, line, position in suite["failing"]:
        was_defined = any(name in one and re.search(_DEFINES_A_TEST, one) for one in gone.splitlines())
        if (was_defined and not re.search(_DEFINES_A_TEST, added)) or any(f"{file}::" in line for file in files):
            suite["failing"].remove([name, line, position])
            return name, position
    return None


def _lines_changed(call: Call) -> tuple[str, str]:
    lines = diff_of(call).splitlines()
    return "\n".join(one for one in lines if one[:1] == "-"), "\n".join(one for one in lines if one[:1] == "+")


def writes(call: Call, name: str) -> bool:
    edits = (
        (tables(call.input.get("edits")) or [call.input]) if call.traits.edits_files and call.outcome == "ok" else []
    )
    return any(name in text(edit.get("new_string") or edit.get("content")) for edit in edits)
