"""Moves a copied ledger's newest events onto a new hash chain, so that both copies can push to a team's server.

A ledger records under an origin, the name of its chain. Two copies of one ledger would extend that chain differently,
so the copy that pushes second records its events since the split again, under a new origin.
"""

from collections.abc import Iterator

from ..own import Erased, OriginForked
from ..redaction.cleaning import Cleaner
from ..sources.reader import OWN
from ..system.errors import LedgerError
from ..system.machine import new_origin
from ..system.text import Json
from .envelope import Event, deflated, encode_body, seal_body
from .log import Log, Sealed, seal
from .maintenance import blank, move_digest
from .own_events import draft_of, is_permanent

_PAGE = 500
MOVED_BY = "import"
"""The `by` of the erasure that empties the old envelopes. A server never applies it to the other machine's events."""


def fork(log: Log, after: int) -> None:
    """Records the events past the sequence number `after` again under a new origin, in one transaction.

    Their old envelopes stay, without bodies, so that anchors and checkpoints of the old origin still hold.
    """
    with log.transaction():
        old = log.recording_origin()
        last = log.head(old)[0]
        log.begin_new_origin(*new_origin())
        refs: dict[str, str] = {}
        emptied = []
        for event in _events_of(log, old, after):
            (copy,) = log.chain([_copy_for_new_origin(event, refs, after)])
            refs[event.ref] = copy.ref
            move_digest(log, event.position, copy.position)
            if not is_permanent(event):
                emptied.append(event.position)
        forked = OriginForked(origin=old, after=after, moved=len(refs))
        notes = [forked, *([Erased(by=MOVED_BY, events={old: [(after + 1, last)]})] if emptied else ())]
        log.chain([seal(draft_of(note, Cleaner())) for note in notes])
        for start in range(0, len(emptied), _PAGE):
            blank(log, emptied[start : start + _PAGE])


def _events_of(log: Log, origin: str, after: int) -> Iterator[Event]:
    """Yields the origin's events past that sequence number, except those without a body."""
    while page := log.of_origin(origin, after, _PAGE):
        yield from (event for event in page if event.stored is not None)
        after = page[-1].sequence


def _copy_for_new_origin(event: Event, refs: dict[str, str], after: int) -> Sealed:
    """Returns the event as it is to be recorded anew. `refs` maps the refs of moved events to their new ones."""
    if event.intact_data() is None:
        raise LedgerError(f"The body at position {event.position} is altered. Run `hookledger verify`.")
    body_hash, stored = event.body_hash, deflated(event.stored or b"")
    body = event.body() if event.format == OWN else None
    if body and (renamed := _renamed(body, event.origin, refs, after)) != body:
        body_hash, stored = seal_body(encode_body(renamed["payload"], renamed["context"]))
    return Sealed(event.format, event.key, event.recorded_at, body_hash, stored, event.labels)


def _renamed(body: Json, old: str, refs: dict[str, str], after: int) -> Json:
    """Makes an own event cite the moved events by their new refs, and erase nothing past the fork."""
    payload, context = dict(body["payload"]), dict(body["context"])
    for part in (fields for fields in (payload, context) if isinstance(fields.get("cause"), str)):
        part["cause"] = refs.get(part["cause"], part["cause"])
    if payload.get("quotes"):
        payload["quotes"] = [refs.get(ref, ref) for ref in payload["quotes"]]
    if payload.get("type") == Erased.type and old in payload["events"]:
        shared = [[first, min(last, after)] for first, last in payload["events"][old] if first <= after]
        payload["events"] = payload["events"] | {old: shared}
    return body | {"payload": payload, "context": context}
