"""Divides a session's wall-clock time among the model, tools, subagents and waiting for the user."""

from collections import Counter
from collections.abc import Sequence

from ...events.system.text import Json
from ..steps.call import Call
from ..steps.step import Note, Step

USES = {
    "model": "the model",
    "tools": "tools",
    "subagents": "subagents",
    "approvals": "waiting for an answer",
    "between_turns": "between turns",
}
_SLOWEST = 3
_STARTS_A_TURN = ("prompt", "command", "notice", "session_start", "session_end")
_ENDS_A_TURN = ("stop", "interrupt", "session_start", "session_end", "command")
_LONGEST_RESPONSE = 3600 * 1_000_000
"""No model takes an hour over one response. After such a gap, the session was resumed or the machine had slept."""


def time_spent(steps: Sequence[Step]) -> Json:
    """Returns milliseconds by use, which add up to `total_ms`. Calls that run together count once."""
    own = sorted((step for step in steps if not step.agent_id and _marks_host_activity(step)), key=lambda step: step.at)
    spent: Counter[str] = Counter(dict.fromkeys(USES, 0))
    reached, is_idle, previous = own[0].at if own else 0, True, ""
    for step in own:
        gap = max(0, step.at - reached)
        spent["between_turns" if is_idle or step.kind in _STARTS_A_TURN or gap > _LONGEST_RESPONSE else "model"] += gap
        reached = max(reached, step.at)
        if isinstance(step, Call) and (length := (step.ended_at or 0) - reached) > 0:
            waited = length if _only_waits(step) else min(length, round((step.wait_ms or 0) * 1000))
            spent["approvals"] += waited
            spent["subagents" if step.traits.starts_agent else "tools"] += length - waited
            reached += length
        # A command of the host's, such as /exit, is followed by a notice with its output.
        is_idle = step.kind in _ENDS_A_TURN or (step.kind == "notice" and previous == "command")
        previous = step.kind
    calls = [step for step in steps if isinstance(step, Call) and step.duration_ms and not _only_waits(step)]
    slowest = sorted(calls, key=lambda step: -(step.duration_ms or 0))[:_SLOWEST]
    return {
        "total_ms": spent.total() / 1000,
        **{f"{use}_ms": length / 1000 for use, length in spent.items()},
        # A transcript alone may not show when an approval came, so that the wait counts as the call's own time.
        "tools_include_waits": any(not step.is_hooked and not step.approval.began_at for step in calls),
        "slowest": [
            {name: getattr(step, name) for name in ("position", "tool", "subject", "duration_ms")} for step in slowest
        ],
    }


def _marks_host_activity(step: Step) -> bool:
    return not isinstance(step, Note) and step.kind not in ("notification", "event", "review")


def _only_waits(call: Call) -> bool:
    return call.traits.proposes or call.outcome == "denied"
