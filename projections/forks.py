"""Finds the parent of each forked session, that is, of a session that began as a copy of another's conversation."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from ..events.store.reading import Recorded
from ..events.store.speakers import Speakers
from .engine.definition import Projection, session_table
from .engine.rows import Rows
from .engine.views import Views

OPENINGS = session_table(
    "session_openings", sa.Column("follows", sa.Text, index=True), sa.Column("origin", sa.Text, nullable=False)
)


class Fork(NamedTuple):
    parent: str
    position: int
    """The position of the last of the parent's events that the fork shares."""


def _fold(recorded: Recorded, rows: Rows) -> None:
    reading = recorded.reading
    if reading.follows is not None and not reading.agent_id and not rows.get(OPENINGS, reading.session_id):
        opening = {"follows": reading.follows or None, "origin": recorded.event.origin}
        rows.put(OPENINGS, {"session_id": reading.session_id, **opening})


PROJECTION = Projection("forks", 2, (OPENINGS,), _fold)


def fork_points(views: Views, session_ids: Collection[str] | None = None) -> dict[str, Fork]:
    """Returns the forks among these sessions, or among all. A fork counts only if the same ledger has its parent."""
    wanted = None if session_ids is None else set(session_ids)
    found = views.connection.execute(OPENINGS.select().where(OPENINGS.c.follows > ""))
    openings = [opening for opening in found if wanted is None or opening.session_id in wanted]
    if not openings:
        return {}
    speakers = Speakers(views.log)
    places = speakers.places_of([opening.follows for opening in openings])
    points = {opening.session_id: places.get((speakers.of(opening.origin), opening.follows)) for opening in openings}
    return {fork_id: Fork(*point) for fork_id, point in points.items() if point and point[0] != fork_id}
