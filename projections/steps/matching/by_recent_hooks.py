"""Finds the tool call that a hook without a call id, such as a permission prompt, is about, among recent calls."""

from ....events.facts import PermissionAsked
from ....events.system.text import Json
from ..call import Call
from ..call_text import likeness
from ..merging import Memo, Merge

_MOST_RECENT = 40
_TWIN_MICROSECONDS = 10_000_000
_RECENT = Memo[list[tuple[str, str, str]]]("recent_calls")
"""The key, the agent and the likeness of each recent call, oldest first."""
_TWINS = Memo[str]("twin")
"""By a call's id, the key of the step that an earlier hook made for that call without knowing the id."""


def register(merge: Merge, call: Call, tool: str, arguments: Json) -> None:
    entry = (call.key, merge.reading.agent_id, likeness(tool, arguments))
    merge.remember(_RECENT, [*(merge.recall(_RECENT) or [])[1 - _MOST_RECENT :], entry])


def recent_calls(merge: Merge, like: str = "", *, any_agent: bool = False) -> list[Call]:
    """Returns this agent's recent calls, oldest first. With `like`, only those of that likeness."""
    return [
        call
        for key, agent_id, its_likeness in merge.recall(_RECENT) or ()
        if (any_agent or agent_id == merge.reading.agent_id)
        and like in ("", its_likeness)
        and (call := merge.find(Call, key))
    ]


def twin(merge: Merge, call_id: str, tool: str, arguments: Json, *, ending: bool) -> Call | None:
    """Finds a call that another kind of hook has told of, where one of the two hooks lacks the id.

    Cursor, for example, reports a shell command both as a tool and as a shell execution. Each kind of hook joins a
    given call at most once.
    """
    if not merge.from_hook:
        return None
    if call_id and (key := merge.recall(_TWINS, call_id)):
        return merge.find(Call, key)
    for call in reversed(recent_calls(merge, likeness(tool, arguments))):
        is_in_time = call.outcome != "denied" if ending else merge.at - call.at < _TWIN_MICROSECONDS
        is_new_to_it = all(citation.event_type != merge.reading.type for citation in call.citations)
        if is_in_time and is_new_to_it and not (call_id and call.tool_use_id):
            if call_id:
                merge.remember(_TWINS, call.key, call_id)
            return call
        if call_id and ending:
            break
    return None


def asked_about(merge: Merge, fact: PermissionAsked) -> Call | None:
    """Returns the call that a permission prompt is for: usually the oldest one with that input that still waits."""
    alike = [call for call in _still_open(recent_calls(merge, likeness(fact.tool, fact.input))) if _is_unasked(call)]
    if alike:
        return next((call for call in alike if call.outcome == "unknown"), alike[-1])
    # Another hook may have rewritten the input.
    if same_tool := [call for call in _still_open(recent_calls(merge)) if call.tool == fact.tool]:
        return same_tool[-1]
    # Some hosts name neither the tool nor the agent.
    calls = reversed(_still_open(recent_calls(merge, any_agent=True)))
    return next((call for call in calls if _is_unasked(call) and fact.tool in ("", call.tool)), None)


def _still_open(calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.span_in("hook").ended is None]


def _is_unasked(call: Call) -> bool:
    return call.approval.asked_at is None
