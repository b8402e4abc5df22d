"""Folds the log's new events into a database of views, in batches. The caller must run only one fold at a time.

An event that a view fails on is "set aside": it is skipped, and listed with its error in the table `set_aside`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import orjson
import sqlalchemy as sa

from ...events.facts import Reading
from ...events.own import OwnEvent
from ...events.schemas import validate_own
from ...events.sources.reader import OWN
from ...events.store.bulk import collection_paused, in_batches
from ...events.store.envelope import Checkpoint, Event
from ...events.store.log_reader import LogReader
from ...events.store.reading import Recorded, read_event
from ...events.store.speakers import Speakers, account_of, speaker_of
from ...events.system.clock import LATEST
from ...events.system.text import Json
from ..steps.damage import stand_in
from ..steps.step import STEPS_VERSION
from .bookkeeping import CHECKPOINTS, SET_ASIDE, SNAPSHOTS, TABLES, TIES, describe_error, is_environmental
from .checkpoints import full_version
from .definition import AnyProjection, Projection
from .numbering import create_table, drop_table
from .refold import refold_changed
from .rehearsal import fold_with_prefetch
from .rows import Claim, Rows, insert_rows
from .stored_steps import NONE_FRESH, STEPS, fresh_steps
from .views import Progress

_BATCH_EVENTS = 4000
_BATCH_BYTES = 8 << 20


class DamagedBody(Exception):
    """A body that fails its hash. Its event is set aside, and only a step that says so is folded in its place."""

    def __init__(self, event: Event) -> None:
        super().__init__("its body is altered or damaged")
        self.stand_in = _recorded(event, {}, stand_in(event))


def catch_up(
    connection: sa.Connection, log: LogReader, projections: Sequence[AnyProjection], progress: Progress | None = None
) -> None:
    """Fold every event appended so far. Each batch commits together with its checkpoints."""
    until, speakers = log.last_position(), Speakers(log)
    positions = positions_in(connection, log, projections)
    start = min((positions[view.name] for view in projections if isinstance(view, Projection)), default=until)
    for batch in batches(speakers.attributed(log.read(start, until))):
        with collection_paused(), connection.begin():
            fold_batch(connection, projections, positions, batch)
        if progress:
            progress(batch[-1].position - start, until - start)
    if until and min(positions.values()) < until:
        with connection.begin():
            fold_batch(connection, projections, positions, list(log.at_positions([until])))


def positions_in(connection: sa.Connection, log: LogReader, projections: Sequence[AnyProjection]) -> dict[str, int]:
    """Returns where each projection stands in this log, after emptying those that must start again."""
    speakers = Speakers(log)
    still_true = cache(lambda reached: log.continues(reached) and not speakers.taken_back_since(reached.position))
    with connection.begin():
        return prepare(connection, projections, still_true)


def fold_events(connection: sa.Connection, events: Iterable[Event], projections: Sequence[AnyProjection]) -> None:
    """Fold a selection of events, as `Speakers.attributed` gives them, into an empty database."""
    with connection.begin():
        positions = prepare(connection, projections, lambda checkpoint: False)
        for batch in batches(events):
            fold_batch(connection, projections, positions, batch)


def version_of(projection: AnyProjection) -> str:
    return full_version(projection.version, *([] if isinstance(projection, Projection) else [STEPS_VERSION]))


def prepare(
    connection: sa.Connection, projections: Sequence[AnyProjection], still_true: Callable[[Checkpoint], bool]
) -> dict[str, int]:
    """Returns each projection's position, after emptying those that must start again."""
    for table in TABLES:
        table.create(connection, checkfirst=True)
    stored = {row.projection: row for row in connection.execute(CHECKPOINTS.select())}
    positions = {}
    for projection in projections:
        row = stored.get(projection.name)
        if row and row.version == version_of(projection) and still_true(Checkpoint(row.position, row.chain_hash)):
            positions[projection.name] = row.position
        else:
            _reset(connection, projection, row.table_names.split() if row else [])
            positions[projection.name] = 0
    return positions


def _reset(connection: sa.Connection, projection: AnyProjection, old_tables: list[str]) -> None:
    names = [table.name for table in projection.tables]
    for name in dict.fromkeys([*names, *old_tables]):
        drop_table(connection, name)
    for table in projection.tables:
        create_table(connection, table)
    for table in (CHECKPOINTS, SET_ASIDE, SNAPSHOTS):
        connection.execute(table.delete().where(table.c.projection == projection.name))
    row = {"projection": projection.name, "version": version_of(projection), "table_names": " ".join(names)}
    insert_rows(connection, CHECKPOINTS, [{**row, "position": 0}])


def fold_batch(
    connection: sa.Connection,
    projections: Sequence[AnyProjection],
    positions: dict[str, int],
    batch: Sequence[Event],
    claims: set[Claim] | None = None,
) -> None:
    """Folds one batch into every view that is behind it, and moves their checkpoints and `positions` to its end.

    To `claims` it adds the rows on which the result depends.
    """
    last = batch[-1]
    behind = [projection for projection in projections if positions[projection.name] < last.position]
    decoded, fresh = list(zip(batch, map(decode, batch), strict=True)), NONE_FRESH
    over_steps = [projection for projection in behind if not isinstance(projection, Projection)]
    for projection in (projection for projection in behind if isinstance(projection, Projection)):
        done = positions[projection.name]
        unfolded = decoded if done < batch[0].position else [pair for pair in decoded if pair[0].position > done]
        written = fold_or_set_aside(
            connection, projection, unfolded, None if projection.unfold else claims, is_empty=not done
        )
        if STEPS in projection.tables:
            fresh = fresh_steps(done, written)
    for since in sorted({positions[projection.name] for projection in over_steps}):
        level = [projection for projection in over_steps if positions[projection.name] == since]
        refold_changed(connection, level, since, fresh)
    names = [projection.name for projection in behind]
    moved = CHECKPOINTS.update().where(CHECKPOINTS.c.projection.in_(names))
    connection.execute(moved.values(position=last.position, chain_hash=last.chain_hash))
    positions.update(dict.fromkeys(names, last.position))


def decode(event: Event) -> Recorded | Exception | None:
    if event.stored is None:
        return None
    if not 0 <= event.recorded_at <= LATEST:
        return ValueError("its time is outside the calendar")
    if (data := event.intact_data()) is None:
        return DamagedBody(event)
    try:
        body = orjson.loads(data)
        if event.format == OWN:
            validate_own(OwnEvent.of(body["payload"]))
        reading = read_event(event, body)
    except Exception as error:
        return error
    return _recorded(event, body["payload"], reading) if reading else None


def _recorded(event: Event, payload: Json, reading: Reading) -> Recorded:
    account = account_of(event, reading.session_id)
    return Recorded(event, payload, reading if account == reading.session_id else reading._replace(session_id=account))


def fold_or_set_aside(
    connection: sa.Connection,
    projection: Projection,
    batch: Sequence[tuple[Event, Recorded | Exception | None]],
    claims: set[Claim] | None = None,
    *,
    is_empty: bool = False,
) -> list[Rows]:
    """Folds a batch, and returns the rows written. On an error it bisects the batch to skip only the bad event.

    `is_empty` says that the projection has no rows yet, so that none need be looked up.
    """
    if projection.types:
        batch = [pair for pair in batch if pair[0].labels.type in projection.types]

    def fold(rows: Rows) -> None:
        try:
            for event, recorded in batch:
                if isinstance(recorded, Exception):
                    if not isinstance(recorded, DamagedBody):
                        raise recorded
                    recorded = recorded.stand_in
                if recorded:
                    rows.session_id = recorded.reading.session_id
                    rows.speaker = speaker_of(event)
                    projection.fold(recorded, rows)
        finally:
            if claims is not None:
                claims.update(rows.claims())

    try:
        with connection.begin_nested():
            if connection.dialect.name == "sqlite":
                fold(rows := Rows(connection, empty=projection.tables if is_empty else ()))
            else:
                rows = fold_with_prefetch(connection, fold)
            rows.flush()
            damaged = [(event, error) for event, error in batch if isinstance(error, DamagedBody)]
            insert_rows(connection, SET_ASIDE, [_set_aside(projection, *pair) for pair in damaged])
            if projection.is_by_session:
                ties = [{"one": first, "other": second} for first, second in rows.ties]
                insert_rows(connection, TIES, ties, replace=True)
        return [rows]
    except Exception as error:
        if is_environmental(error):
            raise
        if len(batch) == 1:
            insert_rows(connection, SET_ASIDE, [_set_aside(projection, batch[0][0], error)])
            return []
    halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
    return [rows for half in halves for rows in fold_or_set_aside(connection, projection, half, claims)]


def _set_aside(projection: Projection, event: Event, error: Exception) -> Json:
    return {"projection": projection.name, "position": event.position, "error": describe_error(error)}


def batches(events: Iterable[Event]) -> Iterator[list[Event]]:
    return in_batches(events, lambda event: len(event.stored or b""), _BATCH_EVENTS, _BATCH_BYTES)
