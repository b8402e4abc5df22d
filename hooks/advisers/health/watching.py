"""Warns an agent whose recent steps keep failing, and tells the user if it wrongly claims that tests pass."""

from collections.abc import Iterator

from ....events.facts import CallFinished, CallRequested, Fact, Reading, SubagentStopped, TurnEnded
from ....events.own import AdviceData, FilesChanged
from ....projections.engine.live import LiveViews
from ....projections.health.bands import CRITICAL, WARNING, identity_status
from ....projections.health.measures import status_of
from ....projections.health.reducer import HEALTH
from ....projections.health.state import Health, Lane, lane_of
from ....projections.health.wording import brief
from ..advice import Advice, Hook, next_occasion
from .settings import HealthSettings


def watch(hook: Hook, fact: Fact, settings: HealthSettings) -> Iterator[Advice]:
    match fact:
        case CallRequested():
            yield from _before_call(hook, *_health(hook), always=settings.brief == "always")
        case CallFinished():
            yield from _after_call(hook, *_health(hook))
        case TurnEnded(error="") | SubagentStopped() if isinstance(fact, TurnEnded) or hook.reading.agent_id:
            yield from _at_stop(hook, *_health(hook), may_block=settings.block_stop and not fact.continued)


def prepare_for_next_hook(views: LiveViews, reading: Reading) -> None:
    """Merges a call's event into its session while the host is busy, so that the call's next hook need not."""
    kinds = set(map(type, reading.facts))
    if kinds.isdisjoint({CallRequested, CallFinished}):
        return
    # The hooks of parallel calls come one straight after another, and the next would have to wait for this work.
    if views.log.newest_types(reading.session_id, 2, but=FilesChanged.type) == [reading.type] * 2:
        return
    with views.snapshot():
        session = views.session(reading.session_id)
        if CallRequested in kinds:  # This leaves a snapshot of the state before the call.
            session.state(HEALTH)


def _health(hook: Hook) -> tuple[Health, Lane]:
    state = hook.session().state(HEALTH)
    return state, lane_of(state, hook.reading.agent_id)


def _before_call(hook: Hook, state: Health, lane: Lane, *, always: bool) -> Iterator[Advice]:
    band = identity_status(lane["ic"])
    if always or band != lane["briefed"]:
        line = brief(status_of(state, hook.reading.agent_id))
        once = None if always else next_occasion(hook, lane["counts"], "brief")
        yield Advice(topic="brief", context=line, once=once, data=AdviceData(status=band))


def _after_call(hook: Hook, state: Health, lane: Lane) -> Iterator[Advice]:
    band = identity_status(lane["ic"])
    if band == WARNING and not lane["in_episode"] and "warning" not in lane["done"]:
        warning = f"[Identity: Warning - IC={lane['ic']:.2f}]"
        yield Advice(topic="warning", context=warning, once=next_occasion(hook, lane["counts"], "warning"))
    elif band == CRITICAL and not {"crisis", "alarm"} <= set(lane["done"]):
        from .crisis import announce_crisis  # It loads the memory reducer, which no healthy call should wait for.

        yield from announce_crisis(hook, state, lane)


def _at_stop(hook: Hook, state: Health, lane: Lane, *, may_block: bool) -> Iterator[Advice]:
    if not hook.reading.agent_id and (claim := state["evidence"]["just_claimed"]):
        notice = f"Hookledger: the agent says that all tests pass, but {claim['fact']}."
        yield Advice(topic="claim", message=notice, once=claim["step"], quotes=hook.log.refs_at(claim["positions"]))
    if identity_status(lane["ic"]) == CRITICAL:
        from .crisis import stop_in_crisis

        yield from stop_in_crisis(hook, state, lane, may_block=may_block)
