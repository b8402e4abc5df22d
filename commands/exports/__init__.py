"""The `export` command, with a module for each format. This file has what the formats share."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...events.system.home import find_home
from ...events.system.text import Json
from ...projections.engine.selection import Selection
from ...projections.engine.views import Views
from ...projections.queries.audit import list_audit
from ...projections.queries.events import event_row, select_events
from ...projections.queries.replay import replay
from ...projections.sessions import list_sessions
from ...projections.usage.prices import read_prices
from ...projections.usage.view import usage

View = Literal["audit", "sessions", "steps", "replay", "usage", "events"]


class Request(NamedTuple):
    selection: Selection
    view: View | None
    output: str | None


def rows_of(views: Views, view: View, selection: Selection) -> Iterator[Json]:
    """Yields the rows of the view that `--view` names."""
    match view:
        case "audit":
            yield from list_audit(views, selection)
        case "sessions":
            yield from list_sessions(views, selection)
        case "usage":
            yield from usage(views, selection, prices=read_prices(find_home())[0])["rows"]
        case "events":
            yield from map(event_row, select_events(views.log, selection))
        case "steps" | "replay":
            for session_id in [row["session_id"] for row in reversed(list_sessions(views, selection))]:
                yield from ({"session_id": session_id, **step} for step in replay(views, session_id, whole=True))
