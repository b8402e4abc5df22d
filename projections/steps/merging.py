"""Provides `Merge`, through which one event creates or updates the steps of its session, and keeps them in order.

A step is one thing that happened, such as a prompt or a tool call. Both a hook and the agent's transcript may report
it, at different times, and `Merge` makes one step of the two reports.
"""

from typing import Any, Generic, Protocol, TypedDict, TypeVar

from ...events.facts import Reading
from ...events.sources.fields import text
from ...events.sources.places import project_of
from ...events.store.envelope import Event
from ...events.store.speakers import id_behind, is_imported
from ...events.system.keys import content_key
from ...events.system.records import filled, replace
from .call import Call, Citation, Role
from .step import Folders, Prompt, Span, Step

S = TypeVar("S", bound=Step)
T = TypeVar("T")
_PROBES_BEFORE_COUNTING = 8
MOST_CITATIONS = 50
_MOST_WAITING = 5000
_FOLDERS = tuple(Folders.__annotations__)


class StepStore(Protocol):
    """Holds one session's steps, and the named JSON values that the merge keeps between events."""

    def step(self, key: str) -> Step | None: ...
    def save(self, step: Step) -> None: ...
    def recall(self, name: str) -> Any: ...
    def remember(self, name: str, value: Any) -> None: ...
    def of_session(self, session_id: str) -> "StepStore": ...
    def recall_shared(self, name: str) -> tuple[str, Any]: ...
    def share(self, name: str, value: Any) -> None: ...


class Memo(Generic[T]):
    """Declares one kind of value that the merge keeps between events, and its type, which must be plain JSON data."""

    def __init__(self, name: str) -> None:
        self.name = name


class Turn(TypedDict, total=False):
    turn: str
    """The key of the step that opened the turn, which may be a notice from the host."""
    prompt: str
    """The key of the latest prompt that a person typed."""


class Lane(Turn, total=False):
    """Where one agent stands as one source sees it. Within a lane, the order of arrival is the true order."""

    at: int
    mode: str
    prompt_id: str
    is_undated: bool
    """True while none of its records has had a time."""
    stopped: bool
    last_message: str
    compacting: str
    """The key of a compaction that has started and not yet ended."""
    compacted: bool
    """True if a session's start has closed the compaction, and the host has still to report its end."""


class Inheritance(TypedDict, total=False):
    """The prompt and permission mode that a subagent has from the call that started it. Its own records lack both."""

    prompt: str
    mode: str
    waiting: list[str]
    """The keys of the steps that still lack them, because that call's file has not been read yet."""


INHERITED = Memo[Inheritance]("inherited")
"""By the subagent's id."""
TURNS = Memo[Turn]("turn")
"""Each turn by its prompt's id."""
_LANES = Memo[Lane]("lane")
_STEPS_SO_FAR = Memo[int]("steps")
_NEXT_ALIKE = Memo[int]("next_alike")


class Merge:
    """One event on its way into a session. A method that returns a changed step leaves it to the caller to `save`."""

    def __init__(self, store: StepStore, event: Event, reading: Reading, *, in_turn: bool = True) -> None:
        """Without `in_turn`, the event may change steps but has no place of its own in the session's order."""
        self.store, self.event, self.reading = store, event, reading
        self.lane: Lane = {}
        self.at = self.sort_at = event.recorded_at if reading.at is None else reading.at
        if in_turn:
            self._enter_lane()

    def _stored_lane(self) -> Lane:
        reading = self.reading
        name = f"{'hook' if reading.source == 'own' else reading.source}:{reading.agent_id}{reading.strand}"
        self.remember(_LANES, lane := self.recall(_LANES, name) or {}, name)
        return lane

    def change_mode(self, mode: str) -> None:
        """Sets the permission mode of the agent's later steps. The event needs no time, and no place in the order."""
        self._stored_lane()["mode"] = mode

    def _enter_lane(self) -> None:
        reading, lane = self.reading, self._stored_lane()
        self.lane = lane
        latest = lane.get("at", 0)
        if reading.at is not None:
            lane.pop("is_undated", None)
        elif not latest:
            lane["is_undated"] = True
        if reading.at is None and latest:
            self.at = latest
        self.sort_at = self.at if reading.context.get("spooled") else max(self.at, latest + 1)
        lane["at"] = max(self.sort_at, latest)
        if reading.mode:
            lane["mode"] = reading.mode
        if reading.prompt_id and reading.prompt_id != lane.get("prompt_id"):
            lane["prompt_id"] = reading.prompt_id
            if turn := self.recall(TURNS, reading.prompt_id):
                lane["turn"], lane["prompt"] = turn["turn"], turn["prompt"]
        self.inherit()

    def inherit(self) -> None:
        """Gives a subagent's lane the prompt and mode that it lacks, once they are known."""
        agent_id, lane = self.reading.agent_id, self.lane
        if agent_id and "prompt" in (inherited := self.recall(INHERITED, agent_id) or Inheritance()):
            lane["prompt"] = lane.get("prompt") or inherited["prompt"]
            lane["mode"] = lane.get("mode") or inherited["mode"]

    @property
    def from_hook(self) -> bool:
        return self.reading.source == "hook"

    @property
    def prompt_key(self) -> str:
        return self.lane.get("prompt", "")

    def in_session(self, session_id: str) -> "Merge":
        """Lets this event change a step of another session."""
        return Merge(self.store.of_session(session_id), self.event, self.reading, in_turn=False)

    def recall(self, memo: Memo[T], key: str = "") -> T | None:
        value: T | None = self.store.recall(f"{memo.name}:{key}")
        return value

    def remember(self, memo: Memo[T], value: T | None, key: str = "") -> None:
        self.store.remember(f"{memo.name}:{key}", value)

    def recall_shared(self, memo: Memo[T], key: str) -> tuple[str, T | None]:
        """Returns the session that last shared the value, and the value."""
        return self.store.recall_shared(self._shared_name(memo, key))

    def share(self, memo: Memo[T], value: T, key: str) -> None:
        self.store.share(self._shared_name(memo, key), value)

    def _shared_name(self, memo: Memo[T], key: str) -> str:
        """Sessions share only within one ledger, so that no member of a team can change another's steps."""
        return content_key(self.event.origin, f"{memo.name}:{key}")[:20]

    def find(self, kind: type[S], key: str | None) -> S | None:
        step = self.store.step(key) if key else None
        return step if isinstance(step, kind) else None

    def save(self, step: S) -> S:
        """Stores a new or changed step, and returns it as stored. A step that did not change is the same object."""
        if step is not self.store.step(step.key):
            self.store.save(step := replace(step, updated=self.event.position))
        return step

    def new(self, step: S, key: str) -> S:
        """Returns the step with a place in the session, and with the event's values for those that it lacks."""
        reading, serial = self.reading, (self.recall(_STEPS_SO_FAR) or 0) + 1
        self.remember(_STEPS_SO_FAR, serial)
        common = Step(
            kind=step.kind,
            **self._place(),
            session_id=reading.session_id,
            recorded_as=id_behind(self.event, reading.session_id),
            imported=is_imported(self.event),
            key=key,
            position=self.event.position,
            ref=self.event.ref,
            is_undated=self.lane.get("is_undated", False),
            at=self.at,
            sort_at=self.sort_at,
            serial=serial,
            times={reading.source: Span(self.at)},
            agent_id=reading.agent_id,
            prompt_id=reading.prompt_id,
            prompt_key=self.prompt_key,
            mode=self.lane.get("mode", ""),
        )
        if agent_id := step.agent_id or reading.agent_id:
            self.await_inheritance(agent_id, key)
        values = vars(common) | vars(step)
        return type(step)(**{name: value for name, value in values.items() if value})

    def await_inheritance(self, agent_id: str, key: str) -> None:
        """Notes that a step is to get the subagent's prompt and mode, unless those are known already."""
        inherited = self.recall(INHERITED, agent_id) or Inheritance(waiting=[])
        if "waiting" in inherited and len(inherited["waiting"]) < _MOST_WAITING:
            inherited["waiting"].append(key)
            self.remember(INHERITED, inherited, agent_id)

    def add_once(self, step: Step) -> None:
        """Saves a step that only this event tells of."""
        self.save(self.new(step, f"{step.kind}:{self.event.ref}"))

    def add_paired(self, step: S, likeness: str) -> S:
        """Saves a step that has no id, such as a prompt. The nth equal step in hooks is paired with a transcript's nth.

        If the other source reported it first, that step takes from this one the values that it lacks.
        """
        family = "prompt" if isinstance(step, Prompt) else step.kind
        stem = f"{family}:{content_key(self.reading.agent_id, likeness)[:16]}"
        source, prompt_id = self.reading.source, self.reading.prompt_id
        number = self.recall(_NEXT_ALIKE, f"{source}:{stem}") or 0
        while known := self.find(type(step), f"{stem}:{number}"):
            is_of_another_turn = family == "prompt" and prompt_id and known.prompt_id not in ("", prompt_id)
            if source not in known.times and not is_of_another_turn:
                break
            number += 1
        # Where a step repeats often, a counter saves searching from the first one each time.
        if number >= _PROBES_BEFORE_COUNTING:
            self.remember(_NEXT_ALIKE, number + 1, f"{source}:{stem}")
        if known is None:
            return self.save(self.new(step, f"{stem}:{number}"))
        return self.save(filled(self.timed(known), **vars(step)))

    def timed(self, step: S, *, ending: bool = False) -> S:
        """Returns the step with this event's time as its start or end in this source. A step only moves earlier."""
        source = self.reading.source
        if source not in step.times:
            step = filled(
                step, agent_id=self.reading.agent_id, prompt_key=self.prompt_key, mode=self.lane.get("mode", "")
            )
            # A hook saw the folders as they were then, so its word replaces a transcript's.
            if self.from_hook:
                step = replace(self._placed(step), mode=self.reading.mode or step.mode)
        started, ended = step.span_in(source)
        if ending and ended is None:
            ended = self.at
        elif not ending and started is None:
            started = self.at
        times = {**step.times, source: Span(started, ended)}
        return replace(
            step,
            times=times,
            at=min(step.at, self.at),
            sort_at=min(step.sort_at, self.sort_at),
            ended_at=min((span.ended for span in times.values() if span.ended is not None), default=None),
        )

    def cited(self, call: Call, role: Role) -> Call:
        """Returns the call with this event among those behind it."""
        is_full, earlier = len(call.citations) >= MOST_CITATIONS, call.citations
        if self.event.position in call.positions() or (is_full and role != "poll"):
            return call
        if is_full:  # the last poll has the exit code and any error, so it takes the place of the one before
            earlier = earlier[:-1]
        return replace(call, citations=[*earlier, Citation(self.event.position, role, self.reading.type)])

    def _placed(self, step: S) -> S:
        place = {name: value for name, value in self._place().items() if value}
        place["folders"] = replace(step.folders, **vars(place.get("folders", step.folders)))
        return replace(step, **place)

    def _place(self) -> dict[str, Any]:
        """Returns the fields of a step that say where this event happened."""
        reading, context = self.reading, self.reading.context
        seen = {name: folder for name in _FOLDERS if name in context and (folder := text(context[name]))}
        project = text(project_of(context, reading.cwd))[:2000]
        return {
            "host": reading.host,
            "project": project,
            "cwd": reading.cwd,
            "branch": reading.branch,
            "folders": Folders(**seen),
        }
