"""Has the permission gate judge a hook's tool call, and returns the verdict with the events that record it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from ...events import own
from ...events.config.shapes import as_data
from ...events.copies.store import MEGABYTE, Copies
from ...events.facts import CallRequested, PermissionAsked, Reading, SubagentStarted
from ...events.own import OwnEvent
from ...events.redaction.values import REDACTED
from ...events.sources import interpret
from ...events.sources.fields import name
from ...events.sources.parsing import is_unreadable
from ...events.sources.reader import HOOK
from ...events.store.log_reader import Match
from ...events.store.own_events import placed
from ...events.store.speakers import Speakers
from ...events.system.home import Home
from ...events.system.records import filled, replace
from ...events.system.text import Json
from ..hosts.host import Request
from ..recorder import Judgement, Recorder
from .calls import call_in_context
from .effects.tools import trace_call
from .effects.writes import writes_of
from .model import Call, Decision, Policy, Session
from .policy.engine import CANNOT_ASK, decide, decide_traced, reason_for
from .policy.loading import load_policy, reflexes_for
from .policy.session_history import SessionHistory

_DIGEST_LENGTH = 16


def judge_call(request: Request, recorder: Recorder) -> Judgement:
    """Returns the verdict on the hook's tool call, under the project's policy. A hook without a call has none."""
    home, reading, asked = recorder.home, request.reading, _call_in(request.reading)
    if asked is None and request.delivery.problem:
        asked = CallRequested("", name(request.payload.get("tool_name")), {}, can_ask=False)
    if asked is None:
        return Judgement()
    call = call_in_context(asked.tool, asked.input, reading.cwd, reading.context, home)
    call = call._replace(added_folders=partial(_added_folders, request, recorder), host=request.host.name)
    policy, (reflexes, problem) = load_policy(home, call.project), reflexes_for(home, reading.context)
    trace, session = trace_call(call), _session(request, recorder, call)
    if is_unreadable(request.payload):
        trace.flag("call.unseen", f"{request.delivery.problem or request.payload['unreadable']} ({request.keys[0]})")
    decision = decide_traced(trace, policy, reflexes, session)
    if decision.target and (stored := _redacted(call, request, recorder)) != call:
        decision = _with_redacted_wording(decision, decide(stored, policy, reflexes, session), policy)
    decision = _as_deliverable(decision, asked, request)
    judgement = Judgement(policy=policy.digest[:_DIGEST_LENGTH], notices=[*policy.problems, *filter(None, [problem])])
    judgement = replace(judgement, writes=writes_of(trace))
    if decision.enforced:
        judgement = replace(judgement, verdict=decision.verdict, reason=decision.reason)
    try:
        return replace(judgement, events=list(_events(request, recorder, asked, decision, policy)))
    except Exception as error:  # the verdict stands
        return replace(judgement, failure=f"the gate failed ({recorder.describe_fault(error, request)})")


def _session(request: Request, recorder: Recorder, call: Call) -> Session:
    copies = Copies(recorder.home, request.settings.copies)
    past = SessionHistory(partial(recorder.open, request.settings), request.reading.session_id, call, copies)
    session = Session(past.approved, past.prompts, past.made, past.earlier_contents, past.was_merged)
    return session._replace(largest_copy=copies.limits.max_file_mb * MEGABYTE)


def _redacted(call: Call, request: Request, recorder: Recorder) -> Call:
    """Returns the call with its secrets redacted. If redaction fails the call is emptied, so that none is quoted."""
    try:
        payload = recorder.cleaned_payload(request)
        if payload == request.payload:
            return call
        reading = interpret(HOOK, payload, request.reading.context, request.delivery.received_at)
        asked = _call_in(reading)
    except Exception:  # the verdict stands, and the recording stage reports the fault
        return call._replace(tool="", input={})
    if asked is None:
        return call
    cwd = call.cwd if reading.cwd == request.reading.cwd else reading.cwd
    return call._replace(tool=asked.tool, input=asked.input, cwd=cwd)


def _with_redacted_wording(decision: Decision, on_stored_call: Decision, policy: Policy) -> Decision:
    """Returns the decision on the original call, but with the reason and target from its redacted copy.

    The gate expands variables, strips quotes and shortens commands, after which redaction would miss a secret.
    If the redacted copy gets another verdict, the objection lay in what was removed, and so its target is not named.
    """
    if (on_stored_call.verdict, on_stored_call.rule) == (decision.verdict, decision.rule):
        return decision._replace(reason=on_stored_call.reason, target=on_stored_call.target)
    if decision.verdict == "abstain":  # its reason quotes nothing
        return decision._replace(target=REDACTED)
    return decision._replace(reason=reason_for(decision.rule, REDACTED, policy), target=REDACTED)


def _events(
    request: Request, recorder: Recorder, asked: CallRequested | PermissionAsked, decision: Decision, policy: Policy
) -> Iterator[tuple[OwnEvent, str]]:
    """Yields the events that record the decision and the policy, each with the key that stores it only once."""
    digest = policy.digest[:_DIGEST_LENGTH]
    # An abstention needs no event of its own: the request names the policy that let it pass.
    if decision.verdict != "abstain" or not decision.understood or decision.rule:
        decided = own.GateDecided(**decision._asdict(), policy=digest, tool=asked.tool)
        yield placed(filled(decided, tool_use_id=getattr(asked, "id", "")), request.reading), f"{request.keys[0]}/gate"
    if policy.sources:
        yield own.PolicyLoaded(policy=digest, content=as_data(policy)), _policy_key(request, recorder, policy.digest)


def _policy_key(request: Request, recorder: Recorder, digest: str) -> str:
    """Returns a key under which a policy is stored when it is first in force, and again if that event is erased."""
    key = f"policy:{digest}"
    with suppress(Exception):  # the recording stage reports what is wrong with the log
        log = recorder.open(request.settings).log
        while (earlier := log.with_key(key)) and earlier.stored is None:
            key += "+"
    return key


def _call_in(reading: Reading) -> CallRequested | PermissionAsked | None:
    for fact in reading.facts:
        if isinstance(fact, CallRequested | PermissionAsked):
            return fact
        if isinstance(fact, SubagentStarted):  # a host that can refuse the start has it judged as a Task call
            call_id = fact.call_id or fact.agent_id
            return CallRequested(call_id, "Task", {"subagent_type": fact.agent_type}, can_ask=False)
    return None


def _as_deliverable(decision: Decision, asked: CallRequested | PermissionAsked, request: Request) -> Decision:
    """Fits the decision to what this hook can reply. For example, an ask is denied if the host cannot ask."""
    if isinstance(asked, PermissionAsked):
        return decision if decision.verdict == "deny" and decision.enforced else Decision("abstain")
    if decision.verdict != "ask" or asked.can_ask:
        return decision
    if request.host.asks_later(request, asked.tool):
        return Decision("abstain")
    return decision._replace(verdict="deny", reason=f"{decision.reason} {CANNOT_ASK}")


def _added_folders(request: Request, recorder: Recorder) -> Sequence[str]:
    """Returns the further folders that the host may work in, by its settings and this session's earlier hooks."""

    def recorded(type: str) -> Iterator[Json]:
        with suppress(Exception):  # the recording stage reports what is wrong with the log
            earlier = Match(session_id=request.reading.session_id, types=[type])
            log = recorder.open(request.settings).log
            events = log.at_positions(Speakers(log).own_positions(earlier))
            yield from (event.payload() for event in events if event.intact_data())

    return request.host.added_folders(request.reading.context, request.payload, recorded)


def can_parse(home: Home) -> bool:
    """True if the gate understands a simple nested command, for which it needs tree-sitter."""
    call = Call("Bash", {"command": "(ls) | wc -l"}, "/", "/", "/", home.folder)
    return decide(call, load_policy(home, home.folder)).understood
