"""The view of each project's vitals over time, and the queries for their present values and their history.

Vitals combine the project's Brain files (status files that give a mode, limits and levels) with "cortisol", a stress
level from 0 to 3 that is measured from recent failed, refused or interrupted tool calls.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import islice

import sqlalchemy as sa

from ...events.config.shapes import as_data, build
from ...events.own import BrainRead
from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader, Match
from ...events.store.reading import Recorded
from ...events.store.speakers import Speakers, is_imported
from ...events.system.clock import now
from ...events.system.text import Json
from ..engine import definition
from ..engine.definition import JsonText, Projection
from ..engine.rows import Rows
from ..engine.selection import EVERYTHING, Selection
from ..engine.views import Views
from ..sessions import SESSIONS
from .brain_state import Brain, Strain, assess
from .cortisol import RECENT_STEPS, WINDOW, Outcome, measure, strain_of
from .outcomes import outcomes_between, recent_outcomes

_IN_HISTORY = (
    *("at", "brain", "digest", "inflammation", "cortisol", "cortisol_typed", "cortisol_measured", "mode"),
    *("block_new_features", "generated_at", "md_files", "md_lines", "md_bytes", "alerts"),
)

READINGS = definition.table(
    "vitals_readings",
    sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("project", sa.Text, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("brain", JsonText, nullable=False),
    sa.Index("vitals_readings_by_project", "project", "at"),
)


def _fold(recorded: Recorded, rows: Rows) -> None:
    if isinstance(read := recorded.own, BrainRead) and not is_imported(recorded.event):
        place = {"position": recorded.event.position, "project": recorded.reading.context["start"]}
        rows.put(READINGS, {**place, "at": _read_at(recorded.event, read), "brain": as_data(build(Brain, read.brain))})


def _read_at(event: Event, read: BrainRead) -> int:
    """A reading counts from the hook that caused it, so that a session's first step has its vitals."""
    return read.read_at or event.recorded_at


PROJECTION = Projection("vitals", 2, (READINGS,), _fold, types=[BrainRead.type])


def vitals_at(views: Views, project: str, at: int) -> Json | None:
    """Returns the values and alerts at one moment, or None if there was no brain and no recent work to measure."""
    return _vitals_or_none(_brain_at(views, project, at), recent_outcomes(views, project, at), at)


def _vitals_or_none(brain: Brain, outcomes: Sequence[Outcome], at: int) -> Json | None:
    strain = measure(outcomes, at)
    return assess(brain, strain, at) if brain.workspace or strain.steps else None


def project_vitals(views: Views, project: str, brain: Brain | None = None, selection: Selection = EVERYTHING) -> Json:
    """The present values, and `history`: a point for each change, oldest first, within the selection's times and limit.

    `brain` is what the files say now, where the caller can read them. Otherwise their last recorded reading counts.
    """
    at = now()
    strain = measure(recent_outcomes(views, project, at, selection.host), at)
    present = assess(brain or _brain_at(views, project, at), strain, at)
    until = at if selection.until is None else min(at, selection.until - 1)
    points = islice(_changes(views, project, selection.since or 0, until, selection.host), selection.limit or None)
    return {"project": project, **present, "history": list(points)[::-1]}


def _brain_at(views: Views, project: str, at: int) -> Brain:
    query = sa.select(READINGS.c.brain).where(READINGS.c.project == project, READINGS.c.at <= at)
    return build(
        Brain, views.connection.scalar(query.order_by(READINGS.c.at.desc(), READINGS.c.position.desc()).limit(1))
    )


def _changes(views: Views, project: str, since: int, until: int, host: str | None) -> Iterator[Json]:
    """Yields a point of history for each new reading and each change of cortisol, newest first."""
    query = sa.select(READINGS.c.at, READINGS.c.brain).where(READINGS.c.project == project, READINGS.c.at <= until)
    readings = views.connection.execute(query.order_by(READINGS.c.at, READINGS.c.position)).all()
    read_at = [at for at, _ in readings]
    outcomes = outcomes_between(views, project, since - 2 * WINDOW, until, host=host)
    times, setbacks = [at for at, _ in outcomes], [setback for _, setback in outcomes]

    def strain_at(at: int) -> Strain:
        end = bisect_right(times, at)
        return strain_of(setbacks[max(end - RECENT_STEPS, bisect_right(times, at - WINDOW)) : end])

    was_read = set(read_at)
    for at in sorted({*_turning_points(outcomes), *read_at}, reverse=True):
        if since <= at <= until and (at in was_read or strain_at(at).cortisol != strain_at(at - 1).cortisol):
            known = bisect_right(read_at, at)
            values = assess(build(Brain, readings[known - 1].brain if known else None), strain_at(at), at)
            yield {name: values[name] for name in _IN_HISTORY}


def _turning_points(outcomes: Sequence[Outcome]) -> Iterator[int]:
    """The count changes only as a setback happens, grows old, or is pushed out by later steps."""
    for index, (at, setback) in enumerate(outcomes):
        if setback:
            yield from (at, at + WINDOW)
            yield from (later for later, _ in outcomes[index + RECENT_STEPS : index + RECENT_STEPS + 1])


def describe_session(views: Views, session_id: str) -> Json:
    """Describes the project's vitals at the session's last step, or at the time that past views stand for."""
    query = sa.select(SESSIONS.c.project, SESSIONS.c.last_at).where(SESSIONS.c.session_id == session_id)
    project, last_at = views.connection.execute(query).first() or (None, None)
    if not project or last_at is None:
        return {"vitals": None}
    at = last_at if views.time is None else views.time
    if views.position is None and views.time is None:
        return {"vitals": vitals_at(views, project, at)}
    # Past views hold one session, but vitals are the whole project's.
    position = views.log.last_position() if views.position is None else min(views.position, 1 << 62)
    outcomes = [*recent_outcomes(views, project, at), *_outcomes_of_others(views, project, session_id, at, position)]
    return {"vitals": _vitals_or_none(_brain_in_log(views.log, project, at, position), outcomes, at)}


def _brain_in_log(log: LogReader, project: str, at: int, position: int) -> Brain:
    speakers = Speakers(log)
    for event in reversed(log.own_events(BrainRead.type, project=project)):
        if speakers.is_imported(event.origin) or not event.intact_data():
            continue
        read = BrainRead.of(event.payload())
        if read and event.position <= position and _read_at(event, read) <= at:
            return build(Brain, read.brain)
    return Brain()


def _outcomes_of_others(views: Views, project: str, session_id: str, at: int, position: int) -> list[Outcome]:
    log = views.log
    others = log.sessions(Match(project=project, since=at - WINDOW + 1, before=at + 1, until=position)).keys() - {
        session_id
    }
    if not others:
        return []
    events = merge(*(log.read(0, position, session_id=other) for other in others), key=lambda event: event.position)
    with views.refold(log, events, only=("steps", "outcomes")) as theirs:
        return recent_outcomes(theirs, project, at)
