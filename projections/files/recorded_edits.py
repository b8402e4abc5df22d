"""Finds the recorded edits of a file, in whatever clone they were made, and describes the call behind each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse
from typing import NamedTuple

import sqlalchemy as sa

from ...events.config.settings import CopySettings
from ...events.copies.store import Copies, NotKept
from ...events.store.log import Log
from ...events.system.clock import to_iso
from ...events.system.paths import RecordedPath
from ...events.system.text import Json
from ..engine.selection import Query, Selection, narrow
from ..engine.stored_steps import STEPS
from ..engine.views import Views
from ..insights.edits import EDITS, opening_of
from ..queries.audit import AUDIT, audit_row
from ..queries.whole_text import in_whole
from ..remotes import project_of_remote
from ..sessions import SESSIONS
from ..steps.call import Call
from ..steps.file_changes import of_files, own_changes
from ..steps.hunks import Hunk, hunks_of, squeezed
from ..usage.storage import MESSAGES, UNKNOWN_MODEL
from .lines import in_hunks, lines_of, replacements, with_context
from .matching import DISTINCTIVE, Edit
from .versions import Versions

_LATEST_EDITS = 500
_RELOCATORS = ("mv", "cp", "rsync", "tar", "unzip", "install", "curl", "wget")
"""A file that one of these programs brings was written by someone else."""
UNKNOWN_CALL: Json = dict.fromkeys(
    (
        *("session_id", "position", "prompt", "decided_by", "via", "evidence", "tool", "tool_use_id", "agent_id"),
        *("at", "project", "host", "user", "machine", "login", "actor", "model"),
    )
)
"""The keys that describe a call, as they are for a line whose writer is not known."""


class Scope(NamedTuple):
    """Which edits are looked at for the checkout at `root`. `projects` is None to look in every project."""

    root: str
    projects: Sequence[str] | None
    selection: Selection


def clones_of(views: Views, project: str, remote: str) -> list[str]:
    """Returns the project, and every other that was recorded with the same git remote."""
    name, query = project_of_remote(remote), sa.select(SESSIONS.c.project, SESSIONS.c.remote).distinct()
    known = views.connection.execute(query.where(SESSIONS.c.remote.is_not(None))) if name else ()
    return [project, *(folder for folder, url in known if folder and project_of_remote(url) == name)]


def _in_scope(scope: Scope, *columns: sa.ColumnElement[object]) -> Query:
    query = sa.select(*columns).join_from(EDITS, SESSIONS, SESSIONS.c.session_id == EDITS.c.session_id)
    if scope.projects is not None:
        is_here = EDITS.c.path.startswith(f"{RecordedPath(scope.root)}/", autoescape=True)
        query = query.where(SESSIONS.c.project.in_(scope.projects) | is_here)
    return narrow(query, scope.selection, project=SESSIONS.c.project, session_id=EDITS.c.session_id, at=EDITS.c.at)


def first_edit_at(views: Views) -> int | None:
    first: int | None = views.connection.scalar(sa.select(sa.func.min(EDITS.c.at)))
    return first


def edits_of(views: Views, scope: Scope, files: Iterable[str], lines: Iterable[str]) -> list[Edit]:
    """Returns the edits of these files that added or removed something like one of `lines`, oldest first."""
    everything, found = "".join(map(squeezed, lines)).replace(",", ""), []
    for file in files:
        query = _in_scope(scope, *EDITS.c).where(EDITS.c.name == file.rpartition("/")[2])
        for row in views.connection.execute(query).all():
            may_matter = row.openings is None or any(start in everything for start in row.openings.split())
            if may_matter and _is_the_file(row.path, row.file, file, scope.root):
                found.append(_edit(views, row, file, scope.root))
    return sorted(found, key=lambda edit: (edit.at, edit.step_index, edit.session_id))


def _is_the_file(path: str, recorded_as: str, file: str, root: str) -> bool:
    """True if an edit of the absolute `path`, which its session knew as `recorded_as`, was an edit of `file`.

    The two names differ if the session began in a subfolder of a repository since deleted, or worked outside it.
    """
    if file in (recorded_as, inside := RecordedPath(root).relative(path)):
        return True
    is_outside = recorded_as == path and inside is None
    return path.endswith(f"/{file}") and (file.endswith(f"/{recorded_as}") or (is_outside and "/" in file))


def _edit(views: Views, row: sa.Row[tuple[object, ...]], file: str, root: str) -> Edit:
    call = _step(views, row.session_id, row.step_key, whole=row.openings is None)
    hunks = _hunks_from_copies(views, call, row.path) or hunks_of(call).get(row.path, [])
    text_read = ""
    if any(hunk.overwrites_unseen for hunk in hunks):
        reads = sa.select(AUDIT.c.step_key).filter_by(session_id=row.session_id, tool="Read", path=row.path)
        reads = reads.where(AUDIT.c.step_index < row.step_index).order_by(AUDIT.c.step_index.desc()).limit(3)
        outputs = (
            _step(views, row.session_id, key, whole=True).output for key in views.connection.scalars(reads).all()
        )
        text_read = "".join(map(squeezed, outputs))
    return Edit(
        row.session_id, row.step_index, row.at, file, hunks, RecordedPath(root).relative(row.path) == file, text_read
    )


def _hunks_from_copies(views: Views, call: Call, path: str) -> list[Hunk]:
    """Returns what the call did to the file, with whole lines and their context, if this machine has the copies."""
    is_relocation = any(
        command.program in _RELOCATORS or command.words[:2] == ("git", "mv") for command in call.commands
    )
    if not isinstance(views.log, Log) or is_relocation:
        return []
    changes, hunks = [change for change in own_changes(call) if RecordedPath(change.path).text == path], []
    with suppress(NotKept):
        for change in of_files(change for change in changes if not change.overlaps):
            versions = Versions(Copies(views.log.home, CopySettings()), change.path)
            old, new = (lines_of(versions.read(version)) for version in (change.before, change.after))
            for hunk in in_hunks(replacements(old, new)):
                old_start, old_end, new_start, new_end = with_context(hunk, len(old))
                hunks.append(Hunk(_squeezed(old[old_start:old_end]), _squeezed(new[new_start:new_end])))
    return hunks


def _squeezed(lines: Sequence[bytes]) -> list[str]:
    return [squeezed(line.decode("utf-8", "surrogateescape")) for line in lines]


def _step(views: Views, session_id: str, key: str, *, whole: bool) -> Call:
    step: Call = views.connection.scalars(sa.select(STEPS.c.step).filter_by(session_id=session_id, key=key)).one()
    return next(in_whole(views.log, [step])) if whole else step


def former_names(
    views: Views, scope: Scope, lines: Sequence[str], until: int, exists: Callable[[str], bool]
) -> list[str]:
    """Finds renames that git never saw: files that are gone, most of whose written lines are among `lines`."""
    query = _in_scope(scope, EDITS.c.file).where(EDITS.c.at < until, EDITS.c.file != EDITS.c.path)
    latest = dict.fromkeys(views.connection.scalars(query.order_by(EDITS.c.at.desc()).limit(_LATEST_EDITS)))
    present, names = set(map(squeezed, lines)), []
    for file in filterfalse(exists, latest):
        hunks = [hunk for edit in edits_of(views, scope, [file], lines) if edit.at < until for hunk in edit.hunks]
        written = {line for hunk in hunks for line in hunk.after if len(line) >= DISTINCTIVE}
        if 2 * len(written & present) > len(written):
            names.append(file)
    return names


def edits_elsewhere(views: Views, scope: Scope, files: Sequence[str], lines: Iterable[str]) -> Iterator[Edit]:
    """Yields the latest edits of the repository's other files that may have written several of these lines."""
    openings = {opening_of(line) for line in lines if len(line) >= DISTINCTIVE}
    query = _in_scope(scope, *EDITS.c).where(EDITS.c.file != EDITS.c.path, EDITS.c.file.not_in(files))
    latest = query.order_by(EDITS.c.at.desc()).limit(_LATEST_EDITS)
    for row in views.connection.execute(latest).all() if openings else ():
        if row.openings is None or len(openings.intersection(row.openings.split())) > 1:
            yield _edit(views, row, row.file, scope.root)


def describe(views: Views, edit: Edit) -> Json:
    """Returns the audit trail's account of the call, with the model of the response that is nearest in time."""
    call = audit_row(views, edit.session_id, edit.step_index)
    responses = sa.select(MESSAGES.c.model).filter_by(session_id=edit.session_id, agent_id=call["agent_id"] or "")
    responses = responses.where(MESSAGES.c.model != UNKNOWN_MODEL)
    model = views.connection.scalar(responses.order_by(sa.func.abs(MESSAGES.c.at - edit.at)).limit(1))
    return {name: call.get(name) for name in UNKNOWN_CALL} | {"at": to_iso(edit.at), "model": model}
