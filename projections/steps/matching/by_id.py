"""Finds the tool call that a request, result or progress event belongs to, by the id that the agent gave the call.

That is simple while ids are unique. Some API gateways repeat ids such as Bash:0, so that one id names many calls, and
most of this module tells those calls apart by their input and their order.
"""

from collections.abc import Iterable
from typing import TypedDict

from ....events.facts import CallFinished, CallProgressed, CallRequested
from ....events.sources.fields import is_unique
from ....events.system.records import filled
from ....events.system.text import Json
from ..call import Call
from ..call_text import likeness, subject_of, trimmed
from ..merging import Memo, Merge


class _Uses(TypedDict):
    """The calls that have had one id."""

    count: int
    recent: list[str]
    """The keys of the latest calls, oldest first."""
    unread: list[str]
    """The keys of the calls that hooks have told of and the transcript has not."""


_MOST_RECENT, _MOST_UNREAD = 40, 2000
_USES = Memo[_Uses]("uses")
"""By id. Nothing is kept for an id that is used once."""
_RECORDS = Memo[str]("record")
"""The key of the call that a subagent's record told of, by that record and the call's id."""


def first_key(call_id: str) -> str:
    """The key of the first call with this id."""
    return f"call:{call_id}"


def new_key(merge: Merge, call_id: str) -> str:
    count = _uses(merge, call_id)["count"]
    return f"{first_key(call_id)}#{merge.event.ref}#{count + 1}" if count else first_key(call_id)


def latest(merge: Merge, call_id: str) -> Call | None:
    """Returns the newest call with this id, and the same agent's if it has one."""
    calls = _recent_calls(merge, call_id) if call_id else []
    return (_of_this_agent(merge, calls) or calls)[-1] if calls else None


def of_request(merge: Merge, fact: CallRequested) -> Call | None:
    """Returns the call that the request repeats, or that the other source told of first."""
    if original := _original_of_copy(merge, fact):
        return original
    uses = _uses(merge, fact.id)
    is_only_use = uses["count"] == 1 and is_unique(fact.id)
    for key in dict.fromkeys([*(() if merge.from_hook else uses["unread"]), *uses["recent"]]):
        call = merge.find(Call, key)
        if call is None or (not is_only_use and (call.pruned or call.agent_id != merge.reading.agent_id)):
            continue
        if _was_requested_here(merge, call):
            if _is_repeat(merge, call, fact):
                return call
        elif is_only_use or (_is_alike(call, fact.tool, fact.input) and not _was_over(merge, call, uses["count"])):
            return call
    return None


def of_result(merge: Merge, fact: CallFinished) -> Call | None:
    """Returns the oldest call that awaits this result."""
    if original := _original_of_copy(merge, fact):
        return original
    uses = _uses(merge, fact.id)
    calls = _calls(merge, uses["recent"])
    if uses["count"] == 1 and is_unique(fact.id):
        return calls[0]
    calls = [call for call in _of_this_agent(merge, calls) if not call.pruned]
    if fact.answers_record:
        calls = [call for call in calls if call.record in ("", fact.answers_record)]
    waiting = _waiting(merge, calls)
    # A transcript gives each call exactly one result.
    if not merge.from_hook:
        return next(iter(waiting or [call for call in calls if merge.reading.source not in call.times][-1:]), None)
    alike = [call for call in calls if _is_alike(call, fact.tool, fact.input)]
    # A guessed result is from a batch's summary, which comes after any result of the call's own.
    if fact.guessed:
        waiting = [call for call in alike if call in waiting]
    # If no waiting call is alike, another hook may have rewritten the input.
    return next(iter([call for call in waiting if call in alike] or waiting or alike[-1:]), None)


def of_progress(merge: Merge, fact: CallProgressed) -> Call | None:
    """Returns the first call with this id that still waits, since calls run in order. Returns None if ambiguous."""
    calls = _recent_calls(merge, fact.id)
    calls = _of_this_agent(merge, calls) or calls
    together = [call for call in calls if call.batch and _made_together(call, calls[-1])]
    if len(together) < 2:
        return calls[-1] if calls else None
    return next(iter(_waiting(merge, together)), None) if fact.stage != "returned" else None


def register(merge: Merge, call: Call, fact: CallRequested | CallFinished) -> Call:
    """Records that this call uses the fact's id, so that later events can find it. Returns the updated call."""
    if not fact.id:
        return call
    if isinstance(fact, CallRequested) and (not is_unique(fact.id) or call.key != first_key(fact.id)):
        call = filled(call, record=fact.record)
    if _may_be_copied(merge, fact):
        merge.remember(_RECORDS, call.key, f"{fact.record}:{fact.id}")
    uses = _uses(merge, fact.id)
    if uses["count"] < 2 and "#" not in call.key.removeprefix(first_key(fact.id)):
        return call
    recent, unread = uses["recent"], uses["unread"]
    is_new = call.key not in recent and call.key not in unread and call.position == merge.event.position
    if isinstance(fact, CallRequested) or is_new:
        recent = [*(key for key in recent if key != call.key), call.key][-_MOST_RECENT:]
    if "transcript" in call.times:
        unread = [key for key in unread if key != call.key]
    elif call.key not in unread:
        unread = [*unread, call.key][-_MOST_UNREAD:]
    merge.remember(_USES, _Uses(count=uses["count"] + is_new, recent=recent, unread=unread), fact.id)
    return call


def _uses(merge: Merge, call_id: str) -> _Uses:
    if uses := merge.recall(_USES, call_id):
        return uses
    if first := merge.find(Call, first_key(call_id)):
        return _Uses(count=1, recent=[first.key], unread=[] if "transcript" in first.times else [first.key])
    return _Uses(count=0, recent=[], unread=[])


def _calls(merge: Merge, keys: Iterable[str]) -> list[Call]:
    return [call for key in keys if (call := merge.find(Call, key))]


def _recent_calls(merge: Merge, call_id: str) -> list[Call]:
    return _calls(merge, _uses(merge, call_id)["recent"])


def _of_this_agent(merge: Merge, calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.agent_id == merge.reading.agent_id]


def _may_be_copied(merge: Merge, fact: CallRequested | CallFinished) -> bool:
    """True for a subagent's record with a reusable id, which may be both in its own file and in its parent's."""
    return bool(fact.record and merge.reading.agent_id) and not is_unique(fact.id)


def _original_of_copy(merge: Merge, fact: CallRequested | CallFinished) -> Call | None:
    return merge.find(Call, merge.recall(_RECORDS, f"{fact.record}:{fact.id}")) if _may_be_copied(merge, fact) else None


def _waiting(merge: Merge, calls: list[Call]) -> list[Call]:
    """Returns the calls that may take a result. An old call that never got its own must not take a later call's."""
    waiting = [call for call in calls if _awaits_result(merge, call)]
    return [call for call in waiting if _made_together(call, calls[-1])] or waiting[-1:]


def _awaits_result(merge: Merge, call: Call) -> bool:
    started, ended = call.span_in(merge.reading.source)
    # No hook follows a refusal.
    return started is not None and ended is None and not (merge.from_hook and call.outcome == "denied")


def _was_requested_here(merge: Merge, call: Call) -> bool:
    """True if this source has already told of the request. A host may announce a call by several kinds of hook."""
    if merge.from_hook:
        return any((role, event_type) == ("request", merge.reading.type) for _, role, event_type in call.citations)
    return call.span_in(merge.reading.source).started is not None


def _made_together(call: Call, other: Call) -> bool:
    return (call.batch, call.prompt_key) == (other.batch, other.prompt_key)


def _is_alike(call: Call, tool: str, arguments: Json) -> bool:
    if not call.input or not arguments:
        return not call.tool or not tool or call.tool.rpartition("__")[2] == tool.rpartition("__")[2]
    was_rewritten = call.approval.requested == subject_of(tool, arguments)
    return was_rewritten or likeness(call.tool, call.input) == likeness(tool, trimmed(arguments))


def _is_repeat(merge: Merge, call: Call, fact: CallRequested) -> bool:
    """True if a source that has already told of this call is only doing so again."""
    arguments = trimmed(fact.input)
    is_equal = call.tool == fact.tool and all(call.input.get(name) == value for name, value in arguments.items())
    if call.input and not is_equal and call.approval.requested != subject_of(fact.tool, fact.input):
        return False
    started, ended = call.span_in(merge.reading.source)
    if merge.from_hook:
        is_open = call.outcome == "unknown" and call.approval.asked_at is None and _awaits_result(merge, call)
        return is_unique(fact.id) or (is_open and call.prompt_key == merge.prompt_key)
    if is_unique(fact.id):
        return bool(merge.reading.agent_id) or ended is None or merge.at <= ended
    return started == merge.at and call.position != merge.event.position and ended is None


def _was_over(merge: Merge, call: Call, uses: int) -> bool:
    """True if the call had ended before this request was made, so that the request cannot be its own."""
    if not merge.from_hook:
        return (call.span_in(merge.reading.source).ended or merge.at) < merge.at
    is_a_later_turn = merge.prompt_key not in ("", call.prompt_key)
    was_refused = call.outcome == "denied" and not call.is_hooked
    return (call.ended_at or merge.at) < merge.at and (uses > 1 or is_a_later_turn or was_refused)
