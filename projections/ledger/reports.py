"""Gathers the evidence that goes into a report for an auditor, and writes it as a signed zip file."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ...events.own import Erased, HooksInstalled, HooksRemoved, OriginForked, SettingsChanged
from ...events.proofs.bundle import CHECKPOINTS, EVENTS, write_bundle
from ...events.proofs.sealed_exports import sealed_lines
from ...events.proofs.signing import Signer
from ...events.store.envelope import Event
from ...events.store.log_reader import LogReader, Match
from ...events.store.losses import fail_if_truncated
from ...events.store.speakers import Speakers
from ...events.store.verify import verify
from ...events.system.clock import to_iso
from ...events.system.errors import LedgerError
from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.views import Views
from ..queries.audit import audited_steps, policy_event
from ..queries.coverage import coverage
from ..sessions import SESSIONS, list_projects, select_sessions


class Evidence(NamedTuple):
    positions: list[int]
    """The events that go into the report."""
    refs: dict[int, str]
    """For the position of each call, the ref of its first event."""
    lists: dict[str, Sequence[Json]]
    """The report's JSON files, by name: `policies`, `erasures`, `changes` and `coverage`."""


def require_reportable(views: Views, selection: Selection) -> None:
    if selection.project and not {*selection.folders()} & {*list_projects(views)}:
        raise LedgerError("No report was written: that project is not recorded. `hookledger sessions` shows them.")
    if not (checked := fail_if_truncated(verify(views.log), views.log)).ok:
        raise LedgerError(f"No report was written, since the log does not verify. {checked.problem}")


def gather_evidence(views: Views, selection: Selection, calls: Sequence[Json], default: tuple[str, Json]) -> Evidence:
    """Selects a report's events and lists. `default` is the digest and content of the built-in policy."""
    log = views.log
    policies = dict.fromkeys((row["policy"], row["origin"]) for row in calls if row["policy"])
    loaded = {policy: policy_event(views, *policy) for policy in policies}
    gaps, erasures = coverage(views, selection), log.own_events(Erased.type)
    kinds = (HooksInstalled, HooksRemoved, SettingsChanged, OriginForked)
    changes = sorted(event for kind in kinds for event in log.own_events(kind.type) if _bears_on(event, selection))
    period = partial(
        Match, session_id=selection.session_id, since=selection.since, before=selection.until, host=selection.host
    )
    positions = set(Speakers(log).positions(period(repository=selection.folders()[:1] or None)))
    if selection.checkouts and selection.session_id is None:
        # Another of the repository's folders may also have held something else, so only its sessions are taken.
        elsewhere = select_sessions(selection).where(SESSIONS.c.project != selection.project)
        for session in views.connection.execute(elsewhere):
            positions.update(Speakers(log).positions(period(session_id=session.session_id)))
    positions |= {event.position for event in (*loaded.values(), *erasures, *changes) if event}
    positions |= {row["position"] for row in gaps if row["position"] and row["kind"] not in ("observing", "unjudged")}
    refs = {}
    for row, step in audited_steps(views, selection):
        positions.update(step.positions())  # a call's result, or the answer to its prompt, may lie after the period
        refs[row["position"]] = step.ref
    lists: dict[str, Sequence[Json]] = {
        "policies": [_policy(digest, origin, event, *default) for (digest, origin), event in loaded.items()],
        "erasures": [_own(event, "by", "events", "role", "requests") for event in erasures],
        "changes": [_own(event, *event.payload()) for event in changes],
        "coverage": gaps,
    }
    return Evidence(sorted(positions), refs, lists)


def write_report(
    log: LogReader, evidence: Evidence, texts: dict[str, str], notes: Sequence[str], signer: Signer, path: str
) -> None:
    """Writes the zip file. `texts` are its files for people, by name, and `notes` are signed checkpoints."""
    parts: dict[str, Iterable[str]] = {name: [text] for name, text in texts.items()}
    parts[EVENTS] = (f"{line}\n" for line in sealed_lines(log, log.at_positions(evidence.positions), signer))
    parts |= {f"{name}.json": [json.dumps(rows, indent=2), "\n"] for name, rows in evidence.lists.items()}
    write_bundle(path, parts | {CHECKPOINTS: notes}, signer)


def _bears_on(event: Event, selection: Selection) -> bool:
    in_period = (selection.since or 0) <= event.recorded_at < (selection.until or 1 << 62)
    return in_period and selection.holds_folder(event.labels.project)


def _own(event: Event, *names: str) -> Json:
    told = event.payload()
    return {"event": event.ref, "at": to_iso(event.recorded_at), **{name: told.get(name) for name in names}}


def _policy(digest: str, origin: str, event: Event | None, default_digest: str, default: Json) -> Json:
    content = event.payload().get("content") if event else default if default_digest.startswith(digest) else None
    return {"policy": digest, "origin": origin, "event": event and event.ref, "content": content}
