"""The projection that merges events into steps, and keeps them in the tables of `stored_steps.py`."""

from typing import Any

from ...events.store.reading import Recorded
from ..steps.call import Call
from ..steps.step import STEPS_VERSION, Step
from ..steps.timeline import apply_event
from .definition import Projection
from .rows import Rows
from .step_pages import PAGES
from .stored_steps import MEMORY, SHARED, STEPS


class _Store:
    """The `StepStore` of one session during a fold."""

    def __init__(self, rows: Rows, session_id: str) -> None:
        self._rows, self._session_id = rows, session_id

    def of_session(self, session_id: str) -> "_Store":
        return _Store(self._rows, session_id)

    def step(self, key: str) -> Step | None:
        row = self._rows.get(STEPS, self._session_id, key)
        return row["step"] if row else None

    def save(self, step: Step) -> None:
        row = {"session_id": self._session_id, "key": step.key, "kind": step.kind, "step": step}
        row |= {"sort_at": step.sort_at, "serial": step.serial, "updated": step.updated}
        row["gate"] = step.gate.verdict or None if isinstance(step, Call) else None
        self._rows.set(STEPS, (self._session_id, step.key), row)

    def recall(self, name: str) -> Any:
        row = self._rows.get(MEMORY, self._session_id, name)
        return row["value"] if row else None

    def remember(self, name: str, value: Any) -> None:
        self._rows.set(MEMORY, (self._session_id, name), {"session_id": self._session_id, "name": name, "value": value})

    def recall_shared(self, name: str) -> tuple[str, Any]:
        row = self._rows.get(SHARED, name)
        return (row["session_id"], row["value"]) if row else ("", None)

    def share(self, name: str, value: Any) -> None:
        self._rows.put(SHARED, {"name": name, "session_id": self._session_id, "value": value})


def _fold(recorded: Recorded, rows: Rows) -> None:
    reading = recorded.reading
    if reading.session_id:
        apply_event(_Store(rows, reading.session_id), recorded.event, recorded.payload, reading)


PROJECTION = Projection("steps", STEPS_VERSION, (STEPS, PAGES, MEMORY, SHARED), _fold)
