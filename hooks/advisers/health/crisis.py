"""What happens once an agent's health is critical. It loads the memory, which no healthy call waits for."""

from collections.abc import Iterator

from ....events.system.keys import content_key
from ....projections.health.measures import is_still_stuck, status_of
from ....projections.health.state import Health, Lane
from ....projections.health.wording import cited
from ....projections.memory.consolidation import next_dream
from ....projections.memory.reducer import IDENTITY
from ..advice import Advice, Hook, next_occasion
from .dreaming import findings
from .history import refs_of

_MOST_REASONS = 3


def announce_crisis(hook: Hook, state: Health, lane: Lane) -> Iterator[Advice]:
    _dream_once(hook, lane)
    yield from _alarm(hook, state, lane)
    if "crisis" in lane["done"]:
        return
    reasons = status_of(state, hook.reading.agent_id)["reasons"][:_MOST_REASONS]
    opening = "\n".join([f"Identity Crisis Detected (IC={lane['ic']:.2f})", *(f"- {cited(one)}" for one in reasons)])
    told = findings(hook.views, hook.reading.session_id, f"{opening}\nThe dream found:")
    advice = "Do not try the same thing again. Find the cause, change the approach, or ask the user."
    quotes = refs_of(hook.log, told.items, [at for one in reasons for at in one["positions"]])
    yield Advice(
        topic="crisis",
        context=f"{told.text or opening}\n{advice}",
        once=next_occasion(hook, lane["counts"], "crisis"),
        quotes=quotes,
    )


def stop_in_crisis(hook: Hook, state: Health, lane: Lane, *, may_block: bool) -> Iterator[Advice]:
    _dream_once(hook, lane)
    yield from _alarm(hook, state, lane)
    if may_block and is_still_stuck(lane) and "stop" not in lane["done"]:
        reasons = status_of(state, hook.reading.agent_id)["reasons"][:_MOST_REASONS]
        lines = [f"Identity Crisis (IC={lane['ic']:.2f}): check your work once before you stop."]
        lines += [f"- {cited(reason)}" for reason in reasons]
        if "crisis" not in lane["done"]:
            lines.append("A dream is pending. Do not wait for it: `hookledger session snapshot` shows what it keeps.")
        lines.append(
            "For a fresh look, use the identity-guardian subagent if you have it, or run `hookledger consciousness "
            "status`. Then fix the cause, or say plainly what is still failing. You will not be stopped again for this."
        )
        quotes = refs_of(hook.log, (), [at for one in reasons for at in one["positions"]])
        yield Advice(
            topic="stop", block="\n".join(lines), once=next_occasion(hook, lane["counts"], "stop"), quotes=quotes
        )


def _alarm(hook: Hook, state: Health, lane: Lane) -> Iterator[Advice]:
    """For the user, once for each crisis, at the first hook that can reach them."""
    if "alarm" not in lane["done"]:
        reasons = status_of(state, hook.reading.agent_id)["reasons"][:1]
        who, why = (
            "a subagent" if hook.reading.agent_id else "the agent",
            "".join(f": {one['text']}" for one in reasons),
        )
        yield Advice(
            topic="alarm",
            message=f"Hookledger: {who} seems stuck (a crisis, IC={lane['ic']:.2f}){why}.",
            once=next_occasion(hook, lane["counts"], "alarm"),
            quotes=refs_of(hook.log, (), [at for one in reasons for at in one["positions"]]),
        )


def _dream_once(hook: Hook, lane: Lane) -> None:
    if "dream" not in lane["done"]:
        dream = next_dream(hook.session().state(IDENTITY), "full", "crisis", hook.event.position)
        hook.record(dream, dream_key(hook.reading.session_id, hook.reading.agent_id, lane))


def dream_key(session_id: str, agent_id: str, lane: Lane) -> str:
    """The same for every process that finds this crisis without its dream."""
    return content_key("dream", session_id, agent_id, lane["counts"].get("dream", 0))
