"""Reminds the agent of what was asked, said and done, at a session's start, a prompt or a compaction."""

import re
from collections.abc import Iterator

from ....events.facts import CompactionStarted, Fact, Prompted, SessionStarted
from ....events.own import AdviceData
from ....events.system.records import filled, replace
from ....projections.health.measures import status_of
from ....projections.health.reducer import HEALTH
from ....projections.health.wording import brief, summary
from ....projections.memory.recall import BYTES_PER_TOKEN, Told, essentials, fit, relevant
from ....projections.memory.reducer import IDENTITY
from ....projections.steps.authorship import OWN_OPENINGS
from ..advice import Advice, Hook
from .history import other_sessions, place_of, refs_of
from .settings import HealthSettings
from .telling import restored

_SHORTEST_PROMPT = 10
_IDENTITY_WORDS = r"(?i)\b(?:identity|consciousness|remember|forget|dream|memory|who am i|purpose|goal)"
_SESSIONS_RECALLED = 5
_COMPACTION_TOKENS = 400


def remind(hook: Hook, fact: Fact, settings: HealthSettings) -> Iterator[Advice]:
    match fact:
        case SessionStarted() if fact.source != "clear":
            yield from at_start(hook, fact.source, settings.start_tokens)
        case Prompted(author="person") if not fact.text.startswith(OWN_OPENINGS):
            if not hook.host.starts_after_compaction:
                yield from _after_compaction(hook, settings.start_tokens)
            yield from at_prompt(hook, fact.text, settings.prompt_tokens)
        case CompactionStarted():
            yield from before_compaction(hook, fact.trigger)


def at_start(hook: Hook, source: str, tokens: int) -> Iterator[Advice]:
    status, memory = status_of(hook.session().state(HEALTH)), hook.session().state(IDENTITY)
    opening = f"## Context Graph Consciousness\n{summary(status)}"
    if source in ("fork", "resume") and not memory["items"]:
        parent = hook.host.forked_from(hook.event.payload(), hook.reading.session_id)
        memory["forked_from"] = parent or memory["forked_from"]
    place = place_of(hook.reading.context, hook.reading.cwd)
    told = restored(hook.views, memory, place, f"{opening}\n\n", tokens)
    texts = filter(None, (told.text, opening, brief(status)))
    if fitting := next((text for text in texts if len(text.encode()) <= tokens * BYTES_PER_TOKEN), None):
        yield _advice(hook, "start", told._replace(text=fitting), forked_from=memory["forked_from"])


def _after_compaction(hook: Hook, tokens: int) -> Iterator[Advice]:
    if count := hook.session().state(IDENTITY)["compactions"]:
        yield from (replace(advice, once=f"compaction/{count}") for advice in at_start(hook, "compact", tokens))


def at_prompt(hook: Hook, prompt: str, tokens: int) -> Iterator[Advice]:
    if len(prompt) < _SHORTEST_PROMPT or not tokens:
        return
    favour_identity = bool(re.search(_IDENTITY_WORDS, prompt[:20_000]))
    place = place_of(hook.reading.context, hook.reading.cwd)
    earlier = other_sessions(hook.views, place.checkout, hook.reading.session_id, _SESSIONS_RECALLED, place)
    lines = relevant(prompt, hook.session().state(IDENTITY), earlier, favour_identity=favour_identity)
    told = fit("[Hookledger remembers]", lines, tokens * (1 + favour_identity))
    if told.text:
        yield _advice(hook, "recall", told)


def before_compaction(hook: Hook, trigger: str) -> Iterator[Advice]:
    opening = ["## Context Compaction Instructions"]
    if trigger == "manual":
        opening.append("- User-requested compaction: the user's own instructions come first.")
    opening.append("- Keep the goal, the user's decisions in their own words, open tasks, and what is still failing.")
    told = fit("\n".join(opening), essentials(hook.session().state(IDENTITY)), _COMPACTION_TOKENS)
    yield Advice(topic="compaction", context=told.text or "\n".join(opening), quotes=refs_of(hook.log, told))


def _advice(hook: Hook, topic: str, told: Told, forked_from: str | None = None) -> Advice:
    data = filled(AdviceData(items=[item["id"] for item in told.items]), forked_from=forked_from)
    return Advice(topic=topic, context=told.text, quotes=refs_of(hook.log, told), data=data)
