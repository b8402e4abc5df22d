"""Folds a session's steps into the health of its main agent and of each subagent."""

from ...events.own import ContextInjected, DreamTriggered, FileChangeTracked, MetricsRecorded
from ..checks.shell_words import simple_commands
from ..engine.reducer import Reducer, Row, State
from ..steps.call import Call
from ..steps.step import Note, SessionEnd, Step
from .bands import CRITICAL, HEALTHY, identity_status
from .findings import COMPLAINTS, new_evidence, weigh
from .measures import forecast, measure, new_lane
from .setbacks import CLEAN, SETBACK, WINDOW, Lane, changes_something, complained_of, interrupted, is_by_a_person, judge
from .signatures import digest

STEPS_TABLE = "consciousness_steps"
MOST_SUBAGENTS = 12
_DRIFT_STEP, _MOST_DRIFT, _DRIFT_KEPT = 10, 35, 0.85
_KNOWN_FILES = 48
_PLANNING_TOOLS = frozenset({"TodoWrite", "TaskCreate", "TaskUpdate", "ExitPlanMode"})
_ONCE_A_CRISIS = ("dream", "warning", "crisis", "alarm", "stop")
_SEPARATORS = str.maketrans(dict.fromkeys("/\\\"'`()[]:,;@=", " "))


def _start() -> State:
    totals = {"friction": 0.0, "lowest_ic": 1.0, "setbacks": 0, "crises": 0}
    return {"lanes": {"": new_lane()}, "changes": 0, "evidence": new_evidence(), **totals}


def _advance(state: State, step: Step) -> list[Row]:
    lanes = state["lanes"]
    lane = lanes.get(step.agent_id) or new_lane()
    phasors = ""
    is_complaint = any(finding["kind"] in COMPLAINTS for finding in weigh(state["evidence"], step))
    if isinstance(step, Call):
        phasors = _call(state, lane, step) if step.outcome != "unknown" and not step.pruned else ""
    elif isinstance(step, Note):
        _own_event(state, lane, step)
    elif step.kind == "interrupt" and not lane["halted"]:
        phasors = interrupted(lane, step)
        _halt(state, lane, phasors)
    elif step.kind in ("prompt", "briefing", "compaction", "command"):
        _new_context(state, lane, step)
    if step.kind == "prompt" and (excusable := lane.pop("excusable", None)):
        _excuse(state, lane, *excusable)
    if is_complaint and not phasors:
        phasors = complained_of(lane, step)
        _turn_purpose(lane)
    if phasors:
        _score(state, lane, phasors)
    if step.agent_id and step.agent_id not in lanes and (phasors or step.kind == "briefing"):
        _admit(lanes, step.agent_id, lane)
    elif step.agent_id and step.kind == "subagent_stop" and not lane["in_episode"]:
        lanes.pop(step.agent_id, None)
    if isinstance(step, SessionEnd) and step.reason != "clear":
        state["unclosed"] = step.ref
    row = {"position": step.position, "agent_id": step.agent_id or None, "r": lane["r"], "ic": lane["ic"]}
    return [(STEPS_TABLE, {**row, "phasors": phasors or None})]


def _call(state: State, lane: Lane, call: Call) -> str:
    phasors = judge(lane, call, state["changes"])
    if changes_something(call):
        state["changes"] += 1
        lane["changed_at"] = lane["steps"]
    if phasors:
        lane["halted"] = False
        lane.pop("excusable", None)
        _note_work(lane, call)
        if call.flag == "interrupted" or (call.outcome == "denied" and is_by_a_person(call)):
            _halt(state, lane, phasors)
    # The interrupt that follows a refusal is the same setback, and the one that hands over a plan is none.
    if call.outcome == "denied" or call.carried_out_in:
        lane["halted"] = True
    return phasors


def _halt(state: State, lane: Lane, phasors: str) -> None:
    """A person stopped the agent: evidence that its purpose is not theirs, until they say what they want."""
    if phasors == SETBACK:
        lane["excusable"] = [lane["window"], lane["drift"], state["friction"], state["lowest_ic"]]
    lane["halted"] = True
    _turn_purpose(lane)


def _turn_purpose(lane: Lane) -> None:
    lane["drift"] = min(_MOST_DRIFT, lane["drift"] + _DRIFT_STEP)


def _excuse(state: State, lane: Lane, window: str, drift: int, friction: float, lowest_ic: float) -> None:
    """A prompt followed the halt, so the person was steering. If its words complain, they count in its place."""
    *others, last = lane["troubles"]
    # A refusal stays on record, so that the same call asked for again is known.
    last = last | {"times": last["times"] - 1, "positions": last["positions"][:-1]}
    lane.update(window=window, drift=drift, troubles=[*others, last])
    state.update(friction=friction, lowest_ic=lowest_ic, setbacks=state["setbacks"] - 1)
    measure(lane)


def _new_context(state: State, lane: Lane, step: Step) -> None:
    """After this, to look again or to take an edit back may be just what was wanted."""
    state["changes"] += 1
    lane["edits"] = ""
    lane["troubles"] = [one | {"run": 0} if one["kind"] == "repeated" else one for one in lane["troubles"]]
    if step.kind == "compaction":
        lane["known"] = ""
        _turn_purpose(lane)
        measure(lane)
    elif step.kind == "prompt":
        lane["troubled_turn"] = False
        # Transcripts do not say when a subagent ends.
        lanes = state["lanes"].items()
        state["lanes"] = {name: one for name, one in lanes if not name or one["ic"] < 1 or one["counts"]}
    _learn(lane, _files_named(step.text))


def _score(state: State, lane: Lane, phasors: str) -> None:
    miss = (forecast(lane) - (phasors != CLEAN)) ** 2
    lane["misses"] = [*lane["misses"][1 - WINDOW :], round(miss * 100)]
    lane["window"] = (lane["window"] + phasors)[-WINDOW:]
    lane["steps"] += 1
    if phasors == CLEAN:
        lane["drift"] = int(lane["drift"] * _DRIFT_KEPT)
    else:
        lane["troubled_turn"] = True
        state["setbacks"] += 1
    if lane["troubles"]:
        lane["troubles"] = [one for one in lane["troubles"] if lane["steps"] - one["step"] <= 2 * WINDOW]
    measure(lane)
    status = identity_status(lane["ic"])
    if status == HEALTHY:
        lane.update(in_episode=False, done=[])
    elif status == CRITICAL and not lane["in_episode"]:
        lane["in_episode"] = True
        state["crises"] += 1
    # How often things went wrong, and how deep each fall was.
    state["friction"] = round(state["friction"] + (phasors != CLEAN) + 10 * (1 - lane["ic"]) ** 2, 2)
    state["lowest_ic"] = min(state["lowest_ic"], lane["ic"])


def _own_event(state: State, lane: Lane, step: Note) -> None:
    """What was already said or done. These events keep their place when a transcript rewrites the steps around them,
    so their count names a crisis more surely than any step could."""
    event = step.event
    topic = "dream" if isinstance(event, DreamTriggered) else event.topic if isinstance(event, ContextInjected) else ""
    is_for_another_reason = isinstance(event, DreamTriggered) and event.reason != "crisis"
    if isinstance(event, FileChangeTracked):
        state["changes"] += 1
    elif isinstance(event, MetricsRecorded):
        state.pop("unclosed", None)
    elif isinstance(event, ContextInjected) and topic == "brief":
        lane["briefed"] = event.data.status or HEALTHY
    elif topic not in _ONCE_A_CRISIS:
        return
    elif topic not in lane["done"] and (lane["in_episode"] or not is_for_another_reason):
        lane["done"] = [*lane["done"], topic]
    if topic:
        lane["counts"][topic] = lane["counts"].get(topic, 0) + 1


def _admit(lanes: dict[str, Lane], agent_id: str, lane: Lane) -> None:
    if len(lanes) > MOST_SUBAGENTS:
        # The healthiest has the least to lose, unless all are troubled: then the oldest goes.
        del lanes[max(filter(None, lanes), key=lambda name: lanes[name]["ic"] == 1)]
    lanes[agent_id] = lane


def _note_work(lane: Lane, call: Call) -> None:
    """Each call leaves seven characters: what it worked on, in which area, and how far it built on earlier work."""
    if call.path:
        area, _, name = call.path.rpartition("/")
        target, named = call.path, [digest(name, 3)]
    elif call.traits.runs_command:
        words = next((words for words in simple_commands(call.subject) if words[0] != "cd"), ("",))
        target, area, named = " ".join(words[:2]), words[0], _files_named(call.subject)
    else:
        target, area, named = call.tool + call.subject, call.tool, []
    target, area = digest(target, 3), digest(area, 3)
    work, known = lane["work"].split(), lane["known"].split()
    follows_a_change = call.traits.runs_command and lane["steps"] - lane["changed_at"] == 1
    builds = call.tool in _PLANNING_TOOLS or follows_a_change or any(name in known for name in named)
    halves = 2 if builds or any(one[:3] == target for one in work) else int(any(one[3:6] == area for one in work))
    lane["work"] = " ".join([*work[1 - WINDOW :], f"{target}{area}{halves}"])
    if call.tool in _PLANNING_TOOLS:
        named = _files_named(str(call.input))
    if call.outcome == "ok":
        _learn(lane, named)


def _files_named(text: str) -> list[str]:
    words = (word.rstrip(".?!") for word in text[:2000].translate(_SEPARATORS).split() if "." in word)
    return [digest(word, 3) for word in words if "." in word]


def _learn(lane: Lane, names: list[str]) -> None:
    if names:
        known = [name for name in lane["known"].split() if name not in names]
        lane["known"] = " ".join([*known, *dict.fromkeys(names)][-_KNOWN_FILES:])


HEALTH = Reducer("consciousness", 4, _start, _advance)
