"""Answers a search: first the sessions, commits and pull requests that it names, and then the steps that match."""

from collections.abc import Iterator
from functools import cache
from itertools import chain

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..engine.selection import EVERYTHING, Selection, page_of
from ..engine.views import Views
from ..insights.shipments import shipments_named
from ..session_names import name_of
from ..sessions import SESSIONS, TITLE, narrow_sessions
from .best_first import best_steps
from .index import PLACES
from .steps import matching_steps

_SHORTEST_ID = 6


def search(
    views: Views, text: str, selection: Selection = EVERYTHING, *, newest_first: bool = False, only_typed: bool = False
) -> list[Json]:
    """Returns the rows of `search`, each with its session's title. A session's rows stand together unless by time."""
    shipped = [] if only_typed else list(shipments_named(views, text.strip(), selection))
    told = {(hit["session_id"], hit["step_index"]) for hit in shipped}
    found = (matching_steps if newest_first else best_steps)(views, text, selection, only_typed=only_typed)
    hits = (hit for _, hit in found if (hit["session_id"], hit["step_index"]) not in told)
    rows = page_of(chain(_sessions_named(views, text.strip(), selection), shipped, hits), selection)

    @cache
    def title_of(session_id: str) -> str | None:
        title: str | None = views.connection.scalar(sa.select(TITLE).where(SESSIONS.c.session_id == session_id))
        return title

    return [{"has_every_word": True} | row | {"title": title_of(row["session_id"])} for row in rows]


def _sessions_named(views: Views, name: str, selection: Selection) -> Iterator[Json]:
    columns = SESSIONS.c
    if not name.isprintable():
        return
    starts = columns.session_id.istartswith(name, autoescape=True) if len(name) >= _SHORTEST_ID else sa.false()
    first = sa.select(sa.func.min(PLACES.c.event)).where(PLACES.c.session_id == columns.session_id).scalar_subquery()
    is_called_so = name_of(columns.session_id, "user").icontains(name, autoescape=True) if name else sa.false()
    query = sa.select(columns.session_id, columns.started_at, columns.project, TITLE, first.label("position"))
    query = query.where(starts | (columns.session_id == name) | is_called_so)
    query = narrow_sessions(query, selection, everything=True)
    for row in views.connection.execute(query.order_by(columns.last_at.desc(), columns.session_id)).all():
        hit = {
            "position": row.position or 0,
            "session_id": row.session_id,
            "snippet": f"{row.session_id} {row.title or ''}".strip(),
        }
        yield hit | {"at": to_iso(row.started_at), "kind": "session", "project": row.project, "step_index": 0}
