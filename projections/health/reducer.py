"""Folds a session's steps into a health score for each agent, which falls with failures, refusals and complaints.

Each agent has a "lane" with marks ("phasors") for its latest steps: clean, slip or setback. They give the score r,
and IC is r lowered by drift off course. A crisis begins when IC falls into the Critical band.
"""

from ...events.own import ContextInjected, DreamTriggered, FileChangeTracked, MetricsRecorded
from ..engine.reducer import Reducer, Row
from ..steps.call import Call
from ..steps.step import Note, SessionEnd, Step
from .bands import CRITICAL, HEALTHY, identity_status
from .findings import COMPLAINTS, keep, weigh
from .loops import fall, loop
from .measures import forecast, measure
from .setbacks import changes_something, is_by_a_person, judge, note_trouble
from .state import CLEAN, RELAPSE, SETBACK, WINDOW, BeforeHalt, Health, Lane, lane_of, new_health
from .work import files_named, learn_files, note_work

STEPS_TABLE = "consciousness_steps"
MOST_SUBAGENTS = 12
_DRIFT_STEP, _MOST_DRIFT, _DRIFT_KEPT = 10, 35, 0.85
_ONCE_A_CRISIS = ("dream", "warning", "crisis", "alarm", "stop")


def _advance(state: Health, step: Step) -> list[Row]:
    lanes = state["lanes"]
    lane = lane_of(state, step.agent_id)
    phasors, crises, interrupts = "", state["crises"], state["evidence"]["interrupts"]["count"]
    is_complaint = any(finding["kind"] in COMPLAINTS for finding in weigh(state["evidence"], step))
    if isinstance(step, Call):
        phasors = _call(state, lane, step) if step.outcome != "unknown" and not step.pruned else ""
    elif isinstance(step, Note):
        _own_event(state, lane, step)
    elif step.kind == "interrupt" and not lane["halted"]:
        note_trouble(lane, "interrupted", "", step)
        phasors = SETBACK
        _halt(state, lane, phasors)
    elif step.kind in ("prompt", "briefing", "compaction", "command"):
        _new_context(state, lane, step)
    if step.kind == "prompt" and lane["pre_halt"]:
        _excuse_halt(state, lane, lane["pre_halt"])
    if is_complaint and not phasors:
        note_trouble(lane, "complaint", "", step)
        phasors = SETBACK
        _add_drift(lane)
    if phasors:
        _score(state, lane, phasors)
    if step.agent_id and step.agent_id not in lanes and (phasors or step.kind == "briefing"):
        _admit(lanes, step.agent_id, lane)
    elif step.agent_id and step.kind == "subagent_stop" and not lane["in_episode"]:
        lanes.pop(step.agent_id, None)
    if state["crises"] > crises and (finding := fall(state, step)):
        keep(state["evidence"], finding)
    if isinstance(step, SessionEnd) and step.reason != "clear":
        state["unclosed"] = step.ref
    row = {"position": step.position, "agent_id": step.agent_id or None, "r": lane["r"], "ic": lane["ic"]}
    is_interrupt = state["evidence"]["interrupts"]["count"] > interrupts
    return [(STEPS_TABLE, {**row, "phasors": phasors or None, "is_interrupt": is_interrupt})]


def _call(state: Health, lane: Lane, call: Call) -> str:
    is_a_change = changes_something(call)
    phasors = judge(lane, call, state["changes"], is_a_change)
    if phasors == RELAPSE and (finding := loop(lane, call)):
        keep(state["evidence"], finding)
    if is_a_change:
        state["changes"] += 1
        lane["changed_at"] = lane["steps"]
    if phasors:
        lane["halted"], lane["pre_halt"] = False, None
        note_work(lane, call)
        if call.flag == "interrupted" or (call.outcome == "denied" and is_by_a_person(call)):
            _halt(state, lane, phasors)
    # The host interrupts the agent after a refusal, and to hand a plan to a new session. Neither is a new setback.
    if call.outcome == "denied" or call.carried_out_in:
        lane["halted"] = True
    return phasors


def _halt(state: Health, lane: Lane, phasors: str) -> None:
    """Notes that a person stopped the agent. Until they say what they want, that counts as drift off course."""
    if phasors == SETBACK:
        lane["pre_halt"] = BeforeHalt(window=lane["window"], drift=lane["drift"], lowest_ic=state["lowest_ic"])
    lane["halted"] = True
    _add_drift(lane)


def _add_drift(lane: Lane) -> None:
    lane["drift"] = min(_MOST_DRIFT, lane["drift"] + _DRIFT_STEP)


def _excuse_halt(state: Health, lane: Lane, before: BeforeHalt) -> None:
    """Takes back the setback of a halt that a prompt has followed, because the person was only steering."""
    # The trouble itself is kept, so that a refused call is recognised if the agent asks for it again.
    trouble = lane["troubles"][-1]
    trouble["times"], trouble["positions"] = trouble["times"] - 1, trouble["positions"][:-1]
    lane["window"], lane["drift"], lane["pre_halt"] = before["window"], before["drift"], None
    state["lowest_ic"] = before["lowest_ic"]
    state["setbacks"] -= 1
    measure(lane)


def _new_context(state: Health, lane: Lane, step: Step) -> None:
    """Forgets repeats and edits. After a prompt or a compaction, to repeat a call or undo an edit may be right."""
    state["changes"] += 1
    lane["edits"] = []
    for trouble in lane["troubles"]:
        if trouble["kind"] == "repeated":
            trouble["streak"] = 0
    if step.kind == "compaction":
        lane["files"] = []
        _add_drift(lane)
        measure(lane)
    elif step.kind == "prompt":
        lane["troubled_turn"] = False
        # Transcripts do not say when a subagent ends, so untroubled subagents are dropped at the next prompt.
        lanes = state["lanes"].items()
        state["lanes"] = {agent: kept for agent, kept in lanes if not agent or kept["ic"] < 1 or kept["counts"]}
    learn_files(lane, files_named(step.text))


def _score(state: Health, lane: Lane, phasors: str) -> None:
    miss = (forecast(lane) - (phasors != CLEAN)) ** 2
    lane["misses"] = [*lane["misses"][1 - WINDOW :], round(miss * 100)]
    lane["window"] = (lane["window"] + phasors)[-WINDOW:]
    lane["steps"] += 1
    if phasors == CLEAN:
        lane["drift"] = int(lane["drift"] * _DRIFT_KEPT)
    else:
        lane["troubled_turn"] = True
        state["setbacks"] += 1
    lane["troubles"] = [trouble for trouble in lane["troubles"] if lane["steps"] - trouble["last_step"] <= 2 * WINDOW]
    measure(lane)
    status = identity_status(lane["ic"])
    if status == HEALTHY:
        lane["in_episode"], lane["done"] = False, []
    elif status == CRITICAL and not lane["in_episode"]:
        lane["in_episode"] = True
        state["crises"] += 1
    state["lowest_ic"] = min(state["lowest_ic"], lane["ic"])


def _own_event(state: Health, lane: Lane, step: Note) -> None:
    """Notes what Hookledger has already said or done, so that hooks do each thing once in a crisis.

    A crisis is identified by the count of these events, because a transcript read later may change its other steps.
    """
    match event := step.event:
        case FileChangeTracked():
            state["changes"] += 1
        case MetricsRecorded():
            state["unclosed"] = None
        case DreamTriggered():
            # Outside a crisis, a dream that was asked for must not use up the next crisis's own.
            _count(lane, "dream", is_done=lane["in_episode"] or event.reason == "crisis")
        case ContextInjected(topic="brief"):
            lane["briefed"] = event.data.status or HEALTHY
            _count(lane, "brief", is_done=False)
        case ContextInjected() if event.topic in _ONCE_A_CRISIS:
            _count(lane, event.topic, is_done=True)


def _count(lane: Lane, topic: str, *, is_done: bool) -> None:
    lane["counts"][topic] = lane["counts"].get(topic, 0) + 1
    if is_done and topic not in lane["done"]:
        lane["done"].append(topic)


def _admit(lanes: dict[str, Lane], agent_id: str, lane: Lane) -> None:
    if len(lanes) > MOST_SUBAGENTS:
        # The oldest untroubled subagent makes room, or if all are troubled, the oldest of all.
        del lanes[max(filter(None, lanes), key=lambda name: lanes[name]["ic"] == 1)]
    lanes[agent_id] = lane


HEALTH = Reducer("consciousness", 6, new_health, _advance)
