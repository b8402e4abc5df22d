"""Gives the agent the "pulse", a summary of the rules and alerts in its project's `_brain_v1/` folder.

The pulse is given at a session's start, after a compaction and when the folder's settings change, and is also saved as
`cortex.yaml`. This module also adds new alerts to a prompt, and a reminder before a compaction.
"""

from collections.abc import Iterator
from contextlib import suppress

from ....events.facts import CompactionStarted, Prompted, SessionStarted
from ....events.own import BrainRead, PulseDue, PulseGiven
from ....events.store.envelope import Event
from ....events.system.errors import FileError
from ....events.system.home import Home
from ....projections.engine.live import ViewsBehind
from ....projections.vitals.brain_state import Strain, assess, attention_notice, pulse, without_age
from ....projections.vitals.cortisol import live_strain
from ...brain.workspace import read_brain, read_core_files
from ..advice import Advice, Hook, is_caused_by
from .cortex import CORTEX, write_cortex
from .markers import is_pulse_due, last_marker
from .readings import record_if, record_reading

REMINDER = (
    "_brain: if homeostasis.yaml or vitals.yaml changed, their values need injecting afresh after compaction. "
    "Hookledger injects them at the next hook that can carry context."
)
_START_RACE_MICROS = 5_000_000


def advise_on_workspace(hook: Hook, workspace: str) -> Iterator[Advice]:
    """Yields the pulse, alerts or reminder that this hook is due, and logs any change in the brain's files."""
    facts, home = {type(fact): fact for fact in hook.reading.facts}, hook.log.home
    if CompactionStarted in facts:
        hook.record(PulseDue(), f"{hook.event.key}/pulse-due")
        yield Advice.of({"topic": "brain-reminder", "context" if hook.can.context else "message": REMINDER})
        return
    brain, at = read_brain(home, workspace), hook.reading.at or hook.event.recorded_at
    yield from (Advice(topic="brain", problem=text) for text in (*brain.problems, read_core_files(home)[1]) if text)
    record_reading(hook.log, BrainRead(project=hook.project, read_at=at), brain, hook.record)
    strain = Strain()
    with suppress(ViewsBehind):  # the files' own values must not wait for a rebuild
        strain = live_strain(hook.views, hook.project, at)
    values = assess(brain, strain, at)

    start = facts.get(SessionStarted)
    source = start.source if isinstance(start, SessionStarted) else ""
    marker = PulseGiven(digest=brain.digest, at_start=bool(start))
    given = record_if(hook.log, lambda: _needs_pulse(hook, brain.digest, source), lambda: hook.record(marker))
    if given := given or _marked_by_the_worker(hook):
        try:
            write_cortex(workspace, hook.reading.session_id, values)
        except FileError as error:
            yield Advice(topic="brain", problem=str(error))
        except OSError as error:
            yield Advice(topic="brain", problem=f"{workspace}/{CORTEX} was not written: {error.strerror}.")
        yield Advice(topic="brain-pulse", context=pulse(values), once=given.ref)
    if Prompted in facts and (alerts := values["alerts"]):
        yield Advice(topic="brain-attention", context=attention_notice(alerts), once=" ".join(without_age(alerts)))


def _marked_by_the_worker(hook: Hook) -> Event | None:
    """Returns the pulse's marker if the worker recorded it for this hook, and then ran out of time to give it."""
    last = last_marker(hook, PulseGiven.type) if hook.handed_back else None
    return last if last and is_caused_by(last, hook.event) else None


def _needs_pulse(hook: Hook, digest: str, start_source: str) -> bool:
    last = last_marker(hook, PulseGiven.type)
    body = last.body() if last else None
    if last is None or body is None:
        return True
    given = PulseGiven.of(body["payload"])
    if given.digest != digest or is_pulse_due(hook):
        return True
    if is_caused_by(last, hook.event):  # This hook is a retry, and its first run gave the pulse.
        return False
    # A host that does not wait for the start of a session can let its first prompt overtake it.
    overtaken = not given.at_start and abs(hook.event.recorded_at - last.recorded_at) < _START_RACE_MICROS
    return bool(start_source) and not (start_source == "startup" and overtaken)


def pulse_of_files(home: Home, workspace: str, at: int) -> str:
    return pulse(assess(read_brain(home, workspace), Strain(), at))
