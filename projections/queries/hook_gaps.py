"""Finds the periods in which an agent's hooks were not installed, disabled or broken, as rows for `coverage`."""

from collections.abc import Iterator

from ...events.own import HooksInstalled, HooksRemoved, HooksResumed, HooksStopped, RecordingDegraded
from ...events.sources.reader import HOOK
from ...events.store.envelope import Event
from ...events.store.log_reader import Match
from ...events.store.speakers import Speakers
from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.views import Views
from ..sessions import SESSIONS, select_sessions


def not_installed(views: Views, selection: Selection) -> Iterator[Json]:
    """Finds the part of the period before the first sign of any hook. A period with no start has no such part."""
    signs = views.log.sound_events(HooksInstalled.type, RecordingDegraded.type)  # only a hook can have such a fault
    times = (sign.recorded_at for sign in signs if selection.holds_folder(sign.labels.project))
    installed_at = min(times, default=None)
    start = selection.since or selection.until
    if selection.session_id or (installed_at is not None and (start is None or installed_at <= start)):
        return
    first = (
        _first_hooked_session(views, Selection(selection.project, until=installed_at, checkouts=selection.checkouts))
        or installed_at
    )
    if first is None or (start is not None and start < first):
        row = {"kind": "not_installed", "since": selection.since, "until": first, "project": selection.project}
        detail = "No hooks are known to have been installed"
        yield row | {"evidence": "inferred", "detail": detail, "origin": views.log.origin}


def _first_hooked_session(views: Views, selection: Selection) -> int | None:
    """Returns when the first session with a hook began. Plugins and the first release record no install event."""
    query = select_sessions(selection).with_only_columns(SESSIONS.c.session_id, SESSIONS.c.started_at)
    speakers = Speakers(views.log)
    for session_id, started_at in views.connection.execute(query.order_by(SESSIONS.c.started_at)).all():
        if speakers.positions(Match(session_id=session_id, format=HOOK), newest=1):
            return int(started_at)
    return None


def stopped(views: Views, _: Selection) -> list[Json]:
    people, rows = _machines(views), []
    lasting: dict[tuple[object, ...], Json] = {}
    for event in views.log.sound_events(HooksStopped.type, HooksResumed.type):
        told = event.payload()
        which = (*people[event.origin], *(str(told.get(name)) for name in ("host", "project", "problem")))
        if event.labels.type == HooksResumed.type:
            lasting.pop(which, {})["until"] = event.recorded_at
        elif which not in lasting:
            row = {"kind": "broken" if told.get("cause") == "broken" else "disabled", "evidence": "inferred"}
            row |= {"detail": f"The hooks did not run: {told.get('problem')}"}
            lasting[which] = row | _place_of(event) | {"since": _last_heard_at(told)}
            rows.append(lasting[which])
    return rows


def uninstalled(views: Views, _: Selection) -> list[Json]:
    people = _machines(views)
    rows: list[Json] = []
    for event in views.log.sound_events(HooksInstalled.type, HooksRemoved.type):
        told = event.payload()
        # A restored ledger goes on under a new origin, on the same machine.
        same = [
            row for row in rows if people[row["origin"]] == people[event.origin] and row["host"] == told.get("host")
        ]
        still_off = [row for row in same if "until" not in row]
        if event.labels.type == HooksInstalled.type:
            for row in (row for row in still_off if told.get("project") in (None, row["project"])):
                row["until"] = event.recorded_at
        elif not told.get("still_hooked") and all(
            row["project"] not in (None, told.get("project")) for row in still_off
        ):
            heard = _last_heard_at(told)
            how = "found missing, some or all; this is since their last event" if heard else "removed"
            row = {"kind": "uninstalled", "since": heard or event.recorded_at, "detail": f"The hooks were {how}"}
            rows.append(row | _place_of(event) | {"evidence": "inferred" if heard else "observed"})
    return rows


def _machines(views: Views) -> dict[str, tuple[str | None, ...]]:
    """Returns each origin's speaker, with the user and machine that the origin claims."""
    speakers = Speakers(views.log)
    return {origin: (speakers.of(origin), *person) for origin, person in views.log.people().items()}


def _place_of(event: Event) -> Json:
    told = event.payload()
    return {
        "host": told.get("host"),
        "project": told.get("project"),
        "origin": event.origin,
        "position": event.position,
    }


def _last_heard_at(told: Json) -> int | None:
    return heard if isinstance(heard := told.get("last_heard_at"), int) else None
