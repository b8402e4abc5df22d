"""Turns a session's steps into each agent's state over time. Pure and standard library only.

Steps come in the order they began, each with its end if that is known. So an agent is a resting state
(thinking or idle) under a few spans (calls, waits, a compaction), and its transitions are written out
once its next step shows that nothing can come before them.
"""

from typing import Any

from ..engine.reducer import Reducer, Row, State
from ..steps.call import Call
from ..steps.step import Notification, SessionStart, Step, Subagent
from .states import (
    AWAITING_INPUT,
    AWAITING_PERMISSION,
    COMPACTING,
    DELEGATING,
    ENDED,
    IDLE,
    THINKING,
    WAITING,
    state_of_tool,
)

TRANSITIONS = "activity_transitions"
SILENCE = 30 * 60_000_000
"""Work that shows no sign of life for this long is taken to have stopped at its last sign."""
MAIN = ""

Agent = dict[str, Any]
Span = dict[str, Any]
Transition = dict[str, Any]

_MOST_SPANS = 64
_FOREVER = 1 << 62
_WORK = frozenset({"prompt", "notice", "briefing", "message", "tool_call", "subagent"})
_KINDS = _WORK | {"stop", "interrupt", "subagent_stop", "compaction", "notification", "session_start", "session_end"}
_LAST_STEPS = ("session_end", "subagent_stop")
_DIALOGS = {"permission_prompt": AWAITING_PERMISSION, "elicitation_dialog": AWAITING_INPUT}


def _start() -> State:
    return {"agents": {}, "last_at": 0}


def _advance(state: State, step: Step) -> list[Row]:
    if step.kind not in _KINDS or (isinstance(step, SessionStart) and step.source == "compact"):
        return []
    agents, at = state["agents"], step.sort_at
    out: list[Transition] = []
    state["last_at"] = max(state["last_at"], at, step.ended_at or 0)
    if not step.agent_id:
        _end_those_left_behind(agents, step, out)
    if step.agent_id not in agents:
        already_over = step.agent_id and step.kind in _LAST_STEPS
        if already_over or (isinstance(step, Notification) and step.topic not in _DIALOGS):
            return _rows(out)
        agents[step.agent_id] = {"id": step.agent_id, "rest": IDLE, "state": "", "since": at, "seen": at, "spans": []}
    agent = agents[step.agent_id]
    _sweep(agent, at, out)
    _take(agents, agent, step, out)
    _show(agent, at, step.position, out)
    if agent["rest"] == ENDED and step.agent_id:
        del agents[step.agent_id]
    return _rows(out)


def _rows(transitions: list[Transition]) -> list[Row]:
    return [(TRANSITIONS, {**one, "number": number}) for number, one in enumerate(transitions)]


def _take(agents: dict[str, Agent], agent: Agent, step: Step, out: list[Transition]) -> None:
    kind, at = step.kind, step.sort_at
    if isinstance(step, Notification):
        _notified(agents, agent, step)
        return
    if kind in ("prompt", "notice", "session_start") and agent["state"] not in ("", ENDED):
        _mend_lost_ending(agent, step, out)
    # What has no end on record is over once the turn is, or once the model has made another batch of calls.
    goes_on = kind in ("tool_call", "message", "subagent")
    agent["spans"] = [
        span
        for span in agent["spans"][-_MOST_SPANS:]
        if span["end"] is not None or (goes_on and span["call"] and _same_batch(span, step))
    ]
    agent.update(seen=at, seen_in=step.position, spoke=kind == "message")
    if kind in _WORK:
        agent["rest"] = THINKING
    elif kind != "compaction":
        agent.update(rest=ENDED if kind in _LAST_STEPS else IDLE, spans=[])
    elif agent["rest"] == ENDED:
        agent["rest"] = IDLE
    if isinstance(step, Call):
        agent["spans"] += _spans_of_call(step)
    elif kind == "compaction":
        agent["spans"].append(_span(COMPACTING, at, step.position, step.ended_at, step.updated))
    elif isinstance(step, Subagent):
        agent.update(type=step.agent_type, parent=step.parent_key or f"call:{step.tool_use_id}", hooked=step.is_hooked)


def _same_batch(span: Span, step: Step) -> bool:
    return not span["batch"] or not isinstance(step, Call) or not step.batch or span["batch"] == step.batch


def _notified(agents: dict[str, Agent], agent: Agent, step: Notification) -> None:
    at = step.sort_at
    if agent["rest"] == ENDED or any(_state_at(one, at) in WAITING for one in agents.values()):
        return
    if step.topic == "idle_prompt":
        agent.update(rest=IDLE, spans=[])
    elif step.topic in _DIALOGS:  # a dialog that no other hook announced
        end, position = min(
            ((span["end"], span["end_in"]) for span in agent["spans"] if span["end"]), default=(None, 0)
        )
        agent["spans"].append({**_span(_DIALOGS[step.topic], at, step.position, end, position), "key": step.key})


def _mend_lost_ending(agent: Agent, step: Step, out: list[Transition]) -> None:
    """A turn or a whole process ended unannounced. The time since then was not spent working."""
    restarted = isinstance(step, SessionStart) and step.source == "resume"
    long_ago = step.sort_at - agent["seen"] > SILENCE and agent["state"] not in WAITING
    if restarted or long_ago or (agent.get("spoke") and not agent["spans"]):
        _stop_at_last_sign(agent, ENDED if restarted else IDLE, out)


def _stop_at_last_sign(agent: Agent, rest: str, out: list[Transition]) -> None:
    agent.update(rest=rest, spans=[])
    _show(agent, max(agent["seen"], agent["since"]), agent.get("seen_in", 0), out)


def _end_those_left_behind(agents: dict[str, Agent], step: Step, out: list[Transition]) -> None:
    """Transcripts, interrupts and crashes do not say that a subagent has stopped."""
    subagents = [agent for agent in agents.values() if agent["id"]]
    if not subagents:
        return
    at, calls = step.sort_at, [span for span in agents.get(MAIN, {}).get("spans", ()) if span["state"] == DELEGATING]
    returned = {span["key"]: span["end"] for span in calls if span["end"] is not None and span["end"] <= at}
    cut_short = step.kind == "interrupt" and len(calls) > len(returned)
    for agent in subagents:
        _sweep(agent, at, out)
        done = not agent.get("hooked") and (
            returned.get(agent.get("parent"), 0) >= agent["seen"] or (step.kind == "notice" and agent.get("spoke"))
        )
        silent = at - agent["seen"] > SILENCE and not agent["spans"]
        if done or silent or cut_short or step.kind in ("session_start", "session_end"):
            _stop_at_last_sign(agents.pop(agent["id"]), ENDED, out)


def _span(state: str, start: int, start_in: int, end: int | None, end_in: int) -> Span:
    """`start_in` and `end_in` are the positions of the events that told of each."""
    end = None if end is None else max(start, end)
    return {"state": state, "start": start, "start_in": start_in, "end": end, "end_in": end_in, "call": False}


def _spans_of_call(call: Call) -> list[Span]:
    end_in = (call.positions("result") or call.positions()[-1:] or [call.position])[0]
    spans = [_span(state_of_tool(call.tool), call.sort_at, call.position, call.ended_at, end_in)]
    if wait := approval_wait(call):
        asked_in = (call.positions("prompt") or [call.position])[0]
        spans.append(_span(AWAITING_PERMISSION, wait[0], asked_in, wait[1], end_in))
    for span in spans:
        span.update(call=True, key=call.key, tool=call.tool, batch=call.batch)
    return spans


def approval_wait(call: Call) -> tuple[int, int | None] | None:
    """When a call began to wait for a person's approval, and when it got an answer."""
    if call.traits.asks_the_user:
        return None
    asked, waited = call.approval.asked_at, call.wait_ms
    if asked is None and call.approval.prompts == "hidden" and call.gate.in_effect == "ask":
        # The host does not report its prompts, but it does show the gate's.
        asked = call.sort_at
        waited = call.ended_at and max(0, (call.ended_at - asked) / 1000 - (call.reported_ms or 0))
    if asked is None and not waited:
        return None
    start = max(asked or 0, call.sort_at)
    if call.ended_at is None:
        # A call that shows signs of running was approved, though they may not say when.
        return start, start + round(waited * 1000) if waited else start if call.approval.ran else None
    end = call.ended_at if waited is None else min(call.ended_at, start + round(waited * 1000))
    return start, max(start, end)


def _top_span(agent: Agent, at: int) -> Span | None:
    """Of parallel calls, the oldest that waits for a person, or else the newest."""
    spans: list[Span] = agent["spans"]
    top = None
    for span in spans:
        if span["start"] <= at and (span["end"] is None or at < span["end"]):
            if span["state"] in WAITING:
                return span
            top = span
    return top


def _state_at(agent: Agent, at: int) -> str:
    span = _top_span(agent, at)
    return str(span["state"] if span else agent["rest"])


def _show(agent: Agent, at: int, position: int, out: list[Transition]) -> None:
    agent["clock"] = at
    if (state := _state_at(agent, at)) != agent["state"]:
        agent.update(state=state, since=at)
        out.append({"agent_id": agent["id"], "state": state, "at": at, "position": position})


def _sweep(agent: Agent, until: int, out: list[Transition]) -> None:
    """Pass every start and end of a span up to `until`."""
    if not agent["spans"]:
        return
    edges = [(span[edge], span[f"{edge}_in"]) for span in agent["spans"] for edge in ("start", "end")]
    for at, position in sorted(edge for edge in edges if edge[0] is not None and agent["clock"] < edge[0] <= until):
        _show(agent, at, position, out)
        agent.update(seen=at, seen_in=position)
    agent["spans"] = [span for span in agent["spans"] if span["end"] is None or span["end"] > until]


def present(state: State) -> dict[str, Any]:
    """The session after its newest event, and as `tail` the transitions not yet written out."""
    tail: list[Transition] = []
    agents: list[Agent] = []
    for _, stored in sorted(state["agents"].items()):
        agent = dict(stored)
        _sweep(agent, _FOREVER, tail)
        top = _top_span(agent, _FOREVER) or {}
        shown = {name: agent.get(name) for name in ("id", "type", "state", "since", "seen")}
        agents.append({**shown, "key": top.get("key"), "tool": top.get("tool"), "waits": _waits(agent)})
    if not agents:
        return {}
    waiting = [agent for agent in agents if agent["state"] in WAITING]
    lead = min(waiting, key=lambda agent: agent["since"]) if waiting else agents[0]
    last_at = max(state["last_at"], *(agent["seen"] for agent in agents))
    return {
        **{name: lead[name] for name in ("state", "since", "key")},
        "last_at": last_at,
        "agents": agents,
        "tail": tail,
    }


def _waits(agent: Agent) -> list[str]:
    return [span["key"] for span in agent["spans"] if span["state"] in WAITING]


REDUCER = Reducer("activity", 2, _start, _advance)
