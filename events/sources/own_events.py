"""Events that Hookledger wrote itself."""

from .. import own
from ..facts import CostReported, GateDecided, Noted, Reading, StepKept, TokensUsed
from ..own import OwnEvent
from ..system.text import Json
from .fields import name, text
from .reader import OWN, Reader


def describe(payload: Json, context: Json, recorded_at: int) -> Reading:
    project = text(payload.get("project"))
    return Reading(
        "own",
        name(payload.get("type")),
        recorded_at,
        name(payload.get("host")),
        name(payload.get("session_id")),
        name(payload.get("agent_id")),
        context={**context, "start": project} if project else context,
    )


def read(payload: Json, context: Json, recorded_at: int) -> Reading:
    reading = describe(payload, context, recorded_at)
    match event := OwnEvent.of(payload):
        case own.PrunedSummary():
            costs = (CostReported(**cost) for cost in event.costs)
            tokens = (
                TokensUsed(**{key: one[key] for key in TokensUsed._fields if key in one}) for one in event.messages
            )
            return reading._replace(source="residue", facts=(*map(StepKept, event.steps), *tokens, *costs))
        case own.GateDecided():
            names = (name(event.tool_use_id), name(event.tool), event.verdict, name(event.rule))
            words = (text(event.reason), text(event.target))
            return reading._replace(
                facts=(GateDecided(*names, *words, event.enforced, event.understood, event.policy),)
            )
    return reading._replace(facts=(Noted(reading.type, payload),))


READER = Reader(OWN, 2, describe, read)
