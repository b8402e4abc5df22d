"""Removes erased events from the views by refolding only the affected sessions, with the same result as a rebuild."""

from collections.abc import Collection, Iterable, Sequence

import orjson
import sqlalchemy as sa

from ...events.store.log_reader import LogReader, Match
from ...events.store.reading import Recorded
from ...events.store.speakers import Speakers
from ..steps.step import BEFORE_ALL
from .bookkeeping import SET_ASIDE, SNAPSHOTS, TIES
from .definition import AnyProjection, OverSteps, Projection, SessionView
from .folding import batches, decode, fold_or_set_aside
from .numbering import drop_unused_numbers
from .refold import refold_sessions, tables_by_session
from .stored_steps import STEPS


class CannotUnfold(Exception):
    """The views must be folded afresh, because it is not known which of their rows the erased events put in."""


def affected_positions(connection: sa.Connection, log: LogReader, sessions: Collection[str], until: int) -> list[int]:
    """Returns the positions of the events that are folded again if events of these sessions are erased."""
    tied = _with_ties(connection, sessions)
    matches = (Match(session_id=session or None, sessionless=not session or None, until=until) for session in tied)
    return sorted(position for match in matches for position in log.positions(match))


def unfold(
    connection: sa.Connection,
    log: LogReader,
    projections: Sequence[AnyProjection],
    erased: Collection[int],
    until: int,
) -> None:
    """Removes the events at the positions `erased`, which must still have bodies, from views folded up to `until`."""
    _require_only_own(log, Match(after=until))
    over_events = [view for view in projections if isinstance(view, Projection)]
    for projection in over_events:
        if projection.unfold:
            projection.unfold(connection, _folded_by(connection, log, projection, erased))
        elif not projection.is_by_session:
            _fold_anew(connection, log, projection, erased, until)
    connection.execute(SET_ASIDE.delete().where(_among(SET_ASIDE.c.position, erased)))
    by_session = [view for view in over_events if view.is_by_session]
    sessions: set[str] = set()
    # Refolding without the erased events can tie in further sessions, so this repeats until none is added.
    while (tied := _with_ties(connection, sessions or log.sessions_at(erased))) != sessions:
        sessions = tied
        _require_only_own(log, *(Match(session_id=session_id) for session_id in sessions if session_id))
        positions = affected_positions(connection, log, sessions, until)
        connection.execute(TIES.delete().where(_among(TIES.c.one, sessions)))
        for table in (table for view in by_session for table in view.tables):
            connection.execute(table.delete().where(_among(table.c.session_id, sessions)))
        _fold_again(connection, log, by_session, [position for position in positions if position not in erased])
    _refold_steps(connection, [view for view in projections if not isinstance(view, Projection)], sessions)
    drop_unused_numbers(connection, [table for view in projections for table in view.tables], sessions)


def _require_only_own(log: LogReader, *matches: Match) -> None:
    """Raises CannotUnfold if other ledgers' events match, since erasing could change which ledger owns a session id."""
    speakers = Speakers(log)
    if speakers.own.issuperset(log.people()):
        return
    for match in matches:
        if speakers.positions(match) != speakers.own_positions(match) or speakers.taken_back_since(match.after or 0):
            raise CannotUnfold


def _with_ties(connection: sa.Connection, sessions: Collection[str]) -> set[str]:
    found, new = set(sessions), set(sessions)
    while new:
        pairs = connection.execute(TIES.select().where(_among(TIES.c.one, new) | _among(TIES.c.other, new)))
        new = {session for pair in pairs for session in pair} - found
        found |= new
    return found


def _folded_by(
    connection: sa.Connection, log: LogReader, projection: Projection, positions: Collection[int]
) -> Iterable[Recorded]:
    skipped = connection.scalars(sa.select(SET_ASIDE.c.position).where(SET_ASIDE.c.projection == projection.name))
    for recorded in map(decode, log.at_positions(sorted(set(positions) - set(skipped)))):
        if isinstance(recorded, Exception):
            raise CannotUnfold from recorded
        if recorded:
            yield recorded


def _fold_anew(
    connection: sa.Connection, log: LogReader, projection: Projection, erased: Collection[int], until: int
) -> None:
    """Folds a view that cannot be taken apart from the start. That is quick if it names the types that it reads."""
    positions = log.positions(Match(types=projection.types or None, until=until))
    if any(position in erased for position in positions):
        for table in projection.tables:
            connection.execute(table.delete())
        _fold_again(connection, log, [projection], [position for position in positions if position not in erased])


def _fold_again(
    connection: sa.Connection, log: LogReader, projections: Sequence[Projection], positions: Sequence[int]
) -> None:
    theirs = SET_ASIDE.c.projection.in_([view.name for view in projections])
    connection.execute(SET_ASIDE.delete().where(theirs, _among(SET_ASIDE.c.position, positions)))
    for batch in batches(Speakers(log).attributed(log.at_positions(positions))):
        decoded = list(zip(batch, map(decode, batch), strict=True))
        for projection in projections:
            fold_or_set_aside(connection, projection, decoded)


def _refold_steps(connection: sa.Connection, projections: Sequence[OverSteps], sessions: Collection[str]) -> None:
    for table in (SNAPSHOTS, SET_ASIDE, *tables_by_session(projections)):
        connection.execute(table.delete().where(_among(table.c.session_id, sessions)))
    for view in (view for view in projections if isinstance(view, SessionView)):
        for session_id in sorted(sessions):
            view.update(connection, session_id)
    left = connection.scalars(sa.select(STEPS.c.session_id).where(_among(STEPS.c.session_id, sessions)).distinct())
    refold_sessions(connection, projections, dict.fromkeys(left, BEFORE_ALL))


def _among(column: sa.Column[object], values: Iterable[object]) -> sa.ColumnElement[bool]:
    """The values go in as one JSON text, since there may be more of them than SQLite takes parameters."""
    return column.in_(sa.select(sa.func.json_each(orjson.dumps(list(values)).decode()).table_valued("value")))
