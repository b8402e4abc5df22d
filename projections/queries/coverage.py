"""Finds the periods in which tool calls were not recorded, or not checked against the policy, for `coverage`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby

import sqlalchemy as sa

from ...events.own import BY_DAMAGE, Erased, ExclusionChanged, LogCutShort, LogRestored, PolicyLoaded, RecordingDegraded
from ...events.sources.fields import table
from ...events.sources.reader import HOOK, OWN
from ...events.store.speakers import Speakers
from ...events.system.text import Json
from ..engine.selection import Selection, iso_or_none
from ..engine.views import Views
from ..sessions import SESSIONS, owners, select_sessions, within
from .audit import AUDIT, IS_AN_AGENTS_CALL
from .hook_gaps import not_installed, stopped, uninstalled
from .unheard_sessions import not_imported

_DETAILS = {
    "log": "The log took no events, so they waited in the spool",
    "spool": "Events were lost",
    "gate": "The gate failed, so calls were not judged",
    "handler": "Hooks failed, so calls may not have been judged",
    "install": "Hookledger could not start, so calls were neither recorded nor judged",
}
_BLANK = dict.fromkeys(("kind", "host", "since", "until", "project", "session_id", "calls", "detail", "position"))


def coverage(views: Views, selection: Selection) -> list[Json]:
    """Returns the gaps oldest first. `until` is None for one that goes on, and `since` if its start is unknown."""
    if selection.session_id is not None:
        session = views.connection.execute(select_sessions(selection)).first()
        times = (
            {"since": session.started_at, "until": session.last_at + 1, "project": session.project} if session else {}
        )
        selection = selection._replace(**times)
    finders: tuple[Callable[[Views, Selection], Iterable[Json]], ...]
    finders = (uninstalled, stopped, _excluded, _degraded, _observing, _unjudged, not_imported)
    finders += (_truncated, _restored, _damaged)
    found = (row for find in finders for row in find(views, selection))
    rows = sorted((row for row in found if _overlaps(row, selection)), key=lambda row: (row["since"] or 0, row["kind"]))
    # This row is about the whole period, so it goes last, where the limit cannot cut it off.
    rows += not_installed(views, selection)
    return _presented(views, rows[-selection.limit :])


def open_gaps(views: Views, selection: Selection) -> list[Json]:
    """Returns the reasons why sessions would not be recorded now: hooks that are missing, disabled or broken."""
    rows = (row for find in (uninstalled, stopped, not_installed) for row in find(views, selection))
    return _presented(views, [row for row in rows if row.get("until") is None and _overlaps(row, selection)])


def _presented(views: Views, rows: list[Json]) -> list[Json]:
    whose = owners(views)
    return [
        {**_BLANK, "evidence": "observed", **row, **whose[row["origin"]]}
        | {name: iso_or_none(row.get(name)) for name in ("since", "until")}
        for row in rows
    ]


def _overlaps(row: Json, selection: Selection) -> bool:
    # What was imported happened before it was recorded, so its loss bears on any earlier period too.
    since = 0 if row.pop("was_imported", False) else row["since"] or 0
    began = selection.until is None or since < selection.until
    lasted = selection.since is None or row.get("until") is None or row["until"] >= selection.since
    is_of_host = selection.host is None or row.get("host") in (None, selection.host)
    return began and lasted and is_of_host and selection.holds_folder(row.get("project"))


def _excluded(views: Views, _: Selection) -> list[Json]:
    """Finds the periods in which folders were excluded. The log omits their names, so a row applies to any project."""
    people, rows = owners(views), []
    lasting: dict[tuple[object, ...], tuple[object, Json]] = {}
    for event in views.log.sound_events(ExclusionChanged.type):
        machine, folders = tuple(people[event.origin].values()), event.payload().get("folders")
        before, row = lasting.get(machine, (0, {}))
        if folders != before:
            row["until"] = event.recorded_at
            row = {"kind": "excluded", "since": event.recorded_at, "origin": event.origin, "position": event.position}
            what = "1 folder" if folders == 1 else f"{folders} folders"
            row["detail"] = f"The settings kept {what} out of the ledger. The gate still judged calls there"
            lasting[machine] = folders, row
            rows += [row] if folders else []
    return rows


def _degraded(views: Views, _: Selection) -> list[Json]:
    latest = {}
    for event in views.log.sound_events(RecordingDegraded.type):
        fault = RecordingDegraded.of(event.payload())
        row = {"kind": "degraded", "since": fault.since, "until": fault.until, "position": event.position}
        detail = f"{_DETAILS.get(fault.part, fault.part)}: {fault.message}"
        if type(fault.since) is type(fault.until) is int:
            latest[event.origin, fault.part, fault.since] = row | {"detail": detail, "origin": event.origin}
    return list(latest.values())


def _truncated(views: Views, _: Selection) -> Iterator[Json]:
    for event in views.log.sound_events(LogCutShort.type):
        lost = LogCutShort.of(event.payload())
        if all(type(number) is int for number in (lost.since, lost.last_at, lost.after, lost.until)):
            row = {"kind": "cut_short", "since": lost.since, "until": lost.last_at, "position": event.position}
            detail = f"The log lost its end, with {lost.until - lost.after:,} of its events"
            yield row | {"detail": detail, "origin": event.origin}


def _restored(views: Views, _: Selection) -> Iterator[Json]:
    """Finds the time from a backup's last event to its restore, until the events between them are imported again."""
    log = views.log
    for event in log.sound_events(LogRestored.type):
        reached: dict[str, int] = {}
        with suppress(ValueError, TypeError, KeyError):  # another speaker's event may hold anything
            reached = {str(origin): int(sequence) for origin, sequence, _ in event.payload()["left_behind"]}
        if lacking := sum(max(0, sequence - log.head(origin)[0]) for origin, sequence in reached.items()):
            before = next(log.at_positions([event.position - 1]), None)
            row = {"kind": "restored", "since": before and before.recorded_at, "until": event.recorded_at}
            detail = f"A backup was restored, and lacks {lacking:,} of the events that had been recorded"
            yield row | {"detail": detail, "origin": event.origin, "position": event.position}


def _damaged(views: Views, _: Selection) -> Iterator[Json]:
    """Yields a row for each time that damage destroyed events. Their bodies are gone, so the project is unknown."""
    for event in views.log.sound_events(Erased.type):
        erased = Erased.of(event.payload())
        lost = [
            envelope
            for origin, ranges in (erased.events.items() if erased.by == BY_DAMAGE else ())
            for first, last in ranges
            for envelope in views.log.of_origin(origin, int(first) - 1, max(0, int(last) - int(first) + 1))
        ]
        if times := [envelope.recorded_at for envelope in lost]:
            row = {"kind": "damaged", "since": min(times), "until": max(times), "position": event.position}
            row |= {"was_imported": any(envelope.format not in (HOOK, OWN) for envelope in lost)}
            detail = f"Damage to the log destroyed {len(lost):,} of the events that were stored then"
            yield row | {"detail": detail, "origin": event.origin}


def _observing(views: Views, selection: Selection) -> Iterator[Json]:
    """Finds each run of calls that the gate only watched, with none between them that it enforced."""
    speakers = Speakers(views.log)
    loaded = ((event.origin, event.payload()) for event in views.log.sound_events(PolicyLoaded.type))
    watching = {
        (speakers.of(origin), str(told.get("policy")))
        for origin, told in loaded
        if table(told.get("content")).get("mode") == "observe"
    }
    place = (AUDIT.c.origin, SESSIONS.c.host, SESSIONS.c.project)
    query = sa.select(*place, AUDIT.c.policy, AUDIT.c.at, AUDIT.c.position).order_by(*place, AUDIT.c.at)
    query = query.where(
        within(AUDIT, selection), AUDIT.c.session_id == SESSIONS.c.session_id, AUDIT.c.policy.is_not(None)
    )
    calls = views.connection.execute(query) if watching else ()
    for (origin, host, project, only_watched), run in groupby(
        calls, lambda call: (*call[:3], (speakers.of(call.origin), call.policy) in watching)
    ):
        if only_watched:
            first, *_ = seen = list(run)
            row = {"kind": "observing", "host": host, "project": project, "since": first.at, "until": seen[-1].at}
            detail = "The gate only observed, and stopped nothing"
            yield row | {"calls": len(seen), "detail": detail, "origin": origin, "position": first.position}


def _unjudged(views: Views, selection: Selection) -> Iterator[Json]:
    of_session = AUDIT.c.session_id == SESSIONS.c.session_id
    sessions = select_sessions(selection).add_columns(
        sa.select(sa.func.count(AUDIT.c.policy)).where(of_session).scalar_subquery().label("judged")
    )
    for session in views.connection.execute(sessions).all():
        row = {name: getattr(session, name) for name in ("host", "project", "session_id", "origin")}
        if not session.judged and session.transcript_digest is not None:
            row |= {"kind": "transcript_only", "since": session.started_at, "until": session.last_at}
            yield row | {"calls": session.tool_calls, "detail": "No hook of this session is in the log"}
        elif session.judged < session.tool_calls:
            columns = (sa.func.count(), sa.func.min(AUDIT.c.at), sa.func.max(AUDIT.c.at), sa.func.min(AUDIT.c.position))
            unseen = sa.select(*columns).where(
                AUDIT.c.session_id == session.session_id, AUDIT.c.policy.is_(None), IS_AN_AGENTS_CALL
            )
            row |= dict(
                zip(("calls", "since", "until", "position"), views.connection.execute(unseen).one(), strict=True)
            )
            if row["calls"]:
                yield row | {"kind": "unjudged", "detail": "The gate did not see these calls of a hooked session"}
