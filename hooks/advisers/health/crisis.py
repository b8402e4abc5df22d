"""Responds when the agent is stuck (a "crisis"): alerts the user, tells the agent why, and may block its stop.

It also triggers a "dream", which consolidates the session's memory. Each happens once in a crisis. A `Lane` is one
agent's health record, and its IC is a score from 0 (stuck) to 1.
"""

from collections.abc import Iterator

from ....events.system.keys import content_key
from ....events.system.records import replace
from ....projections.health.measures import is_still_stuck, status_of
from ....projections.health.state import Health, Lane, Reason
from ....projections.health.wording import cited
from ....projections.memory.consolidation import next_dream
from ....projections.memory.recall import Told
from ....projections.memory.reducer import IDENTITY
from ..advice import Advice, Hook, next_occasion
from .history import refs_of
from .telling import dream_findings

_MOST_REASONS = 3
_CHANGE_COURSE = "Do not try the same thing again. Find the cause, change the approach, or ask the user."


def announce_crisis(hook: Hook, state: Health, lane: Lane) -> Iterator[Advice]:
    reasons = status_of(state, hook.reading.agent_id)["reasons"][:_MOST_REASONS]
    yield from _dream_and_alert(hook, lane, reasons[:1])
    if "crisis" not in lane["done"]:
        lines = [f"Identity Crisis Detected (IC={lane['ic']:.2f})", *(f"- {cited(reason)}" for reason in reasons)]
        opening = "\n".join(lines)
        told = dream_findings(hook.views, hook.reading.session_id, f"{opening}\nThe dream found:")
        advice = _once(hook, lane, "crisis", reasons, told)
        yield replace(advice, context=f"{told.text or opening}\n{_CHANGE_COURSE}")


def stop_in_crisis(hook: Hook, state: Health, lane: Lane, *, may_block: bool) -> Iterator[Advice]:
    reasons = status_of(state, hook.reading.agent_id)["reasons"][:_MOST_REASONS]
    yield from _dream_and_alert(hook, lane, reasons[:1])
    if may_block and is_still_stuck(lane) and "stop" not in lane["done"]:
        lines = [f"Identity Crisis (IC={lane['ic']:.2f}): check your work once before you stop."]
        lines += [f"- {cited(reason)}" for reason in reasons]
        if "crisis" not in lane["done"]:
            lines.append("A dream is pending. Do not wait for it: `hookledger session snapshot` shows what it keeps.")
        lines.append(
            "For a fresh look, use the identity-guardian subagent if you have it, or run `hookledger consciousness "
            "status`. Then fix the cause, or say plainly what is still failing. You will not be stopped again for this."
        )
        yield replace(_once(hook, lane, "stop", reasons, Told()), block="\n".join(lines))


def _dream_and_alert(hook: Hook, lane: Lane, reasons: list[Reason]) -> Iterator[Advice]:
    if "dream" not in lane["done"]:
        dream = next_dream(hook.session().state(IDENTITY), "full", "crisis", hook.event.position)
        hook.record(dream, dream_key(hook.reading.session_id, hook.reading.agent_id, lane))
    if "alarm" not in lane["done"]:
        who = "a subagent" if hook.reading.agent_id else "the agent"
        why = "".join(f": {reason['text']}" for reason in reasons)
        message = f"Hookledger: {who} seems stuck (a crisis, IC={lane['ic']:.2f}){why}."
        yield replace(_once(hook, lane, "alarm", reasons, Told()), message=message)


def _once(hook: Hook, lane: Lane, topic: str, reasons: list[Reason], told: Told) -> Advice:
    """Returns advice, as yet without words, that is given once in this crisis and cites the reasons and `told`."""
    told = told._replace(positions=[position for reason in reasons for position in reason["positions"]])
    return Advice(topic=topic, once=next_occasion(hook, lane["counts"], topic), quotes=refs_of(hook.log, told))


def dream_key(session_id: str, agent_id: str, lane: Lane) -> str:
    """Returns the key of the crisis's dream. Every process gets the same key, so only one records the dream."""
    return content_key("dream", session_id, agent_id, lane["counts"].get("dream", 0))
