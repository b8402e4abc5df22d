"""Around each call and at each stop: says nothing to a healthy agent, and each thing once to a troubled one."""

from collections.abc import Iterator

from ....events.facts import CallFinished, CallRequested, Fact, SubagentStopped, TurnEnded
from ....events.own import AdviceData
from ....projections.health.bands import CRITICAL, WARNING, identity_status
from ....projections.health.measures import status_of
from ....projections.health.reducer import HEALTH
from ....projections.health.state import lane_of
from ....projections.health.wording import brief
from ..advice import Advice, Hook, next_occasion
from .settings import HealthSettings


def watch(hook: Hook, fact: Fact, settings: HealthSettings) -> Iterator[Advice]:
    match fact:
        case CallRequested():
            yield from before_call(hook, always=settings.brief == "always")
        case CallFinished():
            yield from after_call(hook)
        case TurnEnded(error="") | SubagentStopped() if isinstance(fact, TurnEnded) or hook.reading.agent_id:
            yield from at_stop(hook, may_block=settings.block_stop and not fact.continued)


def before_call(hook: Hook, *, always: bool) -> Iterator[Advice]:
    state, agent_id = hook.session().state(HEALTH), hook.reading.agent_id
    lane = lane_of(state, agent_id)
    band = identity_status(lane["ic"])
    if always or band != lane["briefed"]:
        once = None if always else next_occasion(hook, lane["counts"], "brief")
        yield Advice(topic="brief", context=brief(status_of(state, agent_id)), once=once, data=AdviceData(status=band))


def after_call(hook: Hook) -> Iterator[Advice]:
    state, agent_id = hook.session().state(HEALTH), hook.reading.agent_id
    lane = lane_of(state, agent_id)
    band = identity_status(lane["ic"])
    if band == WARNING and not lane["in_episode"] and "warning" not in lane["done"]:
        yield Advice(
            topic="warning",
            context=f"[Identity: Warning - IC={lane['ic']:.2f}]",
            once=next_occasion(hook, lane["counts"], "warning"),
        )
    elif band == CRITICAL and not {"crisis", "alarm"} <= set(lane["done"]):
        from .crisis import announce_crisis

        yield from announce_crisis(hook, state, lane)


def at_stop(hook: Hook, *, may_block: bool) -> Iterator[Advice]:
    state, agent_id = hook.session().state(HEALTH), hook.reading.agent_id
    lane = lane_of(state, agent_id)
    claim = None if agent_id else state["evidence"]["just_claimed"]
    if claim:
        notice = f"Hookledger: the agent says that all tests pass, but {claim['fact']}."
        yield Advice(topic="claim", message=notice, once=claim["step"], quotes=hook.log.refs_at(claim["positions"]))
    if identity_status(lane["ic"]) == CRITICAL:
        from .crisis import stop_in_crisis

        yield from stop_in_crisis(hook, state, lane, may_block=may_block)
