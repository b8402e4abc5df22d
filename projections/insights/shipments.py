"""The view of the commits and pull requests that each session made, so that search can find them by hash or number."""

import re
from collections.abc import Iterator

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..engine.definition import StepView, step_table
from ..engine.reducer import Row
from ..engine.selection import Selection, narrow
from ..engine.views import Views
from ..sessions import IS_NO_COPY, SESSIONS
from ..steps.call import Call
from ..steps.shipping import Shipped, shipped_by
from ..steps.step import Step

SHIPMENTS = step_table(
    "shipments",
    sa.Column("name", sa.Text, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "title")),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "at")),
    sa.Index("shipments_by_name", "name"),
)
_SHORTEST_HASH = 7


def _rows_of(step: Step) -> Iterator[Row]:
    shipments = shipped_by(step) if isinstance(step, Call) else []
    for shipped in {shipped.name: shipped for shipped in shipments if shipped.name}.values():
        yield SHIPMENTS.name, {**shipped._asdict(), "position": step.position, "at": step.at}


PROJECTION = StepView("shipments", 2, (SHIPMENTS,), _rows_of)


def shipments_named(views: Views, text: str, selection: Selection) -> Iterator[Json]:
    """Yields a search hit for each commit or pull request that the text names, by a hash or its prefix, or a number."""
    columns, text = SHIPMENTS.c, text.lower()
    number = re.fullmatch(r"(?:pr ?#?|#|https://\S+/pull/)?([0-9]{1,9})/?", text)
    tests = [(columns.kind == "pull_request") & (columns.name == number[1])] if number else []
    if re.fullmatch(rf"[0-9a-f]{{{_SHORTEST_HASH},64}}", text):
        shorter = [text[:length] for length in range(_SHORTEST_HASH, len(text))]
        tests.append((columns.kind == "commit") & (columns.name.in_(shorter) | columns.name.between(text, f"{text}g")))
    query = sa.select(SHIPMENTS, SESSIONS.c.project).where(SESSIONS.c.session_id == columns.session_id)
    query = query if selection.session_id else query.where(IS_NO_COPY)
    query = narrow(query, selection, project=SESSIONS.c.project, session_id=columns.session_id, at=columns.at)
    for row in views.connection.execute(query.where(sa.or_(*tests)).order_by(columns.at.desc())).all() if tests else ():
        hit = {
            "position": row.position,
            "session_id": row.session_id,
            "snippet": str(Shipped(row.kind, row.name, row.title)),
        }
        yield hit | {"at": to_iso(row.at), "kind": row.kind, "project": row.project, "step_index": row.step_index}
