"""The view of failed tool calls: it groups equal errors across sessions, and records the changes that fixed each."""

import re
from collections.abc import Iterator
from typing import Literal, TypedDict

import sqlalchemy as sa

from ...events.shell.invocations import Invocation
from ...events.system.clock import to_iso
from ...events.system.keys import content_key
from ...events.system.paths import RecordedPath
from ...events.system.text import Json
from ..checks.failures import naming_lines
from ..checks.fixes import command_meddles, command_mends, files_bearing_on
from ..checks.probes import is_probe
from ..engine.definition import JsonText, StepProjection, step_table
from ..engine.reducer import Reducer, Row
from ..engine.selection import Selection
from ..engine.views import Views
from ..health.signatures import error_of, one_line
from ..sessions import within
from ..steps.call import Call
from ..steps.call_text import paths_of
from ..steps.check_runs import Run, covers, runs_in
from ..steps.file_changes import moves_between_commits
from ..steps.step import Step
from .edits import file_of

ERRORS = step_table(
    "errors",
    sa.Column("signature", sa.Text, nullable=False, index=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("example", "tool", "subject", "kind")),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "at")),
    # For a check, the files that the session had edited and that its failing lines name.
    sa.Column("files", JsonText, nullable=False),
)
FIXES = step_table(
    "error_fixes",
    sa.Column("signature", sa.Text, primary_key=True, index=True),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("failed_position", "position", "at")),
    # The changes that bear on the error, each as `tool`, `subject` and `position`, and the call that then succeeded.
    sa.Column("changes", JsonText, nullable=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("succeeded", "example")),
)
MOST_PLACES = 5
_MOST_OPEN, _MOST_CHANGES, _OPEN_FOR_CALLS, _MOST_OUTPUT_KEPT = 8, 20, 60, 600
_FEWEST_SESSIONS_FOR_A_CHECK = 3
"""Two sessions that work on one feature often break the same test, which says nothing of the project."""
_Kind = Literal["slip", "check", "other"]
"""A `slip` is a misuse of a tool or a compiler's error, and a `check` is a named test or a lint rule that failed."""
_PLACE = r"\S+\.\w+[(:]\d[\d,:)]*\s"
# What differs between two occurrences of one error: its place, numbers, hashes, times and folders.
_INCIDENTAL = "^" + _PLACE + r"|(?:/[\w.@~-]+)+/|\b[0-9a-f]{7,}\b|\b\d[\d.,]*(?:m?s\b)?"


class _OpenError(TypedDict):
    """A command's error that has not gone away yet, and the changes that were made since it was met."""

    signature: str
    example: str
    named: str
    """The lines of its output that name what failed."""
    position: int
    call_number: int
    family: list[str]
    narrowed: list[str]
    """These two are set if a check failed."""
    command: str
    """A digest of the programs that it ran, with their arguments."""
    edits: dict[str, Json]
    """By its path within the project, each file's latest `change`, and a digest of the edit that would `reverse` it."""
    commands: list[Json]
    """The commands that bear on it."""


class _Errors(TypedDict):
    calls: int
    open: list[_OpenError]
    edited: list[str]
    """The files that were edited last."""


def signature_of(error: str) -> str:
    return content_key(" ".join(re.sub(_INCIDENTAL, " ", error).lower().split()))[:12]


def _start() -> _Errors:
    return _Errors(calls=0, open=[], edited=[])


def _advance(state: _Errors, step: Step) -> Iterator[Row]:
    if not isinstance(step, Call) or step.pruned or step.outcome not in ("ok", "failed") or step.flag == "cancelled":
        return
    state["calls"] += 1
    state["open"] = [error for error in state["open"] if state["calls"] - error["call_number"] <= _OPEN_FOR_CALLS]
    # An error that goes away once work is thrown away or put aside, or on another branch, was not fixed.
    if moves_between_commits(step) or any(change.discards for change in step.changes):
        state["open"] = []
    runs = runs_in(step)
    if step.counts_as_failed:
        yield from _failed(state, step, runs)
    elif step.outcome == "ok":
        yield from _succeeded(state, step, runs)


def _failed(state: _Errors, call: Call, runs: list[Run]) -> Iterator[Row]:
    # A search that finds nothing also exits with 1.
    only_looks = call.traits.runs_command and all(map(is_probe, call.commands))
    example = error_of(call)
    if not example or (only_looks and ": " not in example):
        return
    signature, run = signature_of(example), next((run for run in runs if run.result == "failed"), None)
    naming = "\n".join([example, *naming_lines(call.output)])[:_MOST_OUTPUT_KEPT]
    files = [
        file for file in state["edited"] if run and re.search(rf"\b{re.escape(RecordedPath(file).name)}\b", naming)
    ]
    kind = "slip" if only_looks else _kind_of(call, example, run)
    row = {"signature": signature, "example": example, "tool": call.tool, "position": call.position, "at": call.at}
    yield ERRORS.name, {**row, "files": files, "kind": kind, "subject": one_line(call.subject, 200)}
    if not call.traits.runs_command:
        return
    error = _OpenError(
        signature=signature, example=example, named=naming,
        position=call.position, call_number=state["calls"], family=list(run.family) if run else [],
        narrowed=run.narrowed if run else [], command=_command_of(call), edits={}, commands=[],
    )  # fmt: skip
    # If the same error was open, what has been tried since then did not help. If the same command now has another
    # error, the earlier one is gone or hidden, and later changes are about the new one.
    others = [old for old in state["open"] if signature != old["signature"] and old["command"] != error["command"]]
    state["open"] = [*others[1 - _MOST_OPEN :], error]


def _kind_of(call: Call, example: str, run: Run | None) -> _Kind:
    if not call.traits.runs_command:
        is_misused = call.flag == "invalid" or "-32602" in example  # MCP's code for invalid arguments
        return "other" if call.tool.startswith("mcp__") and not is_misused else "slip"
    if re.match(_PLACE, example) and run and run.family.kind != "lint":
        return "slip"
    return "check" if run and example in (one_line(line, 200) for line in naming_lines(call.output)) else "other"


def _succeeded(state: _Errors, call: Call, runs: list[Run]) -> Iterator[Row]:
    change = {"tool": call.tool, "subject": one_line(call.path or call.subject, 200), "position": call.position}
    for error in list(state["open"]):
        if _is_ended_by(error, call, runs):
            state["open"].remove(error)
            if changes := _changes_that_bear(error):
                place = {"failed_position": error["position"], "position": call.position, "at": call.at}
                fix = {"signature": error["signature"], "changes": changes, "succeeded": change["subject"]}
                yield FIXES.name, fix | place | {"example": error["example"]}
        elif call.traits.edits_files:
            _note_edit(error, call, change)
        elif any(command_mends(error["example"], command) for command in call.commands):
            error["commands"].append(change)
        elif any(command_meddles(error["example"], command) for command in call.commands):
            state["open"].remove(error)
    state["open"] = [error for error in state["open"] if len(error["edits"]) + len(error["commands"]) <= _MOST_CHANGES]
    state["edited"] = list(dict.fromkeys([*state["edited"], *_files_of(call)]))[-20:]


def _note_edit(error: _OpenError, call: Call, change: Json) -> None:
    old, new = (call.input.get(f"{which}_string") for which in ("old", "new"))
    for path in paths_of(call):
        earlier = error["edits"].pop(file := file_of(call, path), None)
        # An edit that only takes back the file's one earlier edit leaves the file as it was.
        if not earlier or earlier["reverse"] != content_key(old, new):
            reverse = content_key(new, old) if old and not earlier else ""
            error["edits"][file] = {"change": change | {"subject": path}, "reverse": reverse}


def _changes_that_bear(error: _OpenError) -> list[Json]:
    files = files_bearing_on(error["named"], list(error["edits"]))
    # An edit that the error does not name may mend a check. Other commands seldom depend on what was edited.
    files = [path for path in files if error["family"] or RecordedPath(path).name in error["named"]]
    return sorted(
        [*(error["edits"][path]["change"] for path in files), *error["commands"]], key=lambda change: change["position"]
    )


def _files_of(call: Call) -> list[str]:
    return [file_of(call, path) for path in paths_of(call) if path] if call.traits.edits_files else []


def _is_ended_by(error: _OpenError, call: Call, runs: list[Run]) -> bool:
    """True if this call is the command that failed, or a run of the check that takes in what failed, and it passed."""
    if not error["family"]:
        return error["command"] == _command_of(call) and all(command.decides_exit_code for command in _acting(call))
    passed = (run for run in runs if run.result == "passed" and list(run.family) == error["family"])
    return any(covers(run, error["narrowed"], error["example"]) for run in passed)


def _acting(call: Call) -> list[Invocation]:
    """Returns the programs that a command is about, without a `tail` or an `echo` that goes with them."""
    return [command for command in call.commands if not is_probe(command)] or list(call.commands)


def _command_of(call: Call) -> str:
    places = [command.words for command in call.commands if command.program == "cd"]
    return content_key([command.launched_as for command in _acting(call)], places, call.input.get("workdir"))[:12]


PROJECTION = StepProjection(Reducer("errors", 5, _start, _advance), (ERRORS, FIXES))


def fixes_of(views: Views, signatures: list[str], among: sa.ColumnElement[bool], most: int) -> list[sa.RowMapping]:
    """Returns the newest fixes first."""
    query = FIXES.select().where(FIXES.c.signature.in_(signatures), among).order_by(FIXES.c.at.desc())
    return list(views.connection.execute(query.limit(most)).mappings())


def recurring_errors(
    views: Views, selection: Selection, least: int | None = None, *, slips: bool = False
) -> list[Json]:
    """Returns the errors that recur, the most widespread first, each with its latest fix.

    With `least`, they were met so many times. Otherwise in several sessions, or twice in a chosen session.
    """
    columns = ERRORS.c
    chosen = within(ERRORS, selection) & (sa.true() if slips else columns.kind != "slip")
    sessions, times, last = sa.func.count(columns.session_id.distinct()), sa.func.count(), sa.func.max(columns.at)
    fewest = sa.func.min(sa.case((columns.kind == "check", _FEWEST_SESSIONS_FOR_A_CHECK), else_=2))
    recurs = times >= (least or 2) if least or selection.session_id else sessions >= fewest
    query = sa.select(columns.signature, sessions, times).where(chosen).group_by(columns.signature).having(recurs)
    query = query.order_by(sessions.desc(), times.desc(), last.desc(), columns.signature)
    rows = []
    for signature, in_sessions, in_all in views.connection.execute(query.limit(selection.limit or None)).all():
        latest = ERRORS.select().where(chosen, columns.signature == signature)
        met = views.connection.execute(
            latest.order_by(columns.at.desc(), columns.position.desc()).limit(MOST_PLACES)
        ).all()
        fixes = fixes_of(views, [signature], within(FIXES, selection), 1)
        # Equal errors may be in different files, so the example is the one that the fix is about.
        row = {"example": fixes[0]["example"] if fixes else met[0].example, "subject": met[0].subject}
        row |= {"sessions": in_sessions, "times": in_all, "signature": signature}
        row |= {"tool": met[0].tool, "last_at": to_iso(met[0].at), "fix": _fix_row(fixes[0]) if fixes else None}
        places = [{"session_id": place.session_id, "position": place.position, "at": to_iso(place.at)} for place in met]
        rows.append(row | {"places": places})
    return rows


def _fix_row(fix: sa.RowMapping) -> Json:
    return {name: fix[name] for name in ("session_id", "failed_position", "position", "changes", "succeeded")}
