"""Turns a session's steps into the rows of `replay`, with their health, findings and links to other sessions."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from ...events.sources import reader_of
from ...events.system.clock import to_iso
from ...events.system.paths import RecordedPath
from ...events.system.text import Json
from ..activity.states import state_of_tool
from ..engine.stored_steps import session_steps, stored_step
from ..engine.views import Views
from ..forks import fork_points
from ..health.view import HEALTH_STEPS, findings_by_step
from ..sessions import SESSIONS, other_accounts
from ..steps import subagents
from ..steps.call import Call
from ..steps.call_text import diff_of, paths_of
from ..steps.damage import DAMAGED_KIND
from ..steps.file_changes import file_rows, own_changes
from ..steps.rulings import ruling_of
from ..steps.shipping import shipped_by
from ..steps.step import Note, Prompt, Step, Subagent, detail_of
from ..taken_back import TakenBack
from .erased_calls import ERASED, SOME_ERASED, ErasureMarks
from .whole_text import in_whole

_PUNCTUATION = str.maketrans(dict.fromkeys("\"'<>|;&()=", " "))
_NO_REPORT = "It was started in the background, and no report is recorded."


def step_row(step: Step, index: int) -> Json:
    readable = reader_of(step.host).readable
    row: Json = {
        "position": step.position,
        "at": to_iso(step.at),
        "kind": step.kind,
        "step_index": index,
        "agent_id": step.agent_id or None,
        "text": (readable(step.text) if step.kind == "notice" else step.text) or None,
        "detail": detail_of(step) or None,
        "pruned": step.pruned,
        "erased": False,
        "damaged": step.damaged or step.kind == DAMAGED_KIND,
        "findings": [],
        "links": [],
        "files": file_rows(step),
    }
    if isinstance(step, Prompt) and step.planned_in:
        row["links"].append({"relation": "planned_in", "session_id": step.planned_in})
    if isinstance(step, Subagent):
        row["parent_tool_use_id"] = step.tool_use_id or None
        row["report"] = step.report or None
    if not isinstance(step, Call):
        return row
    if step.carried_out_in not in ("", step.session_id):
        row["links"].append({"relation": "carried_out_in", "session_id": step.carried_out_in})
    ruling = ruling_of(step)
    return row | {
        "tool": step.tool,
        "tool_use_id": step.tool_use_id or None,
        "outcome": step.outcome,
        "activity": state_of_tool(step.tool),
        "subject": step.subject,
        "input": step.input,
        "path": step.path or None,
        "duration_ms": step.duration_ms,
        "wait_ms": step.wait_ms,
        "batch": step.batch or None,
        "failed_in_output": step.failed_in_output,
        "cancelled": step.flag == "cancelled",
        "interrupted": step.flag == "interrupted",
        "decided_by": ruling.by,
        "reason": ruling.reason or None,
        "output": readable(step.output) or None,
        "diff": diff_of(step) or None,
        "answers": step.result.answers,
        "shipped": [shipped._asdict() for shipped in shipped_by(step)],
    }


def is_shown(step: Step) -> bool:
    """Hookledger's own bookkeeping is left out, unless it has something to say."""
    return bool(step.text) or not (isinstance(step, Note) or step.kind == "review")


def step_rows(
    views: Views, steps: Iterable[Step], first: int = 0, *, whole: bool = False
) -> Iterator[tuple[Step, Json]]:
    """Yields each step with its row, counting from the index `first`. `whole` reads their texts from the log."""
    erased, taken_back, handed_over = ErasureMarks(views.log), TakenBack(views), False
    for index, step in enumerate(in_whole(views.log, steps, check_all=True) if whole else steps, first):
        row = step_row(step, index) | {"taken_back": step in taken_back}
        if isinstance(step, Call) and step.result.is_receipt:
            row["output"] = _report_for(views, step) or _NO_REPORT
        if isinstance(step, Call) and _is_partly_erased(step, erased):
            row["erased"] = True
            row["subject"] = row["subject"] or ERASED
            row["output"] = row["output"] or (
                None if step.positions("result", "poll") or row["outcome"] == "denied" else ERASED
            )
        if step.kind == "interrupt" and handed_over:
            row["detail"] = "context_cleared"
        handed_over = isinstance(step, Call) and bool(step.carried_out_in)
        yield step, row


def _report_for(views: Views, launch: Call) -> str:
    subagent = stored_step(views.connection, launch.session_id, subagents.key_of(launch.result.agent_id))
    return subagent.report if isinstance(subagent, Subagent) else ""


def _is_partly_erased(call: Call, erased: ErasureMarks) -> bool:
    is_incomplete = not call.positions("request") or not call.positions("result", "poll")
    session_id = call.recorded_as or call.session_id
    return erased.on_call(call.origin, session_id, call.tool_use_id, is_incomplete=is_incomplete)


def replay(views: Views, session_id: str, file: str | None = None, *, whole: bool = False) -> list[Json]:
    """Returns the rows that are worth showing. With `file`, only the calls that read, changed or named it."""
    columns = HEALTH_STEPS.c
    query = sa.select(columns.step_index, columns.r, columns.ic).where(columns.session_id == session_id)
    health = {index: {"r": r, "ic": ic} for index, r, ic in views.connection.execute(query)}
    found = list(step_rows(views, session_steps(views.connection, session_id), whole=whole))
    indexes = {step.key: row["step_index"] for step, row in found}
    findings = findings_by_step(views, session_id)
    for step, row in found:
        row |= health.get(row["step_index"], {"r": None, "ic": None}) | {"findings": findings.get(step.key, [])}
        if isinstance(step, Subagent):
            row["parent_step_index"] = indexes.get(step.parent_key)
    _link_forks(views, session_id, [row for step, row in found if is_shown(step)])
    return [row for step, row in found if is_shown(step) and (file is None or touches(step, file))]


def cautions(views: Views, session_id: str) -> list[str]:
    """Returns what a reader must know of the whole replay: that it is another ledger's, disputed or partly erased."""
    session = views.connection.execute(SESSIONS.select().where(SESSIONS.c.session_id == session_id)).one()
    others = ", ".join(other_accounts(views, session_id))
    said = {
        "This session was imported from another ledger's export.": session.imported,
        f"Others recorded under this session's id too. Their accounts are kept apart, as {others}.": others,
        SOME_ERASED: ErasureMarks(views.log).on_session(session.origin, session.recorded_as or session_id),
    }
    return [words for words, applies in said.items() if applies]


def _link_forks(views: Views, session_id: str, rows: list[Json]) -> None:
    for fork_id, fork in sorted(fork_points(views).items()) if rows else ():
        if fork_id == session_id:
            rows[0]["links"].append({"relation": "forked_from", "session_id": fork.parent})
        elif fork.parent == session_id:
            shared = [row for row in rows if row["at"] <= to_iso(fork.at) and not row["agent_id"]] or rows
            shared[-1]["links"].append({"relation": "forked_to", "session_id": fork_id})


def touches(call: Step, file: str) -> bool:
    """True if this is a call that reads, changes or names the file, given as a whole path or its last components."""
    if not isinstance(call, Call):
        return False
    # This searches the whole text, since a file may be named inside quotes, an option's value or a heredoc.
    words = call.subject.translate(_PUNCTUATION).split() if call.traits.runs_command else ()
    named = map(RecordedPath(call.cwd).resolve, words)
    file, changed = file.removeprefix("./").removeprefix(".\\"), (change.path for change in own_changes(call))
    return any(RecordedPath(path).ends_with(file) for path in (*paths_of(call), *named, *changed) if path)


def went_wrong(row: Json) -> bool:
    """True for the row of a call that was refused, or that `Call.counts_as_failed`."""
    shows_failure = row.get("outcome") == "failed" or row.get("failed_in_output")
    return row.get("outcome") == "denied" or bool(shows_failure and not row["cancelled"] and not row["interrupted"])


def step_index_at(views: Views, session_id: str, position: int) -> int:
    """Returns the index of the step that this event belongs to, or else of the first step recorded after it."""
    steps = list(session_steps(views.connection, session_id))
    own = (index for index, step in enumerate(steps) if position in step.sources)
    later = [(step.position, index) for index, step in enumerate(steps) if step.position > position]
    return next(own, min(later, default=(0, len(steps)))[1])
