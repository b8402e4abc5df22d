"""The view of whether each tool call went wrong, from which a project's stress level ("cortisol") is measured."""

import sqlalchemy as sa

from ..engine.definition import StepProjection, step_table
from ..engine.numbering import numbered
from ..engine.selection import Selection
from ..engine.views import Views
from ..sessions import ids_of
from .cortisol import RECENT_STEPS, REDUCER, TABLE, WINDOW, Outcome

OUTCOMES = step_table(
    TABLE,
    sa.Column("project", sa.Text, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("setback", sa.Integer, nullable=False),
    sa.Index("vitals_outcomes_by_project", "project", "at", "setback"),
    narrow=True,
)
numbered(OUTCOMES)
PROJECTION = StepProjection(REDUCER, (OUTCOMES,))


def outcomes_between(
    views: Views, project: str, after: int, until: int, last: int | None = None, host: str | None = None
) -> list[Outcome]:
    """Returns them oldest first. With `last`, it returns only that many of the newest."""
    columns = OUTCOMES.c
    query = sa.select(columns.at, columns.setback)
    query = query.where(columns.project == project, columns.at > after, columns.at <= until)
    if host:
        query = query.where(columns.session_id.in_(ids_of(Selection(host=host))))
    query = query.order_by(columns.at.desc(), columns.setback.desc()).limit(last)
    return [(at, setback) for at, setback in reversed(views.connection.execute(query).all())]


def recent_outcomes(views: Views, project: str, at: int, host: str | None = None) -> list[Outcome]:
    return outcomes_between(views, project, at - WINDOW, at, RECENT_STEPS, host)
