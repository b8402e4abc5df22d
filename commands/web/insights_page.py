"""Gathers the data of the Insights pages: what recurs across sessions, what it cost, and a recap of a period."""

from collections.abc import Iterable

from ...events.system.errors import UsageError
from ...events.system.text import Json
from ...projections.engine.selection import Selection
from ...projections.engine.views import Views
from ...projections.insights.corrections import recurring_corrections
from ...projections.insights.errors import recurring_errors
from ...projections.insights.files import busy_files
from ...projections.insights.recap import recap
from ...projections.insights.trend import weekly_trend
from ...projections.sessions import list_sessions
from ...projections.usage.shares import CAUSES
from ...projections.usage.view import FURTHER_GROUPS, usage
from ..options import current_prices
from ..times import parse_time
from ..usage import METHODS
from .rendering import days_after
from .visit import Visit
from .wording import SPLITS

_MOST_ROWS, _MOST_WEEKS, _MOST_COSTS = 10, 26, 25


def insights_page(visit: Visit) -> Json:
    is_shortened = visit.keep_to_recent_sessions()
    views, selection, prices = visit.views, visit.selection(), current_prices()
    first = selection._replace(limit=_MOST_ROWS)
    weeks, errors = weekly_trend(views, selection._replace(limit=_MOST_WEEKS), prices), recurring_errors(views, first)
    return {
        **visit.choices(),
        "is_shortened": is_shortened,
        "weeks": [week | {"period": _period_of(week["week"], selection)} for week in weeks],
        "usage": usage(views, selection, ("cause",), prices),
        "causes": CAUSES,
        "errors": errors,
        "titles": _sessions_of(views, (place for error in errors for place in error["places"])),
        "corrections": recurring_corrections(views, first),
        "files": busy_files(views, first),
    }


def _period_of(monday: str, chosen: Selection) -> dict[str, str]:
    """Returns the ends of a week as filters. One that lies outside the chosen period is left out, so that it stays."""
    sunday = days_after(monday, 6)
    since = {"since": monday} if parse_time(monday) >= (chosen.since or 0) else {}
    return since | ({"until": sunday} if chosen.until is None or parse_time(sunday, end=True) <= chosen.until else {})


def _sessions_of(views: Views, rows: Iterable[Json]) -> dict[str, Json]:
    named = Selection(session_ids=[row["session_id"] for row in rows])
    return {session["session_id"]: session for session in list_sessions(views, named)}


def cost_page(visit: Visit) -> Json:
    splits = {name: f"By {words}" for name, words in SPLITS.items() if name in FURTHER_GROUPS}
    if (split := visit.query.get("by")) and split not in splits:
        raise UsageError(f"`by` takes {', '.join(splits)}; not {split!r}.")
    is_shortened = visit.keep_to_recent_sessions()
    names, selection, prices = (
        [split] if split else ["session_id", "project", "model"],
        visit.selection(),
        current_prices(),
    )
    tables = {name: usage(visit.views, selection, (name,), prices) for name in names}
    titles = {} if split else _sessions_of(visit.views, tables["session_id"]["rows"][:_MOST_COSTS])
    words = {"splits": splits, "causes": CAUSES, "methods": METHODS, "titles": titles}
    return {**visit.choices(), **words, "tables": tables, "most": _MOST_COSTS, "is_shortened": is_shortened}


def recap_page(visit: Visit) -> Json:
    has_period = bool({"since", "until", "session"} & visit.query.keys())
    selection = visit.selection() if has_period else visit.selection()._replace(since=parse_time("yesterday"))
    return {**visit.choices(), "has_period": has_period, "rows": recap(visit.views, selection, current_prices())}
