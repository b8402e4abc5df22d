"""What goes into a report."""

import io
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from ...events.config.shapes import as_data
from ...events.own import Erased, HooksInstalled, HooksRemoved, OriginForked, SettingsChanged
from ...events.proofs.notes import head_in
from ...events.proofs.sealed_exports import sealed_lines
from ...events.proofs.signing import Signer
from ...events.store.envelope import Event
from ...events.store.log_reader import Match
from ...events.store.speakers import Speakers
from ...events.system.clock import now, to_iso
from ...events.system.text import Json
from ...hooks.gate.policy.loading import merge_policy
from ...projections.engine.selection import Selection, iso_or_none
from ...projections.engine.views import Views
from ...projections.queries.audit import ANY_CALL, audited_steps, policy_event
from ...projections.queries.coverage import coverage
from ..audit import CSV_HEADER, whose
from ..output import counted, plain, write_csv
from ..risks.calls import with_risks
from .bundle import CHECKPOINTS, EVENTS, SUMMARY, write_bundle

_MOST_LISTED = 20
_CLOSING = """
To check this file, get the key from its owner by another way, and run:
  hookledger verify FILE.zip --key KEY
That shows that no part was changed since it was signed, and that each event is in its checkpoint's tree.
It does not show that the key's holder recorded truly, or put every event of the period in. A cosigned
checkpoint (--witness KEY) shows that they could not have rewritten the events after the witness saw them.
"""


def write_report(
    views: Views, selection: Selection, path: str, signer: Signer, sign: Callable[[], dict[str, str]]
) -> Json:
    """`sign` gives a fresh checkpoint for each origin. Returns the summary's figures."""
    log, calls = views.log, list(with_risks(views, selection, ANY_CALL))[::-1]
    policies = {(row["policy"], row["origin"]): None for row in calls if row["policy"]}
    loaded = {named: policy_event(views, *named) for named in policies}
    gaps, erasures = coverage(views, selection), log.own_events(Erased.type)
    types = (HooksInstalled, HooksRemoved, SettingsChanged, OriginForked)
    changes = [one for kind in types for one in log.own_events(kind.type) if _bears_on(one, selection)]
    period = Match(
        repository=selection.project, session_id=selection.session_id, since=selection.since, before=selection.until
    )
    positions = {
        *Speakers(log).positions(period),
        *(one.position for one in (*filter(None, loaded.values()), *erasures, *changes)),
    }
    positions |= {row["position"] for row in gaps if row["position"] and row["kind"] not in ("observing", "unjudged")}
    # A call's result, or the answer to its prompt, may have come after the period.
    refs = {}
    for row, step in audited_steps(views, selection):
        positions.update(step.positions())
        refs[row["position"]] = step.ref
    csv = io.StringIO()
    write_csv([row | {"event": refs[row["position"]]} for row in calls], csv, CSV_HEADER)
    figures = {
        "path": path,
        "calls": len(calls),
        "events": len(positions),
        "gaps": len(gaps),
        "erasures": len(erasures),
    }
    notes = list(sign().values())  # only now, so that they cover every event chosen
    parts: dict[str, Iterable[str]] = {
        SUMMARY: [f"{line}\n" for line in _summary(selection, calls, gaps, figures, notes)],
        "audit.csv": [csv.getvalue()],
        EVENTS: (f"{line}\n" for line in sealed_lines(log, log.at_positions(sorted(positions)), signer)),
        "policies.json": _as_json([_policy(digest, origin, event) for (digest, origin), event in loaded.items()]),
        "erasures.json": _as_json([_own(one, "by", "events", "role", "requests") for one in erasures]),
        "changes.json": _as_json([_own(one, *one.payload()) for one in sorted(changes, key=lambda one: one.position)]),
        "coverage.json": _as_json(gaps),
        CHECKPOINTS: notes,
    }
    write_bundle(path, parts, signer)
    return figures | {"checkpoints": [head_in(note).name for note in notes]}


def _bears_on(event: Event, selection: Selection) -> bool:
    in_period = (selection.since or 0) <= event.recorded_at < (selection.until or 1 << 62)
    return in_period and (selection.project is None or event.labels.project in (None, selection.project))


def _as_json(rows: Sequence[Json]) -> list[str]:
    return [json.dumps(rows, indent=2), "\n"]


def _own(event: Event, *names: str) -> Json:
    told = event.payload()
    return {"event": event.ref, "at": to_iso(event.recorded_at), **{name: told.get(name) for name in names}}


def _policy(digest: str, origin: str, event: Event | None) -> Json:
    default = merge_policy()
    content = (
        event.payload().get("content") if event else as_data(default) if default.digest.startswith(digest) else None
    )
    return {"policy": digest, "origin": origin, "event": event and event.ref, "content": content}


def _summary(
    selection: Selection, calls: Sequence[Json], gaps: Sequence[Json], figures: Json, notes: Sequence[str]
) -> Iterator[str]:
    yield f"Hookledger report, written {to_iso(now())[:19]}Z. Times are UTC."
    yield f"Period: {iso_or_none(selection.since) or 'the start'} to {iso_or_none(selection.until) or 'then'}"
    for name, value in (("Project", selection.project), ("Session", selection.session_id)):
        yield f"{name}: {plain(value or 'all', one_line=True)}"
    sessions = counted(len({row["session_id"] for row in calls}), "session")
    yield f"{counted(len(calls), 'call')} in {sessions}, on {counted(figures['events'], 'event')}."
    yield from _counts(
        "Who decided", (f"{row['outcome']} by {row['decided_by']} (evidence: {row['evidence']})" for row in calls)
    )
    yield from _counts(
        "Whose calls, in which mode", (f"{whose(row)}, {row['permission_mode'] or 'mode not known'}" for row in calls)
    )
    yield from _counts("Risks, whatever the verdict", (kind for row in calls for kind in row["risks"]))
    ran = [row for row in calls if row["outcome"] != "denied"]
    yield from _counts("Reached beyond the machine", (place for row in ran for place in row["destinations"]))
    yield from _counts(
        "Sessions that did so after reading a secret file",
        (row["session_id"] for row in calls if row["secret_position"]),
    )
    yield from _counts(
        "Not recorded, or not judged (coverage.json)", (f"{row['kind']}, {row['host'] or 'any host'}" for row in gaps)
    )
    yield f"\nErasures, of any period (erasures.json): {figures['erasures']:,}. Erased calls may be missing here."
    yield from (f"Checkpoint {head.name}: {counted(head.size, 'event')}." for head in map(head_in, notes))
    yield _CLOSING.rstrip()


def _counts(title: str, values: Iterable[str]) -> Iterator[str]:
    counts = Counter(values)
    yield f"\n{title}" + ": none" * (not counts)
    yield from (f"{count:>8,}  {plain(value, one_line=True)}" for value, count in counts.most_common(_MOST_LISTED))
    if len(counts) > _MOST_LISTED:
        yield f"          and {len(counts) - _MOST_LISTED:,} more"
