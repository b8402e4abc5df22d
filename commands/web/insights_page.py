"""Gathers the data of two pages: Insights, which shows what recurs across sessions, and who wrote a file's lines."""

import os

from ...events.sources.places import read_git
from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ...projections.engine.selection import EVERYTHING
from ...projections.engine.views import Views
from ...projections.files.blame import blame_file
from ...projections.files.recorded_edits import Scope, clones_of
from ...projections.insights.corrections import recurring_corrections
from ...projections.insights.errors import recurring_errors
from ...projections.insights.files import busy_files, edits_of_file
from ...projections.insights.trend import weekly_trend
from ...projections.sessions import list_projects
from ...projections.usage.shares import CAUSES
from ...projections.usage.view import usage
from ..options import current_prices
from .visit import PAGE_SIZE, NotFound, Visit

_MOST_ROWS, _MOST_WEEKS, _MOST_LINES = 10, 26, 3000


def insights_page(visit: Visit) -> Json:
    is_shortened = visit.keep_to_recent_sessions()
    views, selection, prices = visit.views, visit.selection(), current_prices()
    first = selection._replace(limit=_MOST_ROWS)
    return {
        **visit.choices(),
        "is_shortened": is_shortened,
        "weeks": weekly_trend(views, selection._replace(limit=_MOST_WEEKS), prices),
        "usage": usage(views, selection, ("cause",), prices),
        "causes": CAUSES,
        "errors": recurring_errors(views, first),
        "corrections": recurring_corrections(views, first),
        "files": busy_files(views, first),
    }


def file_page(visit: Visit) -> Json:
    """Shows who wrote each line of a file. The session must have edited it, so that no other file can be read."""
    found = edits_of_file(visit.views, visit.session_id(), visit.query.get("path", ""), PAGE_SIZE)
    if not found:
        raise NotFound("That session edited no such file. Choose one on Insights, or at an edit in a replay.")
    try:
        lines, problem = _blamed(visit.views, found[0]["path"]), ""
    except LedgerError as error:
        lines, problem = [], str(error)
    blamed = {"lines": lines, "most": _MOST_LINES, "problem": problem}
    return {"file": found[0], "edits": found[1:], "projects": list_projects(visit.views), **blamed}


def _blamed(views: Views, path: str) -> list[Json]:
    if not os.path.isfile(path) or not (place := read_git(whole := os.path.realpath(path))):
        raise LedgerError(f"{path} is not in a git repository on this machine, so its lines cannot be shown.")
    scope = Scope(place["worktree"], clones_of(views, place["git_root"], place.get("remote", "")), EVERYTHING)
    return blame_file(views, scope, os.path.relpath(whole, scope.root).replace(os.sep, "/"))
