"""The view with one row for each file that a call changed, which blame and the insights on files read."""

from collections.abc import Iterator

import sqlalchemy as sa

from ...events.sources.places import path_within
from ...events.system.text import encode_json
from ..engine.definition import StepView, step_table
from ..engine.numbering import numbered
from ..engine.reducer import Row
from ..steps.call import Call
from ..steps.file_changes import files_written_by
from ..steps.hunks import Hunk, hunks_of
from ..steps.step import Step

EDITS = step_table(
    "edits",
    sa.Column("path", sa.Text, primary_key=True),
    # Its path within the repository, and its last component.
    *(sa.Column(name, sa.Text, nullable=False) for name in ("file", "name", "step_key")),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "at")),
    # How each changed line begins, so that blame can pass over most edits unread. NULL if the step lacks some.
    sa.Column("openings", sa.Text),
    sa.Index("edits_by_name", "name", "at"),
    sa.Index("edits_by_time", "at"),
)
numbered(EDITS)
_OPENING_LENGTH, _LONGEST_PATH = 20, 600


def file_of(step: Step, path: str) -> str:
    return path_within(path, (step.folders.worktree, step.project, step.folders.start), step.branch)


def _rows_of(step: Step) -> Iterator[Row]:
    if not isinstance(step, Call):
        return
    recorded = hunks_of(step)
    for path in dict.fromkeys([*recorded, *files_written_by(step)]):
        if len(path) <= _LONGEST_PATH:  # PostgreSQL cannot index much more
            openings = _openings(step, recorded[path]) if path in recorded else None
            row = {"path": path, "file": file_of(step, path), "name": path.rpartition("/")[2], "step_key": step.key}
            yield EDITS.name, {**row, "position": step.position, "at": step.at, "openings": openings}


def _openings(call: Call, hunks: list[Hunk]) -> str | None:
    if " left out ...]" in (call.result.diff or encode_json(call.input)):
        return None
    lines = {line for hunk in hunks for line in set(hunk.before) ^ set(hunk.after) or hunk.after}
    return " ".join(sorted(set(map(opening_of, lines))))


def opening_of(line: str) -> str:
    return line.replace(",", "")[:_OPENING_LENGTH]


PROJECTION = StepView("edits", 3, (EDITS,), _rows_of)
