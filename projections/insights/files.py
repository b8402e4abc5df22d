"""Finds the files that are edited most or are most often involved in failures, counting all clones together."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from heapq import nlargest
from itertools import islice

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ...events.system.paths import RecordedPath
from ...events.system.text import Json
from ..engine.selection import Query, Selection
from ..engine.views import Views
from ..remotes import project_of_remote
from ..sessions import SESSIONS, within
from .edits import EDITS
from .errors import ERRORS, MOST_PLACES


def busy_files(views: Views, selection: Selection, *, by_failures: bool = False, containing: str = "") -> list[Json]:
    """Returns the files by their count of edits or of failures. Files outside their project are left out."""
    repository_of, place = _repositories(views), (SESSIONS.c.project, SESSIONS.c.remote)
    edits: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    failures: dict[tuple[str, str], int] = defaultdict(int)
    places: dict[tuple[str, str, bool], list[tuple[int, int, str]]] = defaultdict(list)
    keys = (*place, EDITS.c.session_id, EDITS.c.file)
    query: Query = sa.select(*keys, sa.func.count(), sa.func.max(EDITS.c.at), sa.func.max(EDITS.c.position))
    query = query.group_by(*keys)
    query = query.where(
        within(EDITS, selection), EDITS.c.session_id == SESSIONS.c.session_id, EDITS.c.file != EDITS.c.path
    )
    query = query.where(EDITS.c.path.icontains(containing, autoescape=True)) if containing else query
    for project, remote, session_id, file, count, at, position in views.connection.execute(query):
        edits[key := (repository_of(project, remote), file)][session_id] = count
        places[*key, False].append((at, position, session_id))
    query = sa.select(*place, ERRORS.c.session_id, ERRORS.c.at, ERRORS.c.position, ERRORS.c.files)
    query = query.where(within(ERRORS, selection), ERRORS.c.session_id == SESSIONS.c.session_id)
    for project, remote, session_id, at, position, files in views.connection.execute(query):
        for file in (name for name in files if not RecordedPath(name).is_absolute):
            failures[key := (repository_of(project, remote), file)] += 1
            places[*key, True].append((at, position, session_id))
    rows: list[Json] = [
        {"path": key[1], "repository": key[0], "sessions": len(edits[key]), "edits": sum(edits[key].values())}
        | {
            "failures": failures[key],
            "places": _latest(places[*key, False]),
            "failure_places": _latest(places[*key, True]),
        }
        for key in sorted(failures if by_failures else edits)
    ]
    order = ("failures", "edits") if by_failures else ("edits", "sessions")
    return sorted(rows, key=lambda row: [-row[name] for name in order])[: selection.limit or None]


def edits_of_file(views: Views, session_id: str, path: str, most: int) -> list[Json]:
    """Returns that session's edit of the file, and then the newest edits in any clone. Empty if it made none."""
    columns = sa.select(EDITS.c.session_id, EDITS.c.position, EDITS.c.at, EDITS.c.name, EDITS.c.file, EDITS.c.path)
    query = columns.add_columns(SESSIONS.c.project, SESSIONS.c.remote)
    query = query.where(EDITS.c.session_id == SESSIONS.c.session_id)
    named = query.where(EDITS.c.session_id == session_id, (EDITS.c.file == path) | (EDITS.c.path == path))
    if (first := views.connection.execute(named.limit(1)).mappings().first()) is None:
        return []
    repository_of = _repositories(views)
    repository = repository_of(first["project"], first["remote"])
    namesakes = query.where(EDITS.c.name == first["name"], EDITS.c.file == first["file"])
    with views.connection.execute(namesakes.order_by(EDITS.c.at.desc(), EDITS.c.position.desc())) as found:
        same = (row for row in found.mappings() if repository_of(row["project"], row["remote"]) == repository)
        return [{**row, "at": to_iso(row["at"])} for row in (first, *islice(same, most))]


def _latest(places: list[tuple[int, int, str]]) -> list[Json]:
    return [{"session_id": name, "position": position} for _, position, name in nlargest(MOST_PLACES, places)]


def _repositories(views: Views) -> Callable[[str | None, str | None], str]:
    """Returns a function that names a clone by its remote, or else by that of a same-named folder, or by its folder."""
    query = sa.select(SESSIONS.c.project, SESSIONS.c.remote).where(SESSIONS.c.remote.is_not(None)).distinct()
    known: dict[str, set[str]] = defaultdict(set)
    for project, remote in views.connection.execute(query):
        if name := project_of_remote(remote):
            known[_folder(project)].add(name)

    @cache
    def repository_of(project: str | None, remote: str | None) -> str:
        namesakes = known.get(_folder(project), set())
        return project_of_remote(remote or "") or (min(namesakes) if len(namesakes) == 1 else _folder(project))

    return repository_of


def _folder(project: str | None) -> str:
    return RecordedPath(project).name
