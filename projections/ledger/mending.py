"""Records corrupted event bodies as lost, so that the log verifies again and an import can bring the records back."""

from collections.abc import Sequence

from ...events.erasing.damage import drop_unsound_lines
from ...events.erasing.kept_outside import mend_erasures
from ...events.erasing.plans import Erasure
from ...events.own import BY_DAMAGE, Erased
from ...events.store.absences import Erasures
from ...events.store.envelope import Event
from ...events.store.log import Log
from .erasing import erase


def record_loss(log: Log, damaged: Sequence[Event]) -> None:
    """Erases what is left of the damaged bodies, since nobody could search it for a text to forget."""
    mended = mend_erasures(log)
    lost = [event for event in damaged if event.ref not in mended]
    drop_unsound_lines(log, lost)
    if any(event.labels.type == Erased.type for event in lost):
        # Nothing else explains the bodies that such an erasure had taken.
        erasures = Erasures(log)
        lost += [event for event in log.read() if event.stored is None and not erasures.covers(event)]
    sessions = {event.labels.session_id for event in lost if event.labels.session_id}
    erase(log, Erasure(BY_DAMAGE, {event.ref for event in lost}, sessions, {}))
