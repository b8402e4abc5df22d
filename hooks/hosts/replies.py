"""Holds what the replies of several hosts share: common sets of abilities, and the JSON that Claude Code defined."""

import json

from ...events.system.text import Json
from .host import Abilities, Answer

SPEAKS = Abilities(context=True, message=True)
SPEAKS_AND_REFUSES = Abilities(context=True, message=True, refuse=True)
BLOCKS_A_STOP = Abilities(block=True, message=True)


def nested_reply(event: object, answer: Answer, decision: Json) -> str:
    """Returns the reply. `decision` is the gate's verdict in the form that the host obeys at this event."""
    specific = ({"additionalContext": answer.context} if answer.context else {}) | decision
    reply: Json = {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
    if answer.block:
        reply |= {"decision": "block", "reason": answer.block}
    if answer.message:
        reply["systemMessage"] = answer.message
    return json.dumps(reply) if reply else ""


def permission(answer: Answer) -> Json:
    return {"permissionDecision": answer.verdict, "permissionDecisionReason": answer.reason}
