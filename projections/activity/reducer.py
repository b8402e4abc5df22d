"""Turns a session's steps into each agent's state over time, such as thinking or running a command. Hooks run it too.

Steps come in the order they began, each with its end if that is known. So an agent is a resting state (thinking or
idle) under a few spans (calls, waits, a compaction), and its transitions are written out once its next step shows that
nothing can come before them.
"""

from typing import NamedTuple, TypedDict

from ...events.system.text import Json
from ..engine.reducer import Reducer, Row
from ..steps.call import Call
from ..steps.step import Notification, SessionStart, Step, Subagent
from . import states
from .states import ENDED, IDLE, WAITING

TRANSITIONS = "activity_transitions"
SILENCE = 30 * 60_000_000
"""Work that shows no sign of life for this long is taken to have stopped at its last sign."""
MAIN = ""

_MOST_SPANS = 64
_FOREVER = 1 << 62
_WORK = frozenset({"prompt", "notice", "briefing", "message", "tool_call", "subagent"})
_KINDS = _WORK | {"stop", "interrupt", "subagent_stop", "compaction", "notification", "session_start", "session_end"}
_LAST_STEPS = ("session_end", "subagent_stop")
_DIALOGS = {"permission_prompt": states.AWAITING_PERMISSION, "elicitation_dialog": states.AWAITING_INPUT}


class Span(TypedDict):
    """A stretch of time in one state. `start_in` and `end_in` are the positions of the events that told of its ends."""

    state: str
    start: int
    start_in: int
    end: int | None
    end_in: int
    key: str | None
    tool: str | None
    """None unless the span belongs to a call."""
    batch: str


class Agent(TypedDict, total=False):
    id: str
    rest: str
    """The state that it is in when no span covers the moment."""
    spans: list[Span]
    state: str
    since: int
    clock: int
    """The time up to which its transitions have been written out."""
    seen: int
    seen_in: int
    """The time of its last sign of life, and the position of the event that gave it."""
    spoke_last: bool
    open_question: str
    """The key of a call that left a question for the user, and went on without the answer."""
    type: str
    parent_key: str
    is_hooked: bool
    """These three are known only of a subagent."""


class Activity(TypedDict):
    agents: dict[str, Agent]
    last_at: int


class Transition(NamedTuple):
    agent_id: str
    state: str
    at: int
    position: int


def _advance(activity: Activity, step: Step) -> list[Row]:
    if step.kind not in _KINDS or (isinstance(step, SessionStart) and step.source == "compact"):
        return []
    if isinstance(step, Call) and step.approval.review and not step.positions("request", "result", "poll"):
        return []  # only its review is known, which does not say how long it ran
    agents, at = activity["agents"], step.sort_at
    out: list[Transition] = []
    activity["last_at"] = max(activity["last_at"], at, step.ended_at or 0)
    if not step.agent_id:
        _end_subagents_left_behind(agents, step, out)
    is_already_over = step.agent_id and step.kind in _LAST_STEPS
    is_mere_news = isinstance(step, Notification) and step.topic not in _DIALOGS
    if step.agent_id in agents or not (is_already_over or is_mere_news):
        agent = agents.setdefault(
            step.agent_id, Agent(id=step.agent_id, rest=IDLE, state="", since=at, seen=at, spans=[])
        )
        _pass_time(agent, at, out)
        if isinstance(step, Notification):
            _take_notification(agents, agent, step)
        else:
            _take_step(agent, step, out)
        _note_state(agent, at, step.position, out)
        if agent["rest"] == ENDED and step.agent_id:
            del agents[step.agent_id]
    return [(TRANSITIONS, {**change._asdict(), "number": number}) for number, change in enumerate(out)]


def _take_step(agent: Agent, step: Step, out: list[Transition]) -> None:
    kind = step.kind
    if kind in ("prompt", "notice", "session_start") and agent["state"] not in ("", ENDED):
        _mend_lost_ending(agent, step, out)
    agent["spans"] = [span for span in agent["spans"][-_MOST_SPANS:] if _outlasts(span, step)]
    agent.update({"seen": step.sort_at, "seen_in": step.position, "spoke_last": kind == "message"})
    if kind in _WORK:
        agent["rest"] = states.THINKING
    elif kind != "compaction":
        agent.update({"rest": ENDED if kind in _LAST_STEPS else IDLE, "spans": []})
    elif agent["rest"] == ENDED:
        agent["rest"] = IDLE
    if isinstance(step, Call):
        agent["spans"] += _spans_of_call(step)
    elif kind == "compaction":
        agent["spans"].append(_span(states.COMPACTING, step.sort_at, step.position, step.ended_at, step.updated))
    elif isinstance(step, Subagent):
        parent_key = step.parent_key or f"call:{step.tool_use_id}"
        agent.update({"type": step.agent_type, "parent_key": parent_key, "is_hooked": step.is_hooked})
    _follow_open_question(agent, step)


def _follow_open_question(agent: Agent, step: Step) -> None:
    """An agent that has left a question waits for the answer whenever it sleeps or ends its turn."""
    if step.kind in ("prompt", "interrupt", "session_start", *_LAST_STEPS):
        agent.pop("open_question", None)
    elif isinstance(step, Call) and step.traits.leaves_a_question and step.outcome in ("ok", "unknown"):
        agent["open_question"] = step.key
    elif (key := agent.get("open_question")) and (step.kind == "stop" or _is_sleep(step)):
        end = step.ended_at if _is_sleep(step) else None
        agent["spans"].append(
            _span(states.AWAITING_INPUT, step.sort_at, step.position, end, step.updated) | {"key": key}
        )


def _is_sleep(step: Step) -> bool:
    return isinstance(step, Call) and step.tool == "sleep"


def _outlasts(span: Span, step: Step) -> bool:
    """True if the span survives this step. One with no recorded end stops with its turn, or at the next batch."""
    batch = step.batch if isinstance(step, Call) else ""
    is_same_batch = not span["batch"] or batch in ("", span["batch"])
    goes_on = step.kind in ("tool_call", "message", "subagent")
    return span["end"] is not None or (goes_on and span["tool"] is not None and is_same_batch)


def _take_notification(agents: dict[str, Agent], agent: Agent, step: Notification) -> None:
    """Applies a host's notification, but only if it is the first sign that the session waits for a person."""
    if agent["rest"] == ENDED or any(_state_at(other, step.sort_at) in WAITING for other in agents.values()):
        return
    if step.topic == "idle_prompt":
        agent.update({"rest": IDLE, "spans": []})
    elif step.topic in _DIALOGS:
        end, end_in = min(((span["end"], span["end_in"]) for span in agent["spans"] if span["end"]), default=(None, 0))
        agent["spans"].append(_span(_DIALOGS[step.topic], step.sort_at, step.position, end, end_in) | {"key": step.key})


def _mend_lost_ending(agent: Agent, step: Step, out: list[Transition]) -> None:
    """Ends the last turn at its last sign of life, if that turn or the whole process stopped without an event."""
    restarted = isinstance(step, SessionStart) and step.source == "resume"
    long_ago = step.sort_at - agent["seen"] > SILENCE and agent["state"] not in WAITING
    if restarted or long_ago or (agent.get("spoke_last") and not agent["spans"]):
        _stop_at_last_sign(agent, ENDED if restarted else IDLE, out)


def _stop_at_last_sign(agent: Agent, rest: str, out: list[Transition]) -> None:
    agent.update({"rest": rest, "spans": []})
    _note_state(agent, max(agent["seen"], agent["since"]), agent.get("seen_in", 0), out)


def _end_subagents_left_behind(agents: dict[str, Agent], step: Step, out: list[Transition]) -> None:
    """Ends the subagents that a step of the main agent shows to be over. Transcripts and crashes record no stop."""
    if not (subagents := [agent for agent in agents.values() if agent["id"]]):
        return
    at = step.sort_at
    calls = [span for span in agents.get(MAIN, {}).get("spans", ()) if span["state"] == states.DELEGATING]
    returned = {span["key"]: span["end"] for span in calls if span["end"] is not None and span["end"] <= at}
    cut_short = step.kind == "interrupt" and len(calls) > len(returned)
    for agent in subagents:
        _pass_time(agent, at, out)
        has_returned = returned.get(agent.get("parent_key"), 0) >= agent["seen"]
        done = not agent.get("is_hooked") and (has_returned or (step.kind == "notice" and agent.get("spoke_last")))
        silent = at - agent["seen"] > SILENCE and not agent["spans"]
        if done or silent or cut_short or step.kind in ("session_start", "session_end"):
            _stop_at_last_sign(agents.pop(agent["id"]), ENDED, out)


def _span(state: str, start: int, start_in: int, end: int | None, end_in: int) -> Span:
    end = None if end is None else max(start, end)
    return Span(state=state, start=start, start_in=start_in, end=end, end_in=end_in, key=None, tool=None, batch="")


def _spans_of_call(call: Call) -> list[Span]:
    end_in = (call.positions("result") or call.positions()[-1:] or [call.position])[0]
    spans = [_span(states.state_of_tool(call.tool), call.sort_at, call.position, call.ended_at, end_in)]
    if wait := approval_wait(call):
        asked_in = (call.positions("prompt") or [call.position])[0]
        spans.append(_span(states.AWAITING_PERMISSION, wait[0], asked_in, wait[1], end_in))
    return [span | {"key": call.key, "tool": call.tool, "batch": call.batch} for span in spans]


def approval_wait(call: Call) -> tuple[int, int | None] | None:
    """Returns when a call began to wait for a person's approval and when it got an answer, or None if it never did."""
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
    """Of the spans that cover this moment, returns the oldest that waits for a person, or else the newest."""
    top = None
    for span in agent["spans"]:
        if span["start"] <= at and (span["end"] is None or at < span["end"]):
            if span["state"] in WAITING:
                return span
            top = span
    return top


def _state_at(agent: Agent, at: int) -> str:
    span = _top_span(agent, at)
    return span["state"] if span else agent["rest"]


def _note_state(agent: Agent, at: int, position: int, out: list[Transition]) -> None:
    """Writes out a transition if the agent's state at this moment differs from its last."""
    agent["clock"] = at
    if (state := _state_at(agent, at)) != agent["state"]:
        agent.update({"state": state, "since": at})
        out.append(Transition(agent["id"], state, at, position))


def _pass_time(agent: Agent, until: int, out: list[Transition]) -> None:
    """Notes the agent's state at every start and end of a span up to `until`, and drops the spans that have ended."""
    edges = [(span["start"], span["start_in"]) for span in agent["spans"]]
    edges += [(span["end"], span["end_in"]) for span in agent["spans"] if span["end"] is not None]
    for at, position in sorted(edge for edge in edges if agent["clock"] < edge[0] <= until):
        _note_state(agent, at, position, out)
        agent.update({"seen": at, "seen_in": position})
    agent["spans"] = [span for span in agent["spans"] if span["end"] is None or span["end"] > until]


def present(activity: Activity) -> Json:
    """Describes the session after its newest event. `tail` has the transitions that are not yet written out."""
    tail: list[Transition] = []
    agents: list[Json] = []
    for _, stored in sorted(activity["agents"].items()):
        _pass_time(agent := stored.copy(), _FOREVER, tail)
        top = _top_span(agent, _FOREVER)
        waits = [span["key"] for span in agent["spans"] if span["state"] in WAITING]
        shown = {name: agent.get(name) for name in ("id", "type", "state", "since", "seen")}
        agents.append({**shown, "key": top and top["key"], "tool": top and top["tool"], "waits": waits})
    if not agents:
        return {}
    waiting = [agent for agent in agents if agent["state"] in WAITING]
    lead = min(waiting, key=lambda agent: agent["since"]) if waiting else agents[0]
    last_at = max(activity["last_at"], *(agent["seen"] for agent in agents))
    shown = {name: lead[name] for name in ("state", "since", "key")}
    return {**shown, "last_at": last_at, "agents": agents, "tail": [change._asdict() for change in tail]}


REDUCER = Reducer("activity", 5, lambda: Activity(agents={}, last_at=0), _advance)
