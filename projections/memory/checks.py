"""Remembers the builds, tests and linters that are failing, the edits that fixed them, and the last that passed."""

from ..checks.fixes import files_bearing_on
from ..health.signatures import error_of, error_signature, one_line
from ..health.suite_record import outdates
from ..steps.authorship import DOWNLOADERS
from ..steps.call import Call
from ..steps.check_runs import Run, covers, runs_in
from .items import cite, drop, items_of, project_files, remember, settle
from .state import Item, Memory


def note_checks(state: Memory, call: Call) -> None:
    runs = runs_in(call)
    for run in runs:
        if run.result == "failed":
            _failed(state, call, run)
        elif run.result != "unfinished":
            _ran_again(state, call, run)
    if runs:
        _note_last_pass(state, call, runs)


def _failed(state: Memory, call: Call, run: Run) -> None:
    fetches = any(command.program in (*DOWNLOADERS, "gh") for command in call.commands)
    error = "" if fetches else one_line(error_of(call), 140)
    text = f"{_quoted(run)}: {error}" if error else _quoted(run)
    item = remember(state, call, "failing", text, " ".join(run.family), branch=state["branch"], error=error)
    item.update({"family": list(run.family), "narrowed": run.narrowed, "signature": error_signature(call)})


def _ran_again(state: Memory, call: Call, run: Run) -> None:
    family = list(run.family)
    for failure in items_of(state, "failing"):
        if outdates(family, run.narrowed, failure["family"], failure["error"]):
            settle(state, failure, "resolved")
            is_the_same = family == failure["family"] and covers(run, failure["narrowed"], failure["error"])
            if run.result == "passed" and is_the_same:
                _note_fix(state, call, run, failure)


def _note_last_pass(state: Memory, call: Call, runs: list[Run]) -> None:
    """Remembers the checks that passed. Until the code changes, a linter or a build does not replace passing tests."""
    fresh = (item for item in items_of(state, "passed") if item["call"] > state["last_code_edit"])
    if any(item["has_tests"] for item in fresh) and all(run.family.kind != "test" for run in runs):
        return
    # While part of a check is failing, a pass of another part would read as a contradiction.
    failing = [item["family"] for item in items_of(state, "failing")]
    if all(run.result == "passed" and list(run.family) not in failing for run in runs):
        tests = [run for run in runs if run.family.kind == "test"]
        text = ", ".join(dict.fromkeys(map(_quoted, [*tests, *runs])))
        remember(state, call, "passed", text, "passed", has_tests=bool(tests), branch=state["branch"])
    else:
        drop(state, "passed")


def _note_fix(state: Memory, call: Call, run: Run, failure: Item) -> None:
    since = [file for file in project_files(state) if file["call"] > failure["call"]]
    bearing = files_bearing_on(failure["error"], [file["text"] for file in since])
    edited = [file for file in since if file["text"] in bearing]
    if edited and state["discarded_at"] < failure["call"]:
        names = ", ".join(file["text"] for file in edited[-3:]) + f" and {len(edited) - 3} more" * (len(edited) > 3)
        error, signature = failure["error"], failure["signature"]
        text = f"{_quoted(run)} passed after edits to {names}" + f" (it had failed with: {error})" * bool(error)
        fix = remember(state, call, "fix", text, signature, signature=signature, error=error)
        cite(fix, *failure["sources"], *(file["position"] for file in edited[-3:]))


def _quoted(run: Run) -> str:
    return f"`{one_line(run.command, 60)}`"
