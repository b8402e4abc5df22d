"""The index of a session's calls: given a fact about a call, it finds that call's step, whichever host wrote the fact.

Most facts name their call by the host's id (`by_id.py`). Where only one source has an id, the calls pair off by their
input (`by_pairing.py`). A hook without any id joins a call that another hook has just told of (`by_recent_hooks.py`).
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
"""Shared between sessions, so that a fork can find its parent's call. It holds a key only if that is not the usual."""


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
    """The gate's decision is stored right after its request, so it is usually about the last call."""
    last = merge.find(Call, merge.recall(_LAST_CALL))
    if not fact.id or (last and last.tool_use_id == fact.id):
        return last
    return by_pairing.with_id(merge, fact.id) or by_id.latest(merge, fact.id)


def call_started(merge: Merge, fact: facts.CallStarted) -> Call | None:
    """Returns None if the record was written ahead of the call that it starts."""
    call = by_id.latest(merge, fact.id)
    return call if call and (is_unique(fact.id) or call.span_in("transcript").ended is None) else None


def parents_call(merge: Merge, fact: facts.CallFinished) -> tuple[Merge, Call] | None:
    """A fork can be cut between a call and its result. Returns the parent's session and the call that it holds."""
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
    by_pairing.register(merge, call, fact, is_new=earlier is None)
    return call


def register_as_last(merge: Merge, call: Call) -> None:
    merge.remember(_LAST_CALL, call.key)


def _request_name(call_id: str, record: str) -> str:
    return f"{call_id}:{'' if is_unique(call_id) else record}"
