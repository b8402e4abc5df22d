"""Gives a hook a session's up-to-date state: the stored views, plus the newer events folded in memory.

It runs the very same reducers as the engine, with the standard library alone, and writes nothing.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from ...events.store.connections import connect
from ...events.store.log import Log
from ...events.store.log_reader import Match
from ...events.store.reading import read_event
from ...events.store.speakers import Speakers, began_here
from ...events.system.errors import LedgerError
from ...events.system.records import replace
from ...events.system.text import encode_json
from .. import fast_reads
from ..steps.call import Call
from ..steps.damage import stand_in
from ..steps.step import BEFORE_ALL, STEPS_VERSION, Order, Step
from .checkpoints import Folded, full_version, progress_in
from .reducer import UNSETTLED_STEPS, Reducer, S, advance
from .stored_form import inflated, read_step

MOST_UNFOLDED = 3000
"""More events or steps than this are too slow to fold while the agent waits."""
_NEVER = (1 << 62, 0)
_REMEMBERED_SESSIONS = 16
_progress_in = lru_cache(1)(progress_in)  # most hooks find the views where the last one did


class ViewsBehind(LedgerError):
    def __init__(self) -> None:
        super().__init__("The views are catching up with the log. Try again shortly, or run `hookledger rebuild`.")


class LiveViews:
    """Reads `views.db` for hooks. Keep one instance for the life of the process, since it caches what it folded."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._connection: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None
        self._checkpoints: dict[str, Folded] = {}
        self._begun = True
        self._sessions: dict[str, LiveSession] = {}

    @property
    def position(self) -> int:
        """The position up to which steps are stored, or 0 if there are no usable views."""
        version, checkpoint = self._current().get("steps", Folded())
        return checkpoint.position if version == full_version(STEPS_VERSION) else 0

    def is_level(self, reducer: Reducer[S]) -> bool:
        version, checkpoint = self._current().get(reducer.name, Folded())
        return (version, checkpoint.position) == (full_version(reducer.version, STEPS_VERSION), self.position)

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        """Rows of the stored views, which may lag behind the log. Empty where there are no views."""
        return self._connection.execute(sql, values).fetchall() if self.position and self._connection else []

    @contextmanager
    def snapshot(self) -> Iterator["LiveViews"]:
        """Reads inside this see one state of the stored views. Many hooks read none, so it begins at the first."""
        self._begun = False
        try:
            yield self
        finally:
            self._begun = True
            if self._connection:
                self._connection.rollback()

    def _current(self) -> dict[str, Folded]:
        if not self._begun:
            self._begun = True
            try:
                checkpoints = self._begin()
            except (OSError, sqlite3.DatabaseError):
                self.close()
                checkpoints = {}
            if checkpoints != self._checkpoints or not checkpoints:
                self._checkpoints, self._sessions = checkpoints, {}
        return self._checkpoints

    def _begin(self) -> dict[str, Folded]:
        status = os.stat(self.log.home.views)
        if self._connection is None or self._file != (status.st_dev, status.st_ino):
            self.close()
            self._connection, self._file = connect(self.log.home.views, 0.1), (status.st_dev, status.st_ino)
        self._connection.execute("BEGIN")
        rows = self._connection.execute(fast_reads.CHECKPOINTS).fetchall()
        stored = _progress_in(tuple(rows))
        return stored if "steps" in stored and self.log.continues(stored["steps"].checkpoint) else {}

    def session(self, session_id: str) -> "LiveSession":
        """Returns the session with its newest events merged in. Call this inside `snapshot`. Raises ViewsBehind."""
        self._current()
        session = self._sessions.pop(session_id, None) or LiveSession(self, session_id)
        session.catch_up()
        if len(self._sessions) >= _REMEMBERED_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        self._sessions[session_id] = session
        return session

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._sessions = None, {}


class LiveSession:
    def __init__(self, views: LiveViews, session_id: str) -> None:
        self.views, self.session_id = views, session_id
        self._start_from(views.position)

    def _start_from(self, position: int) -> None:
        self._position = self._stored_until = position
        self._steps: dict[str, Step | None] = {}
        self._changed: dict[str, Step] = {}
        self._memory: dict[str, Any] = {}
        self._snapshots: dict[str, list[tuple[Order, str]]] = {}
        """Each reducer's state after each of the last few steps but one, so that a hook folds only what changed."""

    def catch_up(self) -> None:
        from ..steps.timeline import apply_event  # Most hooks never need the merge, which is slow to import.

        positions = self._unfolded()
        # Events that were compressed into blocks need a library that hooks do not import.
        if len(positions) > MOST_UNFOLDED or (positions and self.views.log.places_in_blocks(positions)):
            raise ViewsBehind
        for event in self.views.log.at_positions(positions):
            with suppress(Exception):  # the engine sets such an event aside, and reports it
                body = json.loads(event.intact_data() or "{}")
                if reading := read_event(event, body) if body else event.stored and stand_in(event):
                    apply_event(self, event, body.get("payload", {}), reading)
            self._position = event.position

    def _unfolded(self) -> list[int]:
        """Returns the positions of the session's events that are not folded yet, leaving out other ledgers' events."""
        log, unfolded = self.views.log, Match(session_id=self.session_id, after=self._position)
        positions = log.positions(unfolded, newest=MOST_UNFOLDED + 1)
        if not positions or not log.people().keys() - {log.origin}:
            return positions
        speakers = Speakers(log)
        if not began_here(log, self.session_id) and speakers.taken_back_since(self._stored_until, [self.session_id]):
            self._start_from(0)
        return speakers.own_positions(replace(unfolded, after=self._position), newest=MOST_UNFOLDED + 1)

    def state(self, reducer: Reducer[S]) -> S:
        """Returns a copy of the reducer's state after the session's newest step. Raises ViewsBehind."""
        snapshots = self._snapshots.setdefault(reducer.name, [])
        order, saved = snapshots[-1] if snapshots else self._stored_snapshot(reducer)
        state: S = json.loads(saved) if saved else reducer.start()
        steps = self.steps_after(order)
        for index, step in enumerate(steps):
            if index and index >= len(steps) - UNSETTLED_STEPS:
                snapshots.append((steps[index - 1].order, encode_json(state)))
            advance(reducer, state, step)
        del snapshots[:-UNSETTLED_STEPS]
        return state

    def steps_after(self, order: Order) -> list[Step]:
        keys = self._stored(fast_reads.STEP_KEYS_AFTER, *order, MOST_UNFOLDED + 1)
        if len(keys) > MOST_UNFOLDED:
            raise ViewsBehind
        steps = [step for key in keys if key not in self._changed and (step := self.step(key))]
        steps += [step for step in self._changed.values() if step.order > order]
        return sorted(steps, key=lambda step: step.order)

    def newest(self, kind: str, count: int) -> list[Step]:
        """Returns about so many of the last steps of one kind that this ledger recorded, oldest first."""
        steps = map(self.step, {*self._stored(fast_reads.STEP_KEYS_NEWEST, kind, count), *self._changed})
        return sorted(
            (step for step in steps if step and step.kind == kind and not step.imported), key=lambda step: step.order
        )

    def calls_judged(self, verdict: str) -> list[Call]:
        """Returns the calls to which this ledger's gate gave this verdict, in no particular order."""
        steps = map(self.step, {*self._stored(fast_reads.STEP_KEYS_JUDGED, verdict), *self._changed})
        return [step for step in steps if isinstance(step, Call) and step.gate.verdict == verdict and not step.imported]

    def _stored(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.views.query(sql, [self.session_id, *values])] if self._stored_until else []

    def _stored_snapshot(self, reducer: Reducer[S]) -> tuple[Order, str]:
        change = min((step.order for step in self._changed.values()), default=_NEVER)
        values = [self.session_id, reducer.name, *change]
        is_usable = self._stored_until and self.views.is_level(reducer)
        rows = self.views.query(fast_reads.SNAPSHOT_BEFORE, values) if is_usable else []
        return ((rows[0][0], rows[0][1]), inflated(rows[0][2]).decode()) if rows else (BEFORE_ALL, "")

    # The methods below make this a `StepStore`, on which the merge works.

    def step(self, key: str) -> Step | None:
        if key not in self._steps:
            rows = self.views.query(fast_reads.STEP, [self.session_id, key]) if self._stored_until else []
            self._steps[key] = read_step(*rows[0]) if rows else None
        return self._steps[key]

    def save(self, step: Step) -> None:
        self._steps[step.key] = self._changed[step.key] = step
        for snapshots in self._snapshots.values():
            snapshots[:] = [(order, state) for order, state in snapshots if order < step.order]

    def recall(self, name: str) -> Any:
        if name not in self._memory:
            self._memory[name] = next(
                (json.loads(inflated(row)) for row in self._stored(fast_reads.STEP_MEMORY, name)), None
            )
        return self._memory[name]

    def remember(self, name: str, value: Any) -> None:
        self._memory[name] = value

    def of_session(self, session_id: str) -> "LiveSession":
        """Returns another session, whose changes are not kept. No hook acts on them, and the next fold redoes them."""
        return LiveSession(self.views, session_id)

    def recall_shared(self, name: str) -> tuple[str, Any]:
        rows = self.views.query(fast_reads.STEP_SHARED, [name])
        return (rows[0][0], json.loads(rows[0][1])) if rows else ("", None)

    def share(self, name: str, value: Any) -> None:
        """Does nothing: only the next fold can store a value for other sessions, and it will read this event again."""
