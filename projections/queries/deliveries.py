"""The view of outgoing notifications, such as webhook calls: one row for each message and destination, with status."""

import sqlalchemy as sa

from ...events.own import DeliveryDropped, DeliveryEvent, DeliveryFailed, DeliverySucceeded
from ...events.sources.fields import name, text
from ...events.store.reading import Recorded
from ...events.system.text import Json
from ..engine.definition import Projection, table
from ..engine.rows import Rows
from ..engine.selection import EVERYTHING, Selection, iso_or_none, limited, narrow
from ..engine.views import Views

STATUSES = ("pending", "failed", "sent", "dropped")

DELIVERIES = table(
    "deliveries",
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("sink", sa.Text, primary_key=True),
    sa.Column("origin", sa.Text, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    *(sa.Column(key, sa.Text) for key in ("kind", "session_id", "project", "status", "retry_at", "error", "reason")),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Index("deliveries_by_status", "status", "position"),
    sa.Index("deliveries_in_order", "position"),
)


def _fold(recorded: Recorded, rows: Rows) -> None:
    event, told = recorded.event, recorded.own
    if not isinstance(told, DeliveryEvent):
        return
    key = {"id": name(told.delivery), "sink": name(told.sink), "origin": event.origin}
    row = rows.get(DELIVERIES, *key.values()) or {
        **key,
        "position": event.position,
        "at": event.recorded_at,
        **{field: text(getattr(told, field)) or None for field in ("kind", "session_id", "project")},
        "attempts": 0,
        "error": None,
    }
    changes: Json = {"status": "pending", "retry_at": None, "reason": None}
    match told:
        case DeliverySucceeded():
            changes |= {"status": "sent", "error": None}
        case DeliveryDropped():
            changes |= {"status": "dropped", "reason": text(told.reason) or None}
        case DeliveryFailed():
            changes |= {"retry_at": name(told.retry_at)} if told.retry_at else {"status": "failed"}
            changes["error"] = text(told.error) or row["error"]
    attempts = max(row["attempts"], min(getattr(told, "attempt", 0), 1 << 30))
    rows.put(DELIVERIES, {**row, **changes, "attempts": attempts})


PROJECTION = Projection(
    "deliveries", 1, (DELIVERIES,), _fold, types=[kind.type for kind in DeliveryEvent.__subclasses__()]
)


def list_deliveries(
    views: Views, selection: Selection = EVERYTHING, statuses: tuple[str, ...] = ("pending", "failed")
) -> list[Json]:
    """Returns this ledger's own deliveries, newest first."""
    columns = DELIVERIES.c
    query = sa.select(*(column for column in columns if column.name != "origin")).where(
        columns.origin == views.log.origin
    )
    if set(statuses) != set(STATUSES):
        query = query.where(columns.status.in_(statuses))
    query = narrow(query, selection, project=columns.project, session_id=columns.session_id, at=columns.at)
    found = views.connection.execute(limited(query.order_by(columns.position.desc()), selection)).mappings()
    return [{**row, "at": iso_or_none(row["at"])} for row in found]
