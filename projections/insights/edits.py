"""The view with one row for each file that a call changed, which blame and the insights on files read."""

from collections.abc import Iterator

import sqlalchemy as sa

from ...events.sources.places import path_within
from ...events.system.text import encode_json
from ..engine.definition import StepView, step_table
from ..engine.reducer import Row
from ..steps.call import Call
from ..steps.hunks import Hunk, hunks_of
from ..steps.step import Step

EDITS = step_table(
    "edits",
    sa.Column("path", sa.Text, primary_key=True),
    # Its path within the repository, and its last component.
    *(sa.Column(name, sa.Text, nullable=False) for name in ("file", "name", "step_key")),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "at")),
    # How each changed line begins, so that blame can pass over most edits unread. NULL if the step was shortened.
    sa.Column("openings", sa.Text),
    sa.Index("edits_by_name", "name", "at"),
    sa.Index("edits_by_time", "at"),
)
_OPENING_LENGTH, _LONGEST_PATH = 20, 600


def file_of(step: Step, path: str) -> str:
    return path_within(path, (step.folders.worktree, step.project, step.folders.start), step.branch)


def _rows_of(step: Step) -> Iterator[Row]:
    if not isinstance(step, Call):
        return
    for path, hunks in hunks_of(step).items():
        if len(path) <= _LONGEST_PATH:  # PostgreSQL cannot index much more
            row = {"path": path, "file": file_of(step, path), "name": path.rpartition("/")[2], "step_key": step.key}
            yield EDITS.name, {**row, "position": step.position, "at": step.at, "openings": _openings(step, hunks)}


def _openings(call: Call, hunks: list[Hunk]) -> str | None:
    if " left out ...]" in (call.result.diff or encode_json(call.input)):
        return None
    lines = {line for hunk in hunks for line in set(hunk.before) ^ set(hunk.after) or hunk.after}
    return " ".join(sorted({line.replace(",", "")[:_OPENING_LENGTH] for line in lines}))


PROJECTION = StepView("edits", 2, (EDITS,), _rows_of)
