"""The server checks the chain but cannot unpack a body, so its clients check bodies and their index columns."""

from ..store.envelope import Event, Labels
from ..store.verify import true_labels
from .log import TeamLog


def sound_labels(event: Event) -> Labels | None:
    """What this release makes of a body. None for one that is missing, altered or no body at all."""
    try:
        return true_labels(event, data) if (data := event.intact_data()) else None
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def mend_labels(team: TeamLog) -> int:
    """Recompute index columns that another release, or a writer, got wrong. Returns how many events had such."""
    with team.reading():
        found = ((event, sound_labels(event)) for event in team.read())
        wrong = {event.position: labels for event, labels in found if labels and labels != event.labels}
    with team.writing("log"):
        team.relabel(wrong)
    return len(wrong)
