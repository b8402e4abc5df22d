"""Puts damage on record, so that the rest of the log stays usable and an import can bring the lost records back."""

from collections.abc import Sequence

from ...events.erasing.damage import drop_unsound_lines
from ...events.erasing.plans import Erasure, sequences_of
from ...events.own import BY_DAMAGE
from ...events.store.envelope import Event
from ...events.store.log import Log
from .erasing import erase


def record_loss(log: Log, damaged: Sequence[Event]) -> None:
    """What is left of their bodies goes, since nobody could search it for a text to forget."""
    drop_unsound_lines(log, damaged)
    sessions = {event.labels.session_id for event in damaged if event.labels.session_id}
    erase(log, Erasure(BY_DAMAGE, sequences_of(event.ref for event in damaged), sessions, {}))
