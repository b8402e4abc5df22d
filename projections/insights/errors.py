"""The view of failed tool calls: it groups equal errors across sessions, and records the changes that fixed each."""

import re
from collections.abc import Iterator
from typing import TypedDict

import sqlalchemy as sa

from ...events.sources import reader_of
from ...events.system.clock import to_iso
from ...events.system.keys import content_key
from ...events.system.text import Json
from ..checks.failures import is_telling, naming_lines, without_colours
from ..checks.probes import is_probe
from ..engine.definition import JsonText, StepProjection, step_table
from ..engine.reducer import Reducer, Row
from ..engine.selection import Selection
from ..engine.views import Views
from ..health.setbacks import changes_something
from ..health.signatures import one_line
from ..sessions import within
from ..steps.call import Call
from ..steps.call_text import paths_of
from ..steps.check_runs import Run, covers, error_line, runs_in
from ..steps.step import Step
from .edits import file_of

ERRORS = step_table(
    "errors",
    sa.Column("signature", sa.Text, nullable=False, index=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("example", "tool", "agent_id", "batch")),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "at")),
    # For a check, the files edited since the last one (only those in its output, if any). For an edit, its files.
    sa.Column("files", JsonText, nullable=False),
)
FIXES = step_table(
    "error_fixes",
    sa.Column("signature", sa.Text, primary_key=True, index=True),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("failed_position", "position", "at")),
    # What was done in between, each as `tool`, `subject` and `position`, and the call that then succeeded.
    sa.Column("changes", JsonText, nullable=False),
    sa.Column("succeeded", sa.Text, nullable=False),
)
MOST_PLACES = 5
_MOST_OPEN, _MOST_CHANGES, _OPEN_FOR_CALLS = 8, 6, 60
# What differs between two occurrences of one error: its place, numbers, hashes, times and folders.
_INCIDENTAL = r"^\S+\.\w+[(:]\d[\d,:)]*\s|(?:/[\w.@~-]+)+/|\b[0-9a-f]{7,}\b|\b\d[\d.,]*(?:m?s\b)?"


class _OpenError(TypedDict):
    """An error that has not gone away yet, and the changes that were made since it was met."""

    signature: str
    example: str
    position: int
    call_number: int
    is_check: bool
    attempt: list[str]
    """The family of the check that failed, or else what `_attempt` gives for the call."""
    narrowed: list[str]
    changes: list[Json]


class _Errors(TypedDict):
    calls: int
    open: list[_OpenError]
    edited: list[str]
    """The files that were edited since a check last ran."""


def signature_of(error: str) -> str:
    return content_key(" ".join(re.sub(_INCIDENTAL, " ", error).lower().split()))[:12]


def error_in(output: str) -> str:
    """Returns the line of a failed call's output that says most about the error."""
    lines = [line for line in without_colours(output).splitlines() if line.strip() and not line.startswith("Exit code")]
    hinting = (
        line for line in lines if re.search(r"(?i)error|fatal|fail|not found|no such|cannot|denied|unknown", line)
    )
    line = (
        next(filter(_describes_error, naming_lines(output)), "")
        or error_line(output)
        or next(filter(is_telling, lines), "")
        or next(hinting, "")
        or "".join(lines[:1])
    )
    return one_line(line, 200)


def _describes_error(line: str) -> bool:
    """False for the line with which Go heads the errors of a package, which only names that package."""
    return ": # " not in line


def _start() -> _Errors:
    return _Errors(calls=0, open=[], edited=[])


def _advance(state: _Errors, step: Step) -> Iterator[Row]:
    if not isinstance(step, Call) or step.pruned or step.outcome not in ("ok", "failed") or step.flag == "cancelled":
        return
    state["calls"] += 1
    state["open"] = [error for error in state["open"] if state["calls"] - error["call_number"] <= _OPEN_FOR_CALLS]
    runs = runs_in(step)
    if step.shows_failure:
        yield from _failed(state, step, runs)
    else:
        yield from _succeeded(state, step, runs)
    if runs:
        state["edited"] = []


def _failed(state: _Errors, call: Call, runs: list[Run]) -> Iterator[Row]:
    # A search that finds nothing also exits with 1.
    only_looks = call.traits.runs_command and all(map(is_probe, call.commands))
    output = reader_of(call.host).readable(call.output)
    # Other tools go on to quote their input.
    example = error_in(output if call.traits.runs_command else output.strip().partition("\n")[0])
    if not example or call.flag == "interrupted" or (only_looks and ": " not in example):
        return
    signature, run = signature_of(example), next((run for run in runs if run.result == "failed"), None)
    named = [file for file in state["edited"] if file.rpartition("/")[2] in call.output]
    files = (named or state["edited"]) if run else _files_of(call)
    row = {"signature": signature, "example": example, "tool": call.tool, "position": call.position, "at": call.at}
    yield ERRORS.name, {**row, "files": files, "agent_id": call.agent_id, "batch": call.batch}
    error = _OpenError(
        signature=signature,
        example=example,
        position=call.position,
        call_number=state["calls"],
        is_check=bool(run),
        attempt=list(run.family) if run else _attempt(call),
        narrowed=run.narrowed if run else [],
        changes=[],
    )
    # If the same error was open, what has been tried since then did not help.
    others = [earlier for earlier in state["open"] if earlier["signature"] != signature]
    state["open"] = [*others[1 - _MOST_OPEN :], error]


def _succeeded(state: _Errors, call: Call, runs: list[Run]) -> Iterator[Row]:
    subject = one_line(call.path or call.subject, 200)
    for error in list(state["open"]):
        if _is_fixed_by(error, call, runs):
            state["open"].remove(error)
            place = {"failed_position": error["position"], "position": call.position, "at": call.at}
            yield (
                FIXES.name,
                {"signature": error["signature"], "changes": error["changes"], "succeeded": subject, **place},
            )
        elif changes_something(call) or (call.path and not error["is_check"] and error["attempt"][-1] == call.path):
            others = [
                earlier for earlier in error["changes"] if (earlier["tool"], earlier["subject"]) != (call.tool, subject)
            ]
            change = {"tool": call.tool, "subject": subject, "position": call.position}
            error["changes"] = [*others[: _MOST_CHANGES - 1], change]
    state["edited"] = list(dict.fromkeys([*state["edited"], *_files_of(call)]))[-20:]


def _files_of(call: Call) -> list[str]:
    return [file_of(call, path) for path in paths_of(call) if path] if call.traits.edits_files else []


def _is_fixed_by(error: _OpenError, call: Call, runs: list[Run]) -> bool:
    if not error["is_check"]:
        return error["attempt"] == _attempt(call)
    passed = (run for run in runs if run.result == "passed" and list(run.family) == error["attempt"])
    return any(covers(run, error["narrowed"], error["example"]) for run in passed)


def _attempt(call: Call) -> list[str]:
    """Returns a short description that is the same for a call and for a second try at it."""
    if not call.traits.runs_command:
        return [call.tool, call.path]
    commands = [command for command in call.commands if command.program != "cd"]
    acting = [command for command in commands if not is_probe(command)] or commands
    return [call.tool, *([word[:100] for word in acting[-1].launched_as if word[:1] != "-"][:3] if acting else ())]


PROJECTION = StepProjection(Reducer("errors", 4, _start, _advance), (ERRORS, FIXES))


def fixes_of(views: Views, signatures: list[str], among: sa.ColumnElement[bool], most: int) -> list[sa.RowMapping]:
    """Returns the newest fixes first, but those with a change before those that only tried again."""
    is_bare = sa.type_coerce(FIXES.c.changes, sa.Text) == "[]"
    query = FIXES.select().where(FIXES.c.signature.in_(signatures), among).order_by(is_bare, FIXES.c.at.desc())
    return list(views.connection.execute(query.limit(most)).mappings())


def recurring_errors(views: Views, selection: Selection, least: int = 2) -> list[Json]:
    """Returns the errors that were met at least so many times, the most widespread first, each with its best fix."""
    columns, chosen = ERRORS.c, within(ERRORS, selection)
    sessions, times, last = sa.func.count(columns.session_id.distinct()), sa.func.count(), sa.func.max(columns.at)
    query = (
        sa.select(columns.signature, sessions, times).where(chosen).group_by(columns.signature).having(times >= least)
    )
    query = query.order_by(sessions.desc(), times.desc(), last.desc(), columns.signature)
    rows = []
    for signature, in_sessions, in_all in views.connection.execute(query.limit(selection.limit or None)).all():
        latest = ERRORS.select().where(chosen, columns.signature == signature)
        met = views.connection.execute(
            latest.order_by(columns.at.desc(), columns.position.desc()).limit(MOST_PLACES)
        ).all()
        fixes = fixes_of(views, [signature], within(FIXES, selection), 1)
        row = {"example": met[0].example, "sessions": in_sessions, "times": in_all, "signature": signature}
        row |= {"tool": met[0].tool, "last_at": to_iso(met[0].at), "fix": _fix_row(fixes[0]) if fixes else None}
        rows.append(
            row | {"places": [{"session_id": met_in.session_id, "position": met_in.position} for met_in in met]}
        )
    return rows


def _fix_row(fix: sa.RowMapping) -> Json:
    return {name: fix[name] for name in ("session_id", "failed_position", "position", "changes", "succeeded")}
