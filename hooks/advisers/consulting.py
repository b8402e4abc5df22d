"""Runs the advisers, which add text such as a warning to a hook's reply, and logs each text before it is sent."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Protocol

from ...events.facts import Reading
from ...events.own import AdviceData, ContextInjected
from ...events.redaction.cleaning import Cleaner
from ...events.store.speakers import recorded_here
from ...events.system.home import Home
from ...events.system.keys import content_key
from ...events.system.records import filled
from ...projections.engine.live import ViewsBehind
from .. import faults
from ..hosts.host import Abilities, Request, TooLate
from ..recorder import Recorder, Stored
from . import discarded_work
from .advice import Advice, Hook
from .brain import adviser as brain
from .health import adviser as health


class Adviser(Protocol):
    def advise(self, hook: Hook) -> Iterator[Advice]: ...
    def when_degraded(self, home: Home, reading: Reading, breaker_open: bool) -> str:
        """Returns the context to give when the log or the adviser has failed, or an empty string."""


ADVISERS: dict[str, Adviser] = {"consciousness": health, "vitals": brain, "discards": discarded_work}
"""The keys name each adviser in faults and in events."""
_MOST_AT_ONCE = 50


def consult(request: Request, stored: Stored, recorder: Recorder) -> list[Advice]:
    """Returns the advice for the reply. Raises TooLate if the hook's deadline passes first."""
    if request.delivery.abandoned or not stored.reading.session_id:
        return []
    unsaid = _recorded_by_the_worker(request, recorder) if request.delivery.handed_back else []
    if stored.event is None or (views := recorder.views) is None:
        degraded = (_degraded(recorder.home, part, stored.reading, request.can) for part in ADVISERS)
        return unsaid or list(chain.from_iterable(degraded))
    hook = Hook(
        event=stored.event,
        reading=stored.reading,
        can=request.can,
        host=request.host,
        log=views.log,
        views=views,
        delivery_key=request.delivery.key,
        answer_by=request.delivery.answer_by,
        handed_back=request.delivery.handed_back,
    )
    with views.snapshot():
        cleaner = recorder.cleaner(request.settings)
        return [*unsaid, *(advice for part in ADVISERS for advice in _advice_of(part, hook, cleaner))]


def _recorded_by_the_worker(request: Request, recorder: Recorder) -> list[Advice]:
    """Returns the advice that the worker recorded but failed to deliver. This needs no write lock."""
    with suppress(Exception):  # the recording stage has reported what is wrong with the log
        log = recorder.open(request.settings).log
        if cause := log.with_key(*request.keys):
            later = recorded_here(log, ContextInjected.type, session_id=cause.labels.session_id, last=_MOST_AT_ONCE)
            bodies = (body for event in later if (body := event.body()))
            ours = (body for body in bodies if body["context"].get("delivery") == request.delivery.key)
            said = (ContextInjected.of(body["payload"]) for body in ours)
            return [Advice.of({"topic": event.topic, event.channel: event.text}) for event in said]
    return []


def _advice_of(part: str, hook: Hook, cleaner: Cleaner) -> list[Advice]:
    """Runs one adviser. If it fails, the fault is recorded, and the gate and the other advisers still answer."""
    home = hook.log.home
    try:
        if not faults.is_open(home, part):
            given = [_record(advice, part, hook, cleaner) for advice in ADVISERS[part].advise(hook)]
            faults.record_success(home, part)
            return list(filter(None, given))
    except ViewsBehind:
        pass
    except TooLate:
        raise
    except Exception as error:
        faults.record_fault(home, part, faults.describe(error))
    return _degraded(home, part, hook.reading, hook.can)


def _record(advice: Advice, part: str, hook: Hook, cleaner: Cleaner) -> Advice | None:
    """Records the advice and returns it redacted. Returns None if the hook cannot carry it, or it was given before."""
    if advice.problem:
        return advice
    channel = "context" if advice.context else "block" if advice.block else "message"
    text = cleaner.text(getattr(advice, channel))
    if not text or not getattr(hook.can, channel):
        return None
    said = ContextInjected(part=part, topic=advice.topic, channel=channel, text=text)
    occasion = (hook.reading.session_id, advice.once) if advice.once else hook.event.key
    said = filled(said, quotes=list(advice.quotes), data=advice.data or AdviceData())
    is_new = hook.record(said, content_key(advice.topic, occasion))
    return Advice.of(vars(advice) | {channel: text}) if is_new else None


def _degraded(home: Home, part: str, reading: Reading, can: Abilities) -> list[Advice]:
    with suppress(Exception):
        breaker_open = faults.is_open(home, part) or faults.is_open(home, "log")
        if can.context and (text := ADVISERS[part].when_degraded(home, reading, breaker_open)):
            return [Advice(topic="degraded", context=text)]
    return []
