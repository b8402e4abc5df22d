"""Computes and caches a session's one-line health report (the "brief") and its status line, from new events."""

import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress

from ...events.exclusion.projects import home_for, is_excluded
from ...events.facts import Reading
from ...events.own import LimitsSeen
from ...events.sources.claude_transcript import READER
from ...events.sources.places import project_at, project_of
from ...events.sources.reader import OWN
from ...events.store.log import Log
from ...events.store.log_reader import Match
from ...events.store.own_events import record
from ...events.system import layout
from ...events.system.files import remove, write_atomically
from ...events.system.home import Home
from ...projections import fast_reads
from ...projections.activity.reducer import REDUCER, present
from ...projections.activity.states import IDLE
from ...projections.engine.live import LiveViews
from ...projections.health.measures import status_of
from ...projections.health.reducer import HEALTH
from ...projections.health.wording import brief
from .. import faults
from ..brain import brain_places
from ..brain.workspace import files_behind_alerts, pending_alerts
from .plan_limits import Window
from .status_cache import BRIEF, STATUS, encode_entry, path_of, read_entry, stamp_of
from .stored import UNAVAILABLE, degraded_brief

MOST_CACHED = 128
"""The status cache keeps this many lines. Beyond that, those written longest ago are removed."""


def live_brief(home: Home, name: str, *, must_exist: bool) -> str:
    """Returns the brief, and never raises. `name` is an id, a unique prefix, or `last` or empty for the latest here."""

    def work_out(views: LiveViews) -> str:
        if name in ("", "last"):
            return _brief(views, "", project_at(os.getcwd()))
        session_id = _starting_with(views.log, name) if must_exist else name
        return UNAVAILABLE if session_id is None else _brief(views, session_id, "")

    return _or_degraded(home, name, work_out, lambda health: health)


def live_status(home: Home, session_id: str, folder: str) -> str:
    """Returns the status line of the session, or without an id that of the folder's latest. It never raises."""
    return _or_degraded(
        home,
        session_id,
        lambda views: _status(views, session_id or _latest(views, project_at(folder)), folder),
        lambda health: " | ".join([health, *_alerts(home, folder)]),
    )


def record_limits(home: Home, windows: list[Window]) -> None:
    """Records the plan's limits that the status line was given."""
    # The line is printed already. If the log is busy or broken, the next change is recorded in this one's place.
    with suppress(Exception), Log(home, wait=0.1) as log:
        for _, minutes, used, resets in windows:
            resets_at = resets * 1_000_000 or None
            record(log, LimitsSeen(host=READER.host, window_minutes=minutes, used_percent=used, resets_at=resets_at))


def keep_fresh(views: LiveViews, reading: Reading) -> None:
    """After a hook, works out again whichever of its session's lines somebody has asked for."""
    home, session_id = views.log.home, reading.session_id
    project = project_of(reading.context, reading.cwd)
    with views.snapshot():
        if asked := read_entry(home, STATUS, session_id):
            _status(views, session_id, asked[1])
        if read_entry(home, BRIEF, session_id):
            _brief(views, session_id, "")
        if read_entry(home, BRIEF, project):
            _brief(views, "", project)


def _or_degraded(home: Home, name: str, work_out: Callable[[LiveViews], str], around: Callable[[str], str]) -> str:
    """Returns the line from `work_out`, or if the ledger cannot be read, the degraded brief passed through `around`."""
    breaker_open = faults.is_open(home, "log") or faults.is_open(home, "consciousness")
    if not breaker_open:
        # A script's prompt or status line must still get its line.
        with suppress(Exception), Log(home, wait=0.1) as log, closing(LiveViews(log)) as views, views.snapshot():
            return work_out(views)
    return around(degraded_brief(home, name, breaker_open))


def _brief(views: LiveViews, session_id: str, project: str) -> str:
    head = views.log.checkpoint()
    shown = session_id or _latest(views, project)
    line = _health(views, shown)
    entry = encode_entry(session_id, project, line, head, project, "", [])
    if not is_excluded(views.log.home, project):
        _keep(views.log, path_of(views.log.home, BRIEF, session_id or project), shown, head.position, entry)
    return line


def _status(views: LiveViews, session_id: str, folder: str) -> str:
    home, files, project = views.log.home, brain_places(folder), ""
    if any(map(os.path.isdir, files)):
        files, project = [*files, *files_behind_alerts(home, folder)], project_at(folder)
    # These are read first, so that a change made meanwhile outdates the line.
    head, stamp = views.log.checkpoint(), stamp_of(files)
    state = present(views.session(session_id).state(REDUCER)).get("state", IDLE)
    line = " | ".join([state, _health(views, session_id), *_alerts(home, folder, views)])
    entry = encode_entry(session_id, folder, line, head, project, stamp, files)
    if not is_excluded(home, folder):
        _keep(views.log, path_of(home, STATUS, session_id), session_id, head.position, entry)
    return line


def _health(views: LiveViews, session_id: str) -> str:
    return brief(status_of(views.session(session_id).state(HEALTH)))


def _alerts(home: Home, folder: str, views: LiveViews | None = None) -> list[str]:
    if not any(map(os.path.isdir, brain_places(folder))):
        return []
    try:
        return pending_alerts(home_for(home, folder), folder, views)
    except Exception:  # `doctor` says what is wrong
        return ["alerts unavailable"]


def _keep(log: Log, path: str, session_id: str, position: int, entry: bytes) -> None:
    """Writes an entry to the status cache, unless it could bring back the name of a forgotten session or folder."""
    known = log.positions(Match(session_id=session_id), newest=1)
    if known or not (session_id or log.erased_since(0)):
        with suppress(OSError):
            folder = log.home.make(layout.GLANCES)
            write_atomically(path, entry)
            for oldest in sorted(os.scandir(folder), key=os.path.getmtime)[:-MOST_CACHED]:
                remove(oldest.path)
        # An erasure that is under way, or ran meanwhile, may have emptied the folder already.
        if os.path.exists(log.home.erasing) or log.erased_since(position):
            remove(path)


def _starting_with(log: Log, name: str) -> str | None:
    first, last = log.session_ids_around(name)
    if first and first in (name, last):
        return str(first)
    problem = "starts more than one session id" if first else "matches no session"
    print(f"hookledger: {name!r} {problem}. `hookledger sessions` lists them.", file=sys.stderr)
    return None


def _latest(views: LiveViews, project: str) -> str:
    recent = views.log.sessions(Match(after=views.position, project=project, but_format=OWN, origin=views.log.origin))
    known = [
        *views.query(fast_reads.LATEST_SESSION, [project]),
        *((at, session_id) for session_id, (_, at) in recent.items()),
    ]
    return str(max(known, default=(0, ""))[1])
