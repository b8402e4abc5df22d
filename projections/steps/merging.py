"""The means by which one event creates or changes steps. See docs/architecture.md for the order of steps."""

from typing import Any, Protocol

from ...events.facts import Reading
from ...events.sources.fields import text
from ...events.sources.places import project_of
from ...events.store.envelope import Event
from ...events.store.speakers import id_behind, is_imported
from ...events.system.keys import content_key
from .step import Folders, Role, Step

_PROBES = 8
_MOST_CITATIONS = 50


class StepStore(Protocol):
    """One session's steps, and the named values that the merge keeps between events."""

    def step(self, key: str) -> Step | None: ...
    def save(self, step: Step) -> None: ...
    def recall(self, name: str) -> Any: ...
    def remember(self, name: str, value: Any) -> None: ...
    def of_session(self, session_id: str) -> "StepStore": ...
    def recall_shared(self, name: str) -> tuple[str, Any]: ...
    def share(self, name: str, value: Any) -> None: ...


class Merge:
    session: dict[str, Any]
    lane: dict[str, Any]

    def __init__(self, store: StepStore, event: Event, reading: Reading, *, in_turn: bool = True) -> None:
        """Without `in_turn`, the event may change steps but has no place of its own in the session's order."""
        self.store, self.event, self.reading = store, event, reading
        if not in_turn:
            self.session, self.lane = {}, {}
            self.at = self.sort_at = event.recorded_at if reading.at is None else reading.at
            return
        self.session = self._open("session")
        # A lane is one agent as one source saw it: within it, arrival order is the true order.
        self.lane = self._open(f"lane:{'hook' if reading.source == 'own' else reading.source}:{reading.agent_id}")
        latest = self.lane.get("at", 0)
        self.at = reading.at if reading.at is not None else latest or event.recorded_at
        self.sort_at = self.at if reading.context.get("spooled") else max(self.at, latest + 1)
        self.lane["at"] = max(self.sort_at, latest)
        if reading.mode:
            self.lane["mode"] = reading.mode
        if reading.prompt_id and reading.prompt_id != self.lane.get("prompt_id"):
            self.lane.update(store.recall(f"turn:{reading.prompt_id}") or {}, prompt_id=reading.prompt_id)

    def _open(self, name: str) -> dict[str, Any]:
        value: dict[str, Any] = self.store.recall(name) or {}
        self.store.remember(name, value)
        return value

    def in_session(self, session_id: str) -> "Merge":
        """For an event that also tells of another session's step."""
        return Merge(self.store.of_session(session_id), self.event, self.reading, in_turn=False)

    def recall_shared(self, name: str) -> tuple[str, Any]:
        """The session that last shared it, and the value.

        Sessions share only within one ledger, so that no member of a team can change another's steps.
        """
        return self.store.recall_shared(content_key(self.event.origin, name)[:20])

    def share(self, name: str, value: Any) -> None:
        self.store.share(content_key(self.event.origin, name)[:20], value)

    def new(self, key: str, kind: str, **fields: Any) -> Step:
        reading = self.reading
        self.session["serial"] = self.session.get("serial", 0) + 1
        values = {
            "session_id": reading.session_id,
            "recorded_as": id_behind(self.event, reading.session_id),
            "imported": is_imported(self.event),
            "key": key,
            "kind": kind,
            "position": self.event.position,
            "ref": self.event.ref,
            "updated": self.event.position,
            "at": self.at,
            "sort_at": self.sort_at,
            "serial": self.session["serial"],
            "times": {reading.source: [self.at, None]},
            "agent_id": reading.agent_id,
            "prompt_id": reading.prompt_id,
            "prompt_key": self.lane.get("prompt"),
            "mode": self.lane.get("mode"),
            **self._place(Folders()),
            **fields,
        }
        step = Step(**{name: value for name, value in values.items() if value})
        self.store.save(step)
        return step

    def once(self, kind: str, **fields: Any) -> Step:
        """A step that only this event tells of."""
        return self.new(f"{kind}:{self.event.ref}", kind, **fields)

    def _place(self, folders: Folders) -> dict[str, Any]:
        context = self.reading.context
        seen = {name: value for name in Folders.__annotations__ if (value := text(context.get(name)))}
        return {
            "host": self.reading.host,
            "project": text(project_of(context, self.reading.cwd))[:2000],
            "cwd": self.reading.cwd,
            "branch": self.reading.branch,
            "folders": folders.replace(**seen),
        }

    def update(self, step: Step, **fields: Any) -> None:
        changed = False
        for name, value in fields.items():
            if getattr(step, name) != value:
                step.__dict__[name], changed = value, True
        if changed:
            step.updated = self.event.position
            self.store.save(step)

    def fill(self, step: Step, **fields: Any) -> None:
        """Set only what the step does not know yet."""
        for name, value in fields.items():
            if value and not getattr(step, name):
                step.__dict__[name], step.updated = value, self.event.position
                self.store.save(step)

    def learn(self, step: Step, **approval: object) -> None:
        self.update(step, approval=step.approval.fill(**approval))

    def cite(self, step: Step, role: Role) -> None:
        if self.event.position not in step.positions() and len(step.citations) < _MOST_CITATIONS:
            self.update(step, citations=[*step.citations, (self.event.position, role, self.reading.type)])

    def sight(self, step: Step, *, ending: bool = False) -> None:
        """Another source, or a later event, tells of this step. A step only ever moves earlier."""
        source = self.reading.source
        if source not in step.times:
            self.fill(
                step, agent_id=self.reading.agent_id, prompt_key=self.lane.get("prompt"), mode=self.lane.get("mode")
            )
            if source == "hook":  # it saw the folders as they were then
                seen = {**self._place(step.folders), "mode": self.reading.mode}
                self.update(step, **{name: value for name, value in seen.items() if value})
        started, finished = step.times.get(source, [None, None])
        if ending and finished is None:
            finished = self.at
        elif not ending and started is None:
            started = self.at
        times = {**step.times, source: [started, finished]}
        ended_at = min((end for _, end in times.values() if end is not None), default=None)
        self.update(
            step, times=times, at=min(step.at, self.at), sort_at=min(step.sort_at, self.sort_at), ended_at=ended_at
        )

    def paired(self, kind: str, likeness: object, family: str = "", **fields: Any) -> Step:
        """For things without an id: the nth alike in the hooks is the nth alike in the transcript."""
        stem = f"{family or kind}:{content_key(self.reading.agent_id, likeness)[:16]}"
        source, prompt_id = self.reading.source, self.reading.prompt_id
        # Where things repeat often, a counter saves searching from the first each time.
        counter = f"next:{source}:{stem}"
        number = self.store.recall(counter) or 0
        while step := self.store.step(f"{stem}:{number}"):
            other_turn = family == "prompt" and prompt_id and step.prompt_id not in ("", prompt_id)
            if source not in step.times and not other_turn:
                break
            number += 1
        if number >= _PROBES:
            self.store.remember(counter, number + 1)
        if step is None:
            return self.new(f"{stem}:{number}", kind, **fields)
        self.sight(step)
        self.fill(step, **fields)
        return step
