"""Runs the permission gate on a hook's tool call and catches its faults. At a prompt, it reports a broken policy."""

from collections.abc import Sequence
from contextlib import suppress

from ...events.facts import Prompted
from ...events.sources.parsing import is_unreadable
from ...events.sources.places import recorded_project
from ...events.system.home import Home
from ...events.system.records import filled
from .. import faults
from ..hosts.host import Request
from ..recorder import Judgement, Recorder


def judge(request: Request, recorder: Recorder) -> Judgement:
    """Returns the gate's judgement. A fault becomes its `failure`, so nothing but MemoryError is raised."""
    if not request.can.refuse:
        return Judgement(notices=_policy_problems(request, recorder.home))
    try:
        from .hook_calls import judge_call

        judgement = judge_call(request, recorder)
    except MemoryError:
        raise
    except Exception as error:
        failure = f"the gate failed ({recorder.describe_fault(error, request)})"
        tell = faults.record_fault(recorder.home, "gate", failure, can_tell=request.can.message)
        return Judgement(failure=failure, notices=[failure] if tell else [])
    with suppress(Exception):  # nothing may lose the verdict
        faults.record_success(recorder.home, "gate")
    unreadable = f"its payload is unreadable: {request.payload['unreadable']}" if is_unreadable(request.payload) else ""
    return filled(judgement, failure=request.delivery.problem or unreadable)


def _policy_problems(request: Request, home: Home) -> Sequence[str]:
    """Returns what is wrong with the policy files if the hook is a prompt. Not every host shows a message at a call."""
    if request.can.message and any(isinstance(fact, Prompted) for fact in request.reading.facts):
        with suppress(Exception):  # the gate reports its own faults at the next call
            from .policy.loading import load_policy

            return load_policy(home, recorded_project(request.reading.context, request.reading.cwd)).problems
    return ()


def self_test(home: Home) -> str | None:
    """Has the gate judge a sample command, and returns what went wrong, or None."""
    try:
        from .hook_calls import can_parse

        return None if can_parse(home) else "the gate cannot parse a simple command"
    except Exception as error:
        return f"the gate failed ({faults.describe(error)})"
