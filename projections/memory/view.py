"""Stores and queries each session's memory, or "identity": its goal, decisions, open tasks and changed files."""

from collections.abc import Iterator

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..engine.definition import PackedJson, StepProjection, session_table
from ..engine.reducer import Row
from ..engine.selection import EVERYTHING, Selection, limited, narrow
from ..engine.views import Views
from ..health.view import status
from ..sessions import of_same_speaker
from .legacy import legacy_of
from .reducer import IDENTITY
from .snapshot import SESSIONS_LINKED, cross_session_ic, find_links, folder_of, has_content, public, snapshot_of
from .state import Item, Memory

IDENTITIES = session_table(
    "identities",
    *(sa.Column(name, sa.Text, nullable=False) for name in ("project", "repository", "checkout", "folder", "branch")),
    *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("started_at", "last_at")),
    sa.Column("has_content", sa.Boolean, nullable=False),
    sa.Column("legacy", PackedJson, nullable=False),
    sa.Column("state", PackedJson, nullable=False),
    sa.Index("identities_by_project", "project", "last_at"),
    sa.Index("identities_by_checkout", "project", "repository", "checkout"),
    sa.Index("identities_by_place", "project", "folder", "branch", "last_at"),
)


def _summarize(state: Memory) -> Iterator[Row]:
    row = {name: state.get(name) for name in ("project", "repository", "checkout", "branch", "started_at", "last_at")}
    row |= {"folder": folder_of(state), "has_content": has_content(state), "legacy": legacy_of(state)}
    yield IDENTITIES.name, {**row, "state": state}


PROJECTION = StepProjection(IDENTITY, (IDENTITIES,), _summarize)
_COLUMNS = IDENTITIES.c
_NEWEST_FIRST = sa.select(_COLUMNS.state).order_by(_COLUMNS.last_at.desc(), _COLUMNS.session_id)


def identity_state(views: Views, session_id: str) -> Memory:
    return views.connection.scalar(_NEWEST_FIRST.where(_COLUMNS.session_id == session_id)) or IDENTITY.start()


def snapshot(views: Views, session_id: str) -> Json:
    return _linked(views, identity_state(views, session_id))


def list_snapshots(views: Views, selection: Selection = EVERYTHING) -> list[Json]:
    """Returns the selected sessions' snapshots, the most recently active first."""
    place = {"project": _COLUMNS.project, "session_id": _COLUMNS.session_id}
    query = narrow(_NEWEST_FIRST, selection, **place, at=_COLUMNS.started_at, last_at=_COLUMNS.last_at)
    return [_linked(views, state) for state in views.connection.scalars(limited(query, selection)).all()]


def find_item(views: Views, item_id: str, session_id: str | None = None) -> tuple[Memory, Item] | None:
    query = _NEWEST_FIRST if session_id is None else _NEWEST_FIRST.where(_COLUMNS.session_id == session_id)
    with views.connection.scalars(query) as states:
        return next(((state, item) for state in states for item in state["items"] if item["id"] == item_id), None)


def _linked(views: Views, state: Memory) -> Json:
    """Returns the snapshot with `previous`, the last session in the same folder and branch, and a dream's `links`."""
    others = _NEWEST_FIRST.where(_COLUMNS.project == state["project"], _COLUMNS.session_id != state["session_id"])
    others = others.where(_COLUMNS.has_content, _COLUMNS.project != "")
    others = others.where(_COLUMNS.session_id.in_(of_same_speaker(views, state["session_id"])))
    same_place = (_COLUMNS.folder == folder_of(state), _COLUMNS.branch == state["branch"])
    before = views.connection.scalar(others.where(*same_place, _COLUMNS.started_at < state["started_at"]).limit(1))
    previous = before and {
        "session_id": before["session_id"],
        "last_at": to_iso(before["last_at"]),
        "cross_session_ic": cross_session_ic(state, before, status(views, state["session_id"])["r"]),
    }
    links = []
    if until := state["linked_at"]:
        earlier = views.connection.scalars(others.where(_COLUMNS.started_at <= until).limit(SESSIONS_LINKED)).all()
        links = [
            {**public(link), "session_id": link["session_id"], "recurs_as": link["recurs_as"]}
            for link in find_links(state, earlier, until)
        ]
    return {**snapshot_of(state), "previous": previous, "links": links}


def describe_session(views: Views, session_id: str) -> Json:
    return {"identity": snapshot(views, session_id)}
