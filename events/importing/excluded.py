"""Finds the records that an import must leave out because they touch a folder that the user excluded from recording."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile

from ..config.tables import read_settings
from ..exclusion.folders import ExcludedFolders
from ..exclusion.history import record_exclusion
from ..exclusion.sessions import mark_as_reached, reached_at
from ..facts import Reading
from ..sources import interpret
from ..sources.files import kind_named
from ..store.envelope import Event
from ..store.log import Log
from ..store.reading import read_event
from ..system.text import Json
from .transcripts import Incoming, Stretch, parse_stretch


class Exclusion:
    """The excluded folders, as one import sees them. A session is left out from when it first reaches one."""

    def __init__(self, log: Log) -> None:
        listed = read_settings(log.home)[0].recording.exclude
        self._home, self._folders = log.home, ExcludedFolders(listed)
        self._reached: set[str] = set()
        """The files in which a record has reached an excluded folder."""
        if listed:
            record_exclusion(log, len(listed))

    def look_through(self, stretches: Iterable[Stretch]) -> None:
        """Finds the sessions that reach an excluded folder. Call it first, since a parent may quote a subagent."""
        for stretch in stretches if self._folders.real_paths else ():
            if stretch.path not in self._reached:
                with suppress(OSError):  # reported when the file is read
                    self._look_through(stretch)

    def _look_through(self, stretch: Stretch) -> None:
        at = 0
        for record, reading in _readings(stretch):
            at = reading.at or at
            if folders := self._folders.reached_by(record, reading):
                for session_id in {reading.session_id, stretch.context.get("session_id", "")}:
                    mark_as_reached(self._home, session_id, folders, at)
                self._reached.add(stretch.path)
                return

    def allowed_part(self, stretch: Stretch, records: list[Incoming]) -> list[Incoming]:
        """Returns all the records, or if the session reached an excluded folder, the dated ones from before that."""
        if not self._folders.real_paths:
            return records
        sessions = {stretch.context.get("session_id"), *(record.sealed.labels.session_id for record in records)}
        times = (reached_at(self._home, session_id, self._folders.real_paths) for session_id in sessions if session_id)
        cut = min((at for at in times if at is not None), default=0 if stretch.path in self._reached else None)
        if cut is None:
            return records
        dated = (record for record in records if record.has_timestamp)
        return list(takewhile(lambda record: (record.sealed.labels.at or 0) < cut, dated))

    def covers_session(self, session_id: str) -> bool:
        return reached_at(self._home, session_id, self._folders.real_paths) is not None

    def is_mentioned_in(self, path: str) -> bool:
        """True if a debug log names an excluded folder. Such a log does not say where its session worked."""
        if not self._folders.real_paths:
            return False
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return any(map(self._folders.mentioned_in, file))

    def covers(self, event: Event) -> bool:
        """True if an event of an export lies in an excluded folder, or touches one."""
        if not self._folders.real_paths:
            return False
        if self._folders.holding(event.labels.project or ""):
            return True
        try:
            reading = read_event(event)
        except Exception:  # its paths must still be looked at
            reading = None
        return bool(self._folders.reached_by(event.payload(), reading or Reading("transcript", "", None)))


def _readings(stretch: Stretch) -> Iterator[tuple[Json, Reading]]:
    for record, own in kind_named(stretch.format).select(parse_stretch(stretch)[0], stretch.context):
        try:
            yield record, interpret(stretch.format, record, stretch.context | own, 0)
        except Exception:  # such a record is still stored, so its paths must still be looked at
            yield record, Reading("transcript", "", None, context=stretch.context)
