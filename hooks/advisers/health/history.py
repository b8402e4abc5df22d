"""Finds what is remembered (goals, decisions, fixes) of a project's other sessions, even ones not yet folded."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from ....events.sources.places import project_of
from ....events.store.log_reader import LogReader, Match
from ....events.system.text import Json
from ....projections import fast_reads
from ....projections.engine.live import MOST_UNFOLDED, LiveViews, ViewsBehind
from ....projections.memory.legacy import Legacy, legacy_of
from ....projections.memory.recall import Told
from ....projections.memory.reducer import IDENTITY
from ....projections.memory.snapshot import folder_of, has_content
from ....projections.memory.state import Memory

_ALL = 1 << 31
_Part = TypeVar("_Part", Memory, Legacy)


class Place(NamedTuple):
    """Where a session works. A memory is restored only at the place where it was made."""

    project: str
    folder: str
    branch: str | None
    """None outside git, where there is no branch to differ."""

    def holds(self, state: Memory) -> bool:
        return folder_of(state) == self.folder and self.branch in (None, state["branch"])


def place_of(context: Json, cwd: str = "") -> Place:
    project = project_of(context, cwd)
    branch = context.get("branch", "") if context.get("git_root") else None
    return Place(project, context.get("worktree") or project, branch)


def other_sessions(views: LiveViews, project: str, session_id: str, most: int, at: Place | None = None) -> list[Memory]:
    """Returns the memories that have something to hand on, the most recently active first."""
    return _newest(views, project, session_id, at, most, fast_reads.OTHER_IDENTITIES, lambda state: state)


def legacies(views: LiveViews, place: Place, session_id: str) -> list[Legacy]:
    """Returns the legacy of every other session at this place, the most recently active first."""
    return _newest(views, place.project, session_id, place, _ALL, fast_reads.OTHER_LEGACIES, legacy_of)


def _newest(
    views: LiveViews,
    project: str,
    session_id: str,
    at: Place | None,
    most: int,
    sql: str,
    part: Callable[[Memory], _Part],
) -> list[_Part]:
    """Merges the rows that `sql` reads from the views with the same `part` of each memory not yet stored there."""
    if not project:
        return []
    is_level = views.is_level(IDENTITY)
    fresh = _unfolded(views, project, session_id, views.position if is_level else 0)
    values = [project, session_id, at and at.folder, at and at.branch, most + len(fresh)]
    rows = views.query(sql, values) if is_level else []
    found = [(-last_at, name, json.loads(stored)) for name, last_at, stored in rows if name not in fresh]
    found += [
        (-state["last_at"], name, part(state))
        for name, state in fresh.items()
        if state and state["project"] == project and has_content(state) and (at is None or at.holds(state))
    ]
    return [session for _, _, session in sorted(found)[:most]]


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
