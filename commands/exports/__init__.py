"""What the export formats share."""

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


def rows_of(views: Views, view: View, selection: Selection) -> list[Json]:
    match view:
        case "audit":
            return list_audit(views, selection)
        case "sessions":
            return list_sessions(views, selection)
        case "usage":
            return list(usage(views, selection, prices=read_prices(find_home())[0])["rows"])
        case "events":
            return list(map(event_row, select_events(views.log, selection)))
        case "steps" | "replay":
            ids = [row["session_id"] for row in reversed(list_sessions(views, selection))]
            return [{"session_id": one, **step} for one in ids for step in replay(views, one, whole=True)]
