"""Routes a hook to the code that reminds the agent of earlier work, or to the code that warns it when stuck."""

from collections.abc import Iterator

from ....events import facts
from ....events.facts import Reading
from ....events.own import FilesChanged
from ....events.system.home import Home
from ..advice import Advice, Hook
from .calm import is_known_calm
from .settings import HealthSettings, read_health_settings

_RECENT_EVENTS = 6


def advise(hook: Hook) -> Iterator[Advice]:
    if not (hook.can.context or hook.can.block):
        return
    settings, problem = read_health_settings(hook.log.home)
    if problem:
        yield Advice(topic="settings", problem=problem)
    # A batch holds one fact for each of its calls, and one answer serves them all.
    for fact in {type(fact): fact for fact in hook.reading.facts}.values() if settings.enabled else ():
        if isinstance(fact, facts.SessionStarted | facts.Prompted | facts.CompactionStarted):
            from .reminding import remind

            yield from remind(hook, fact, settings)
        elif isinstance(fact, facts.CallFinished) and fact.outcome == "ok" and _batch_follows(hook):
            continue
        elif not isinstance(fact, facts.CallRequested) or _may_brief(hook, settings):
            from .watching import watch

            yield from watch(hook, fact, settings)


def _batch_follows(hook: Hook) -> bool:
    """True if a hook for the whole batch will come, whose advice reaches the model just as early as this one's."""
    batch, reading = hook.host.batch_event, hook.reading
    if not batch or reading.type == batch or reading.agent_id:
        return False
    # Older clients have no such hook, and a user may have removed it.
    return batch in hook.log.newest_types(reading.session_id, _RECENT_EVENTS, but=FilesChanged.type)


def _may_brief(hook: Hook, settings: HealthSettings) -> bool:
    return settings.brief == "always" or (settings.brief == "changes" and not is_known_calm(hook))


def when_degraded(home: Home, reading: Reading, breaker_open: bool) -> str:
    """Returns a degraded brief only where a brief or a summary was expected, so that a fault stays quiet otherwise."""
    from ...status.stored import degraded_brief

    settings = read_health_settings(home)[0]
    expected = any(
        (isinstance(fact, facts.SessionStarted) and fact.source != "clear" and settings.start_tokens)
        or (isinstance(fact, facts.CallRequested) and settings.brief == "always")
        for fact in reading.facts
    )
    return degraded_brief(home, reading.session_id, breaker_open) if expected and settings.enabled else ""
