"""The view of how much of a plan's limits was used, as the hosts themselves last reported it."""

import sqlalchemy as sa

from ...events import facts
from ...events.own import LimitsSeen
from ...events.store.reading import Recorded
from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..engine.definition import Projection, session_table
from ..engine.rows import Rows
from ..engine.selection import iso_or_none
from ..engine.views import Views
from ..sessions import owners

# The latest report of each session is kept, so that erasing one session leaves the others' to go by.
LIMITS = session_table(
    "usage_limits",
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("origin", "host", "name")),
    sa.Column("window_minutes", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("used_percent", sa.Float, nullable=False),
    sa.Column("plan", sa.Text),
    sa.Column("resets_at", sa.BigInteger),
    sa.Column("at", sa.BigInteger, nullable=False),
)


def _fold(recorded: Recorded, rows: Rows) -> None:
    event, _, reading = recorded
    for fact in reading.facts:
        if (
            isinstance(fact, facts.Noted)
            and fact.type == LimitsSeen.type
            and isinstance(seen := fact.event, LimitsSeen)
        ):
            fact = facts.LimitReported(seen.window_minutes, seen.used_percent, seen.resets_at)
        if isinstance(fact, facts.LimitReported):
            key = (reading.session_id, event.origin, reading.host, fact.name, fact.window_minutes)
            at = reading.at or event.recorded_at
            if (rows.get(LIMITS, *key) or {"at": 0})["at"] <= at:
                place = {"session_id": reading.session_id, "origin": event.origin, "host": reading.host, "at": at}
                rows.put(LIMITS, place | fact._asdict())


PROJECTION = Projection("usage_limits", 1, (LIMITS,), _fold)


def latest_limits(views: Views, now: int, host: str | None = None) -> list[Json]:
    """Returns the windows of each person's latest report from each host. One that has reset since is not known."""
    query = LIMITS.select().order_by(LIMITS.c.at, LIMITS.c.session_id)
    rows = views.connection.execute(query.where(LIMITS.c.host == host) if host else query).all()
    latest = {(row.origin, row.host, row.name, row.window_minutes): row for row in rows}
    whose = owners(views)
    return [
        {
            **{name: getattr(row, name) or None for name in ("host", "plan", "name", "window_minutes")},
            "used_percent": row.used_percent,
            "resets_at": iso_or_none(row.resets_at),
            "has_reset": row.resets_at is not None and row.resets_at <= now,
            "reported_at": to_iso(row.at),
            **whose[row.origin],
        }
        for _, row in sorted(latest.items())
    ]
