"""Gathers the data of two pages: the files that agents edited, and who wrote the lines of one of them."""

import os

from ...events.sources.places import read_git
from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ...projections.engine.selection import EVERYTHING
from ...projections.engine.views import Views
from ...projections.files import git
from ...projections.files.blame import blame_file
from ...projections.files.recorded_edits import Scope, clones_of
from ...projections.insights.files import busy_files, edits_of_file
from ...projections.queries.requests import request_behind
from ...projections.sessions import list_projects
from .visit import PAGE_SIZE, NotFound, Visit, paged

_MOST_LINES = 3000


def files_page(visit: Visit) -> Json:
    wanted = visit.query.get("q", "").strip().removeprefix("./")
    is_shortened = not wanted and visit.keep_to_recent_sessions()
    page, files = visit.page(), busy_files(visit.views, visit.selection(), containing=wanted)
    return {**paged(files[page.offset :], page), **visit.choices(), "is_shortened": is_shortened}


def file_page(visit: Visit) -> Json:
    """Shows who wrote each line of a file. The session must have edited it, so that no other file can be read."""
    views = visit.views
    if not (found := edits_of_file(views, visit.session_id(), visit.query.get("path", ""), PAGE_SIZE)):
        raise NotFound("That session edited no such file. Look one up under Insights, or at an edit in a replay.")
    try:
        lines, remark = _blamed(views, found[0]["path"])
    except LedgerError as error:
        lines, remark = [], str(error)
    places = {(row["session_id"], row["position"]) for row in (*found, *lines[:_MOST_LINES]) if row["session_id"]}
    requests = {place: request_behind(views, *place) for place in places}
    blamed = {"lines": lines, "most": _MOST_LINES, "remark": remark, "requests": requests}
    return {"file": found[0], "edits": found[1:], "projects": list_projects(views), **blamed}


def _blamed(views: Views, path: str) -> tuple[list[Json], str]:
    """Returns the file's lines, and what became of it if it is no longer there under that name."""
    if not (place := read_git(path) and read_git(whole := os.path.realpath(path))):
        raise LedgerError(f"{path} is not in a git repository on this machine, so its lines cannot be shown.")
    scope = Scope(place["worktree"], clones_of(views, place["git_root"], place.get("remote", "")), EVERYTHING)
    name = os.path.relpath(whole, scope.root).replace(os.sep, "/")
    if os.path.isfile(whole):
        return blame_file(views, scope, name), ""
    if not (last := git.last_version(scope.root, name)):
        raise LedgerError("This file is no longer there, and no commit of this branch has it. Its edits are below.")
    last_name, commit = last
    fate = [f"renamed to {last_name}"] * (last_name != name) + ["removed"] * bool(commit)
    remark = f"This file was {', and then '.join(fate)}." + f" These are its lines in commit {commit[:8]}." * bool(
        commit
    )
    return blame_file(views, scope, last_name, commit), remark
