"""Handles hooks from folders that the user excluded from recording. Calls are still checked, but not logged."""

from contextlib import suppress

from ..events.config.file_cache import HomeOfExcludedProject
from ..events.config.settings import Settings
from ..events.exclusion.folders import ExcludedFolders
from ..events.exclusion.history import record_exclusion
from ..events.exclusion.sessions import mark_as_reached, reached_at
from ..events.facts import Reading, SessionStarted
from ..events.own import ExclusionChanged
from ..events.sources.fields import text
from ..events.store.envelope import Draft
from ..events.store.own_events import draft_of
from ..projections.engine.live import LiveViews
from . import faults
from .hosts.host import Request
from .recorder import Judgement, Recorder, Stored

_MINUTE = 60_000_000


class ExcludingRecorder(Recorder):
    """Takes the recorder's place, and records nothing of the hook. The gate can still read the log through it."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(HomeOfExcludedProject(recorder.home.folder), 0)
        self._recorder = recorder

    def open(self, settings: Settings) -> LiveViews:
        return self._recorder.open(settings)

    def record(self, request: Request, judgement: Judgement) -> Stored:
        """Records only that folders are excluded, since the exclusion may be lifted before upkeep notices it."""
        folders = len(request.settings.recording.exclude)
        try:
            record_exclusion(self.open(request.settings).log, folders)
        except Exception:  # the log is busy or missing, which is no reason to hold up a call that it would not keep
            key = f"exclusion:{folders}:{request.delivery.received_at // _MINUTE}"
            self._recorder.close()
            draft = draft_of(ExclusionChanged(folders=folders), self.cleaner(request.settings), key)
            self._recorder.keep_for_later(draft)
        return Stored(reading=Reading("hook", "", None, request.host.name))

    def keep_for_later(self, draft: Draft) -> None:
        """Drops the event instead of spooling it."""

    def describe_fault(self, error: Exception, request: Request) -> str:
        return f"{type(error).__name__}, whose message is not kept since it could quote an excluded project"


def is_excluded(request: Request, recorder: Recorder) -> bool:
    """True if the hook reaches an excluded folder, or its session has before. Also true if that cannot be told."""
    if not (listed := request.settings.recording.exclude):
        return False
    home, reading = recorder.home, request.reading
    try:
        excluded = ExcludedFolders(listed, text(reading.context.get("home")))
        # A fork starts with all that its parent has seen.
        is_new = any(isinstance(fact, SessionStarted) for fact in reading.facts)
        sessions = [reading.session_id, request.host.forked_from(request.payload, reading.session_id) if is_new else ""]
        reached = excluded.reached_by(request.payload, reading) | {
            folder
            for folder in excluded.real_paths
            if any(reached_at(home, session_id, [folder]) is not None for session_id in filter(None, sessions))
        }
    except Exception as error:
        problem = f"a hook was left out, since matching it with the excluded folders failed ({type(error).__name__})"
        faults.record_fault(home, "handler", problem)
        return True
    with suppress(OSError):
        mark_as_reached(home, reading.session_id, reached, request.delivery.received_at)
    return bool(reached)
