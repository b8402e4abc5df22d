"""Builds and tests that are still failing, what fixed earlier ones, and the last that passed."""

from collections.abc import Sequence

from ..checks.families import Family, settles
from ..checks.narrowing import leaves_out
from ..checks.shell_words import simple_commands
from ..engine.reducer import State
from ..health.signatures import error_signature, one_line
from ..steps.authorship import DOWNLOADERS
from ..steps.call import Call
from ..steps.check_runs import Run, covers, error_line, runs_in
from .items import Item, drop, live, remember, settle

_MOST_RERUNS = 12


def note_checks(state: State, call: Call) -> None:
    runs = runs_in(call)
    for run in runs:
        if run.result == "failed":
            _failed(state, call, run)
        elif run.result != "unfinished":
            _ran_again(state, call, run)
    if runs:
        _note_last(state, call, runs)


def outdates(family: Sequence[str], narrowed: Sequence[str], failure: Item) -> bool:
    """Whether a run that did not fail makes this failure too doubtful to tell."""
    return settles(Family(*family), Family(*failure["family"])) and not leaves_out(narrowed, failure["error"])


def _failed(state: State, call: Call, run: Run) -> None:
    fetches = any(words[0] in (*DOWNLOADERS, "gh") for words in simple_commands(call.subject))
    error = "" if fetches else one_line(error_line(call.output), 140)
    facts = {"family": list(run.family), "narrowed": run.narrowed, "signature": error_signature(call)}
    text = f"{_quoted(run)}: {error}" if error else _quoted(run)
    remember(state, call, "failing", text, " ".join(run.family), branch=state["branch"], error=error, **facts)


def _ran_again(state: State, call: Call, run: Run) -> None:
    # Kept for the failures that earlier sessions left.
    rerun = [list(run.family), run.narrowed[:8]]
    others = [one for one in state["reruns"] if one[:2] != rerun]
    if len(others) >= _MOST_RERUNS:
        others.remove(max(others, key=lambda one: bool(one[1])))
    state["reruns"] = [*others, [*rerun, call.at]]
    for item in live(state, "failing"):
        if outdates(run.family, run.narrowed, item):
            settle(state, item, "resolved")
            is_the_same = list(run.family) == item["family"] and covers(run, item["narrowed"], item["error"])
            if run.result == "passed" and is_the_same:
                _note_fix(state, call, run, item)


def _note_last(state: State, call: Call, runs: list[Run]) -> None:
    """The tests say most, so until the code changes, a pass of a linter or a build does not take their place."""
    passed = [run for run in runs if run.result == "passed"]
    tests = [run for run in passed if run.family.kind == "test"]
    fresh = (item for item in live(state, "passed") if item["call"] > state["code_edited"])
    stands = any(item["tests"] for item in fresh) and all(run.family.kind != "test" for run in runs)
    if len(passed) < len(runs) and not stands:
        drop(state, "passed")
    elif passed and not stands:
        text = ", ".join(dict.fromkeys(map(_quoted, [*tests, *passed])))
        remember(state, call, "passed", text, "passed", tests=bool(tests), branch=state["branch"])


def _note_fix(state: State, call: Call, run: Run, failure: Item) -> None:
    edited = [file for file in live(state, "file") if file["call"] > failure["call"] and file["text"][0] != "/"]
    if edited:
        names = ", ".join(file["text"] for file in edited[-3:]) + f" and {len(edited) - 3} more" * (len(edited) > 3)
        error, signature = failure["error"], failure["signature"]
        text = f"{_quoted(run)} passed after edits to {names}" + f" (it had failed with: {error})" * bool(error)
        fix = remember(state, call, "fix", text, signature, signature=signature, error=error)
        fix["sources"] = sorted({*fix["sources"], *failure["sources"], *(file["position"] for file in edited[-3:])})


def _quoted(run: Run) -> str:
    return f"`{one_line(run.command, 60)}`"
