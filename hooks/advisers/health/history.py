"""Finds what is remembered (goals, decisions, fixes) of a project's other sessions, even ones not yet folded."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeVar

from ....events.exclusion.projects import is_excluded
from ....events.sources.reader import HOOK
from ....events.store.log_reader import LogReader, Match
from ....events.system.paths import RecordedPath
from ....events.system.text import Json
from ....projections import fast_reads
from ....projections.checkouts import (
    Checkout,
    checkout_in,
    is_other_folder_of,
    is_same_repository,
    is_still_there,
    with_known_mark,
)
from ....projections.engine.live import MOST_UNFOLDED, LiveViews, ViewsBehind
from ....projections.engine.stored_form import inflated
from ....projections.memory.legacy import Legacy, legacy_of
from ....projections.memory.recall import Told
from ....projections.memory.reducer import IDENTITY
from ....projections.memory.snapshot import checkout_of, folder_of, has_content
from ....projections.memory.state import Memory

_ALL = 1 << 31
_Part = TypeVar("_Part", Memory, Legacy)


class Place(NamedTuple):
    """Where a session works. A memory is restored only at the place where it was made, wherever that has moved."""

    checkout: Checkout
    folder: str
    branch: str | None
    """None outside git, where there is no branch to differ."""

    def folder_when_at(self, project: str) -> str:
        """Returns the path that this worktree had while the project's folder was `project`."""
        now = self.checkout.project
        return project + self.folder[len(now) :] if RecordedPath(now).holds(self.folder) else self.folder

    def is_folder_of(self, state: Memory) -> bool:
        return folder_of(state) == self.folder_when_at(state["project"])

    def holds(self, state: Memory) -> bool:
        return self.is_folder_of(state) and self.branch in (None, state["branch"])


def place_of(context: Json, cwd: str = "") -> Place:
    checkout = checkout_in(context, cwd)
    branch = context.get("branch", "") if context.get("git_root") else None
    return Place(checkout, context.get("worktree") or checkout.project, branch)


def other_sessions(
    views: LiveViews, here: Checkout, session_id: str, most: int, at: Place | None = None
) -> list[Memory]:
    """Returns the memories that have something to hand on, the most recently active first."""
    return _newest(views, here, session_id, at, most, fast_reads.OTHER_IDENTITIES, lambda state: state)


def legacies(views: LiveViews, place: Place, session_id: str) -> list[Legacy]:
    """Returns the legacy of every other session at this place, the most recently active first."""
    return _newest(views, place.checkout, session_id, place, _ALL, fast_reads.OTHER_LEGACIES, legacy_of)


def _newest(
    views: LiveViews,
    here: Checkout,
    session_id: str,
    at: Place | None,
    most: int,
    sql: str,
    part: Callable[[Memory], _Part],
) -> list[_Part]:
    """Merges the rows that `sql` reads from the views with the same `part` of each memory not yet stored there."""
    if not here.project:
        return []
    is_level = views.is_level(IDENTITY)
    after = views.position if is_level else 0
    remembered = _remembered(views, here) if is_level else []
    handed_on = cache(lambda earlier: _hands_on_to(views, here, with_known_mark(earlier, remembered)))
    stored_at = list(filter(handed_on, remembered))
    projects = [here.project] + [earlier.project for earlier in stored_at] + _just_left(views.log, after)
    fresh: dict[str, Memory | None] = {}
    for project in dict.fromkeys(projects):
        fresh |= _unfolded(views, project, session_id, after)
    found = [
        (-state["last_at"], name, part(state))
        for name, state in fresh.items()
        if state and has_content(state) and handed_on(checkout_of(state)) and (at is None or at.holds(state))
    ]
    for project, repository, mark in stored_at:
        folder, branch = (at.folder_when_at(project), at.branch) if at else (None, None)
        rows = views.query(sql, [session_id, project, repository, mark, folder, branch, most + len(fresh)])
        found += [(-last_at, name, json.loads(inflated(stored))) for name, last_at, stored in rows if name not in fresh]
    return [session for _, _, session in sorted(found)[:most]]


def _remembered(views: LiveViews, here: Checkout) -> list[Checkout]:
    """Returns the checkouts in the stored memories that have this one's folder, remote or mark."""
    return [Checkout._make(row) for row in views.query(fast_reads.REMEMBERED_CHECKOUTS, here)]


def _just_left(log: LogReader, after: int) -> list[str]:
    """Returns the projects whose folders are gone, among those of the latest hooks that the views do not have yet."""
    latest = Match(after=max(after, log.last_position() - MOST_UNFOLDED), format=HOOK)
    return [project for project in log.projects(latest) if not os.path.isdir(project)]


def _hands_on_to(views: LiveViews, here: Checkout, earlier: Checkout) -> bool:
    """True if it is this repository, here or in a folder that it has left. A clone that still exists keeps its own."""
    if earlier.project == here.project:
        return is_same_repository(earlier, here)
    has_left = is_other_folder_of(here, earlier) and not is_still_there(earlier)
    return has_left and not is_excluded(views.log.home, earlier.project)


def _unfolded(views: LiveViews, project: str, session_id: str, after: int) -> dict[str, Memory | None]:
    """Folds the sessions that have events after this position. One that is too long to fold now gives None."""
    moved = views.log.sessions(Match(after=after, project=project))
    moved.pop(session_id, None)
    found: dict[str, Memory | None] = {}
    budget = MOST_UNFOLDED
    for name, (events, _) in moved.items():
        found[name], budget = None, budget - events
        if budget >= 0:
            with suppress(ViewsBehind):
                found[name] = views.session(name).state(IDENTITY)
    return found


def refs_of(log: LogReader, told: Told) -> list[str]:
    """Returns the refs of the events that the text quotes."""
    return log.refs_at(sorted({*told.positions, *(position for item in told.items for position in item["sources"])}))
