"""Finds the already recorded tool call that a new event is about, and registers calls so that they can be found.

Most events name their call by the host's id (`by_id.py`). Where only one source has an id, the calls pair off by their
input (`by_pairing.py`). A hook without any id joins a call that another hook has just reported (`by_recent_hooks.py`).
"""

from ....events import facts
from ....events.sources.fields import is_unique
from ..call import Call
from ..merging import Memo, Merge
from . import by_id, by_pairing, by_recent_hooks
from .by_pairing import Account

_LAST_CALL = Memo[str]("last_call")
"""The key of the call that the session's latest event told of."""
_REQUESTS = Memo[str]("call")
"""The key of a call, or "" if that is `first_key`. Sessions share it, so that a fork can find its parent's call."""


def call_for(merge: Merge, fact: Account) -> Call | None:
    """Returns the call that a request or a result tells of, or None if no event has told of that call before."""
    call = None
    if fact.pairs:
        call = by_pairing.find(merge, fact)
    elif fact.id:
        call = by_id.of_result(merge, fact) if isinstance(fact, facts.CallFinished) else by_id.of_request(merge, fact)
    is_result = isinstance(fact, facts.CallFinished)
    return call or by_recent_hooks.twin(merge, fact.id, fact.tool, fact.input, ending=is_result)


def call_judged(merge: Merge, fact: facts.GateDecided) -> Call | None:
    """Returns the call that a policy decision is about. That is usually the last, as it is logged right after."""
    last = merge.find(Call, merge.recall(_LAST_CALL))
    if not fact.id or (last and last.tool_use_id == fact.id):
        return last
    return by_pairing.with_id(merge, fact.id) or by_id.latest(merge, fact.id)


def call_started(merge: Merge, fact: facts.CallStarted) -> Call | None:
    """Returns the call that a start record is about, or None if that record was written ahead of its call."""
    call = by_id.latest(merge, fact.id)
    return call if call and (is_unique(fact.id) or call.span_in("transcript").ended is None) else None


def parents_call(merge: Merge, fact: facts.CallFinished) -> tuple[Merge, Call] | None:
    """Returns the parent session and its call, for a result in a session that was forked in the middle of that call."""
    if not fact.record:
        return None
    request = fact.answers_record or merge.reading.follows or ""
    session_id, key = merge.recall_shared(_REQUESTS, _request_name(fact.id, request))
    if session_id in ("", merge.reading.session_id):
        return None
    parent = merge.in_session(session_id)
    return (parent, call) if (call := parent.find(Call, key or by_id.first_key(fact.id))) else None


def register(merge: Merge, call: Call, fact: Account, earlier: Call | None) -> Call:
    """Makes a call that has just taken this fact findable for later events. `earlier` is what `call_for` returned."""
    if merge.from_hook and not (earlier and earlier.is_hooked):
        by_recent_hooks.register(merge, call, fact.tool, fact.input)
    if isinstance(fact, facts.CallRequested) and fact.record:
        key = "" if call.key == by_id.first_key(fact.id) else call.key
        merge.share(_REQUESTS, key, _request_name(fact.id, fact.record))
    if not fact.pairs:
        return by_id.register(merge, call, fact)
    # If the request's hook is lost or late, other hooks make the call, and it is not yet listed as wanting a partner.
    is_new = earlier is None or (call.times.keys() == {"hook"} and not earlier.positions("request"))
    by_pairing.register(merge, call, fact, is_new=is_new)
    return call


def register_as_last(merge: Merge, call: Call) -> None:
    merge.remember(_LAST_CALL, call.key)


def _request_name(call_id: str, record: str) -> str:
    return f"{call_id}:{'' if is_unique(call_id) else record}"
