"""Reruns the views over a session's steps (its prompts, tool calls and so on) when a step is added or changed.

Each reducer resumes from its last saved state before the change. Those states also answer queries about a past step.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import orjson
import sqlalchemy as sa

from ..steps.step import BEFORE_ALL, Order, Step
from .bookkeeping import SET_ASIDE, SNAPSHOTS, describe_error, is_environmental
from .definition import OverSteps, SessionView, StepProjection, StepView
from .reducer import SNAPSHOT_EVERY, SNAPSHOT_EVERY_WHEN_IMPORTED, UNSETTLED_STEPS, Reducer, Row, S, advance
from .rows import insert_rows
from .stored_steps import NONE_FRESH, STEPS, FreshSteps, follows, session_steps

_WHOLE_SESSION = 0
"""The position under which a session is set aside, when the database refuses the rows that a view made of it."""
_STEPS_BETWEEN_WRITES = 2000


def refold_changed(connection: sa.Connection, projections: Sequence[OverSteps], since: int, fresh: FreshSteps) -> None:
    """Updates views that were all last run at the log position `since`, for every step that has changed after it."""
    earliest: dict[str, Order] = {}
    changed = sa.select(STEPS.c.session_id, STEPS.c.sort_at, STEPS.c.serial).where(STEPS.c.updated > since)
    for session_id, sort_at, serial in connection.execute(changed):
        earliest[session_id] = min(earliest.get(session_id, (sort_at, serial)), (sort_at, serial))
    # A session that was set aside has no rows to go on from.
    set_aside = connection.scalars(sa.select(SET_ASIDE.c.session_id).where(SET_ASIDE.c.position == _WHOLE_SESSION))
    earliest |= dict.fromkeys(earliest.keys() & set(set_aside), BEFORE_ALL)
    refold_sessions(connection, projections, earliest, fresh)


def refold_sessions(
    connection: sa.Connection,
    projections: Sequence[OverSteps],
    earliest: Mapping[str, Order],
    fresh: FreshSteps = NONE_FRESH,
) -> None:
    """Refolds each session in `earliest` from its first changed step. A view that fails does not stop the others."""

    def attempt(some: Sequence[OverSteps], session_id: str) -> Exception | None:
        try:
            with connection.begin_nested():
                _refold(connection, some, session_id, earliest[session_id], fresh)
        except Exception as error:
            if is_environmental(error):
                raise
            return error
        return None

    for session_id in sorted(earliest):
        for projection in projections if attempt(projections, session_id) else ():
            if error := attempt([projection], session_id):
                _discard(connection, [projection], session_id, 0)
                row = {"projection": projection.name, "position": _WHOLE_SESSION, "error": describe_error(error)}
                insert_rows(connection, SET_ASIDE, [{**row, "session_id": session_id, "step_index": 0}])


def _refold(
    connection: sa.Connection, projections: Sequence[OverSteps], session_id: str, change: Order, fresh: FreshSteps
) -> None:
    """Reducers go on from their last snapshot before the change. Views without state start at the change itself."""
    with_state = [projection for projection in projections if isinstance(projection, StepProjection)]
    stateless = [projection for projection in projections if isinstance(projection, StepView)]
    reducers = [projection.reducer for projection in with_state]
    before_change = sa.tuple_(SNAPSHOTS.c.sort_at, SNAPSHOTS.c.serial) < change
    index, order, states = _resume_point(connection, reducers, session_id, before_change)
    counts = sa.select(sa.func.count(), sa.func.count().filter(sa.tuple_(STEPS.c.sort_at, STEPS.c.serial) < change))
    remaining, unchanged = connection.execute(counts.where(STEPS.c.session_id == session_id, follows(*order))).one()
    first_changed, first_unsettled = index + unchanged, index + remaining - UNSETTLED_STEPS
    _discard(connection, with_state, session_id, index)
    _discard(connection, stateless, session_id, first_changed)
    tables = {table.name: table for projection in projections for table in (*projection.tables, SNAPSHOTS, SET_ASIDE)}
    pending: dict[str, list[dict[str, Any]]] = defaultdict(list)
    changed_kinds = set()

    def keep(rows: Iterable[Row], **stamp: int) -> None:
        for name, row in rows:
            pending[name].append({**row, "session_id": session_id, **stamp})

    def write() -> None:
        for name in list(pending):
            insert_rows(connection, tables[name], pending.pop(name))

    for step in fresh.merged_with_stored(connection, session_id, order):
        every = SNAPSHOT_EVERY if step.is_hooked else SNAPSHOT_EVERY_WHEN_IMPORTED
        if index and (index % every == 0 or index == first_unsettled):
            keep((_snapshot(name, state, order) for name, state in states.items()), step_index=index)
        results = [(reducer.name, advance(reducer, states[reducer.name], step)) for reducer in reducers]
        results += [(view.name, _rows_of(view, step)) for view in stateless if index >= first_changed]
        for name, rows in results:
            if rows:
                keep([_set_aside(name, step, rows)] if isinstance(rows, Exception) else rows, step_index=index)
        if index >= first_changed:
            changed_kinds.add(step.kind)
        index, order = index + 1, step.order
        if index % _STEPS_BETWEEN_WRITES == 0:
            write()
    for projection in with_state:
        keep(projection.summarize(states[projection.name]))
    write()
    for view in projections:
        if isinstance(view, SessionView) and not changed_kinds.isdisjoint(view.kinds):
            view.update(connection, session_id)


def _rows_of(view: StepView, step: Step) -> list[Row] | Exception:
    try:
        return list(view.rows_of(step))
    except Exception as error:
        return error


def _set_aside(name: str, step: Step, error: Exception) -> Row:
    return SET_ASIDE.name, {"projection": name, "position": step.position, "error": describe_error(error)}


def _snapshot(name: str, state: object, order: Order) -> Row:
    """The state is encoded at once, because its reducer goes on changing it."""
    return SNAPSHOTS.name, {"projection": name, "sort_at": order[0], "serial": order[1], "state": orjson.dumps(state)}


def _resume_point(
    connection: sa.Connection, reducers: Sequence[Reducer[S]], session_id: str, before: sa.ColumnElement[bool]
) -> tuple[int, Order, dict[str, S]]:
    """Returns the last index at which every reducer has a snapshot, the order of the step before, and the states."""
    names = [reducer.name for reducer in reducers]
    query = SNAPSHOTS.select().where(SNAPSHOTS.c.session_id == session_id, SNAPSHOTS.c.projection.in_(names), before)
    rows = connection.execute(query.order_by(SNAPSHOTS.c.step_index.desc()).limit(len(names))).all()
    if rows and len(rows) == len(names) and rows[0].step_index == rows[-1].step_index:
        return rows[0].step_index, (rows[0].sort_at, rows[0].serial), {row.projection: row.state for row in rows}
    return 0, BEFORE_ALL, {reducer.name: reducer.start() for reducer in reducers}


def _discard(connection: sa.Connection, projections: Sequence[OverSteps], session_id: str, index: int) -> None:
    """Deletes all that these views hold of the session from that step index on."""
    values = {"session": session_id, "index": index, "names": [projection.name for projection in projections]}
    for table in [SNAPSHOTS, SET_ASIDE, *tables_by_session(projections)]:
        connection.execute(_deletion(table), values)


def tables_by_session(projections: Sequence[OverSteps]) -> list[sa.Table]:
    """Returns the tables from which the engine deletes a session's rows. A `SessionView` deletes its own."""
    return [table for view in projections if not isinstance(view, SessionView) for table in view.tables]


@lru_cache(256)
def _deletion(table: sa.Table) -> sa.Delete:
    statement = table.delete().where(table.c.session_id == sa.bindparam("session"))
    if "step_index" in table.c:
        statement = statement.where(table.c.step_index >= sa.bindparam("index"))
    if table in (SNAPSHOTS, SET_ASIDE):
        statement = statement.where(table.c.projection.in_(sa.bindparam("names", expanding=True)))
    return statement


def steps_from(
    connection: sa.Connection, reducer: Reducer[S], session_id: str, step_index: int, count: int
) -> list[Step]:
    """Returns up to `count` steps from that index on. Any built-in reducer's snapshots serve to find the place."""
    index, order, _ = _resume_point(connection, [reducer], session_id, SNAPSHOTS.c.step_index <= step_index)
    skip = step_index - index
    return list(islice(session_steps(connection, session_id, order, skip + count), skip, skip + count))


def state_after(connection: sa.Connection, reducer: Reducer[S], session_id: str, step_index: int) -> S:
    """Returns a built-in reducer's state once it has taken the step at that index."""
    index, order, states = _resume_point(connection, [reducer], session_id, SNAPSHOTS.c.step_index <= step_index + 1)
    count = max(0, step_index + 1 - index)
    for step in islice(session_steps(connection, session_id, order, count), count):
        advance(reducer, states[reducer.name], step)
    return states[reducer.name]
