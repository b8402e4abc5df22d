"""Makes the placeholder that a session shows for an event whose body was altered or damaged."""

from ...events.facts import Noted, Reading
from ...events.sources.fields import name
from ...events.store.envelope import Event

DAMAGED_KIND = "damaged"
DAMAGED = "This event's body is altered or damaged, so it is not shown. Run `hookledger verify`."
PARTLY_DAMAGED = (
    "An event behind this step is altered or damaged. Only what was read from it earlier is shown, which may be cut."
)


def stand_in(event: Event) -> Reading:
    """Returns what is folded in place of a damaged event. It uses the event's labels, and nothing from its body."""
    labels, told = event.labels, Noted("Damaged", {"type": "Damaged", "text": DAMAGED})
    at = labels.at if type(labels.at) is int and 0 <= labels.at <= event.recorded_at else event.recorded_at
    # Marking it as spooled (written late) keeps its time from changing the order of other steps.
    context = {"spooled": True, "start": labels.project}
    return Reading("own", told.type, at, name(labels.host), name(labels.session_id), facts=(told,), context=context)
