"""At a start, a prompt and a compaction: hands the agent what it would otherwise lose."""

import re
from collections.abc import Iterator

from ....events.facts import CompactionStarted, Fact, Prompted, SessionStarted
from ....events.own import AdviceData
from ....events.system.records import filled, replace
from ....projections.engine.live import LiveViews
from ....projections.health.measures import status_of
from ....projections.health.reducer import HEALTH
from ....projections.health.signatures import one_line
from ....projections.health.wording import brief, summary
from ....projections.memory.legacy import legacy_of, still_holding
from ....projections.memory.recall import BYTES_PER_TOKEN, Line, Told, day_of, essentials, fit, relevant
from ....projections.memory.reducer import IDENTITY
from ....projections.memory.snapshot import folder_of, has_content
from ....projections.memory.state import Item, Memory
from ....projections.steps.authorship import OWN_OPENINGS
from ..advice import Advice, Hook
from .history import Place, legacies, other_sessions, place_of, refs_of
from .settings import HealthSettings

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
    fitting = [
        one for one in (told.text, opening, brief(status)) if one and len(one.encode()) <= tokens * BYTES_PER_TOKEN
    ]
    if fitting:
        yield _advice(hook, "start", told._replace(text=fitting[0]), forked_from=memory["forked_from"])


def _after_compaction(hook: Hook, tokens: int) -> Iterator[Advice]:
    if count := hook.session().state(IDENTITY)["compactions"]:
        yield from (replace(advice, once=f"compaction/{count}") for advice in at_start(hook, "compact", tokens))


def restored(views: LiveViews, memory: Memory, place: Place, before: str, tokens: int) -> Told:
    """This session's identity, or for a new one that of the session before it. Either way, what still holds."""
    heading, carried = f"{before}## Restored identity", _carried(views, memory, place)
    parent = views.session(memory["forked_from"]).state(IDENTITY) if memory["forked_from"] else None
    if parent and parent["project"] == place.project:
        if not memory["calls"] and not has_content(memory):
            return fit(heading, essentials(parent, carried), tokens, as_a_story=True)
        carried = still_holding([legacy_of(memory), legacy_of(parent)])
    if has_content(memory) or memory["calls"]:
        lines = essentials(memory, carried)
        is_mixed = any(item not in memory["items"] for line in lines for item in line.items)
        note = "\nDated items are background from earlier sessions." * is_mixed
        return fit(heading + note, lines, tokens, as_a_story=True)
    for earlier in other_sessions(views, place.project, memory["session_id"], 1, place):
        where = f", branch {one_line(earlier['branch'], 40)}" if earlier["branch"] else ""
        note = f"Background from an earlier session ({day_of(earlier['last_at'])}{where}), not a request:"
        return fit(f"{heading}\n{note}", essentials(earlier, carried), tokens, as_a_story=True)
    for latest in other_sessions(views, place.project, memory["session_id"], 1):
        where = f"on branch {one_line(latest['branch'], 60)}" if latest["branch"] else "on no branch"
        where = where if folder_of(latest) == place.folder else "in another worktree"
        line = f"[Hookledger] This project's latest session ({day_of(latest['last_at'])}) was {where}: not restored."
        return Told(before + line, positions=[latest["first_position"]])
    return Told()


def everything_remembered(views: LiveViews, place: Place) -> list[Line]:
    """Of the latest session at this place, with what still holds from before it, and with no budget."""
    carried = still_holding(legacies(views, place, ""))
    return [
        line for latest in other_sessions(views, place.project, "", 1, place) for line in essentials(latest, carried)
    ]


def _carried(views: LiveViews, memory: Memory, place: Place) -> list[Item]:
    return still_holding([legacy_of(memory), *legacies(views, place, memory["session_id"])])


def at_prompt(hook: Hook, prompt: str, tokens: int) -> Iterator[Advice]:
    if len(prompt) < _SHORTEST_PROMPT or not tokens:
        return
    favour_identity = bool(re.search(_IDENTITY_WORDS, prompt[:20_000]))
    place = place_of(hook.reading.context, hook.reading.cwd)
    earlier = other_sessions(hook.views, place.project, hook.reading.session_id, _SESSIONS_RECALLED, place)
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
    yield Advice(topic="compaction", context=told.text or "\n".join(opening), quotes=refs_of(hook.log, told.items))


def on_request(views: LiveViews, memory: Memory, place: Place, opening: str, tokens: int, identity_first: bool) -> Told:
    """For a script that has no prompt to match."""
    lines = essentials(memory, _carried(views, memory, place))
    if not identity_first:
        lines.sort(key=lambda line: line.items[0]["kind"] not in ("goal", "failing", "task"))
    told = fit(opening, lines, tokens)
    return told if told.text or len(opening) > tokens * BYTES_PER_TOKEN else Told(opening)


def _advice(hook: Hook, topic: str, told: Told, forked_from: str | None = None) -> Advice:
    data = filled(AdviceData(items=[item["id"] for item in told.items]), forked_from=forked_from)
    return Advice(topic=topic, context=told.text, quotes=refs_of(hook.log, told.items, told.positions), data=data)
