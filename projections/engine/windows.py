"""Divides a stretch of the log, a "window", into shards that are folded at once, and joins them into the views.

Whatever cannot be folded apart is folded in the log's order, in the same transaction. So the views always stand at one
position, and hold exactly what a single process would have made.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ...events.store.bulk import collection_paused
from ...events.store.log_reader import LogReader, Match
from ...events.store.speakers import Speakers
from .bookkeeping import CHECKPOINTS
from .definition import AnyProjection
from .folding import batches, fold_batch
from .rows import Claim
from .shards import MOST_SHARDS, Shard, attached, copy_shard, has_any

_FOLLOWS_WITHIN = 300_000_000
"""A session that begins within these five minutes of another in its project may carry out that one's plan."""
_SMALLEST_SHARD = 300


class Window(NamedTuple):
    after: int
    until: int
    apart: list[list[int]]
    """The positions of the events for each shard."""
    in_order: list[int]
    """The positions of the other events: those of no session, or of one that began before the window."""


class _Session(NamedTuple):
    project: str
    times: list[int]
    positions: list[int]


def plan_window(log: LogReader, after: int, end: int, most_events: int) -> Window:
    """Plans the next window of the log up to `end`."""
    labels = log.labels_between(after, min(end, after + most_events + most_events // 2))
    if len(labels) > most_events:
        labels = labels[: _best_cut([session_id for _, session_id, _, _ in labels], most_events)]
    until = labels[-1][0] if labels else end
    sessions: dict[str | None, _Session] = {}
    for position, session_id, project, at in labels:
        if (session := sessions.get(session_id)) is None:
            session = sessions[session_id] = _Session(project or "", [], [])
        session.positions.append(position)
        session.times.append(at or 0)
    begun = [name for name in sessions if not name or log.positions(Match(session_id=name, until=after), newest=1)]
    in_order = sorted(position for name in begun for position in sessions.pop(name).positions)
    runs = _runs_of(list(sessions.values()), (until - after) // 3)
    shards: list[list[int]] = [[] for _ in range(min(MOST_SHARDS, (until - after) // _SMALLEST_SHARD + 1))]
    for run in sorted(runs, key=len, reverse=True):
        min(shards, key=len).extend(run)
    return Window(after, until, [sorted(shard) for shard in shards if shard], in_order)


def _best_cut(sessions: Sequence[str | None], most_events: int) -> int:
    """Returns how many events to take so that the fewest of their sessions' events are left, to be folded in order."""
    totals, begun, left = Counter(sessions), set(), 0
    choices = []
    for count, session_id in enumerate(sessions[:most_events], 1):
        left += -1 if session_id in begun else totals[session_id] - 1
        begun.add(session_id)
        choices.append((left, -count))
    return -min(choices[most_events // 2 :])[1]


def _runs_of(sessions: Sequence[_Session], most_events: int) -> list[list[int]]:
    """Puts together the sessions that are likely to share rows. A wrong guess costs only time."""
    runs: list[list[int]] = []
    project, ended = None, 0
    for session in sorted(sessions, key=lambda session: (session.project, min(session.times))):
        if session.project != project or min(session.times) > ended + _FOLLOWS_WITHIN or len(runs[-1]) > most_events:
            runs.append([])
            project, ended = session.project, 0
        runs[-1] += session.positions
        ended = max(ended, *session.times)
    return runs


def join_window(
    connection: sa.Connection,
    log: LogReader,
    projections: Sequence[AnyProjection],
    window: Window,
    shards: Sequence[Shard],
) -> None:
    """Moves views that stand at the window's start to its end. `shards` are those of `window.apart`."""
    claimed = Counter(claim for shard in shards for claim in shard.claims)
    contested = {claim for claim, count in claimed.items() if count > 1}
    with attached(connection, shards), collection_paused(), connection.begin():
        usable = {
            number
            for number, shard in enumerate(shards)
            if contested.isdisjoint(shard.claims) and not has_any(connection, projections, shard.claims)
        }
        # Each shard that meets the events folded in order must join them, and may then meet further shards.
        while True:
            attempt = connection.begin_nested()
            claims = _fold_in_order(connection, log, projections, window, usable)
            if not (met := {number for number in usable if not claims.isdisjoint(shards[number].claims)}):
                attempt.commit()
                break
            attempt.rollback()
            usable -= met
        for number in sorted(usable):
            copy_shard(connection, projections, number)
        moved = CHECKPOINTS.update().where(CHECKPOINTS.c.projection.in_([view.name for view in projections]))
        connection.execute(moved.values(log.checkpoint(window.until)._asdict()))


def _fold_in_order(
    connection: sa.Connection, log: LogReader, projections: Sequence[AnyProjection], window: Window, usable: set[int]
) -> set[Claim]:
    """Folds the window's events, except those of the usable shards."""
    unused = (position for number, shard in enumerate(window.apart) if number not in usable for position in shard)
    claims: set[Claim] = set()
    positions = {projection.name: window.after for projection in projections}
    for batch in batches(Speakers(log).attributed(log.at_positions(sorted([*window.in_order, *unused])))):
        fold_batch(connection, projections, positions, batch, claims)
    return claims
