"""Defines `limits`, which shows how much of a plan's limits is used, as far as the hosts have said."""

from ...events.system.clock import now
from ...events.system.text import Json
from ...projections.usage.limits import latest_limits
from ..options import current_views, known_host
from ..output import Column, counted, local_time, owner_column, print_rows
from ..parameters import AsJson, Db, HostName

_EMPTY = "No limits are recorded. They come from `import`, or from the status line: `init --statusline`."


def limits(host: HostName = None, db: Db = None, as_json: AsJson = False) -> None:
    """Show how much of each window of your plan is used, and when it resets."""
    with current_views(db, may_lag=True) as views:
        rows = latest_limits(views, now(), known_host(host))
    columns = (
        *owner_column(rows, db),
        Column("Host", lambda row: " ".join(dict.fromkeys(filter(None, (row["host"], row["name"], row["plan"]))))),
        Column("Window", _window),
        Column("Used", lambda row: f"{'was ' * row['has_reset']}{row['used_percent']:.0f}%", number=True),
        Column("Resets", lambda row: "has reset" if row["has_reset"] else local_time(row["resets_at"])),
        Column("Reported", lambda row: local_time(row["reported_at"])),
    )
    print_rows(rows, columns, as_json=as_json, empty=_EMPTY)


def _window(row: Json) -> str:
    minutes = row["window_minutes"] or 0
    size, unit = next((size, unit) for size, unit in ((1440, "day"), (60, "hour"), (1, "minute")) if not minutes % size)
    return counted(minutes // size, unit) if minutes else "not stated"
