"""Writes the signed zip for an auditor, adding the parts that people read: a summary, and the calls as CSV."""

import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ...events.config.shapes import as_data
from ...events.proofs.keys import key_path
from ...events.proofs.notes import head_in, is_cosigned
from ...events.proofs.signing import Signer
from ...events.store.log_reader import LogReader
from ...events.system.clock import now, to_iso
from ...events.system.home import find_home
from ...events.system.text import Json
from ...hooks.gate.effects.recorded_calls import with_risks
from ...hooks.gate.policy.loading import merge_policy
from ...projections.engine.selection import Selection, iso_or_none
from ...projections.engine.views import Views
from ...projections.ledger.checkpoints import sign_all
from ...projections.ledger.reports import gather_evidence, require_reportable, write_report
from ...projections.queries.audit import ANY_CALL
from ..audit import CSV_HEADER, whose
from ..output import counted, note, plain, write_csv

_MOST_LISTED = 20
_CLOSING = """
To check this file, get the key from its owner by another way, and run:
  hookledger verify FILE.zip --key KEY
That shows that no part was changed since it was signed, and that each event is in its checkpoint's tree.
It does not show that the key's holder recorded truly, or put every event of the period in. A cosigned
checkpoint (--witness KEY) shows that they could not have rewritten the events after the witness saw them.
"""


def announced_signer(log: LogReader) -> Signer:
    """Returns the ledger's signer, and tells the user if its key had to be made."""
    is_new = not os.path.exists(path := key_path(find_home(), "signing"))
    signer = Signer(find_home(), log)
    if is_new:
        note(f"Made a new key, {path}. No backup or export holds it.")
    return signer


def signed_report(views: Views, selection: Selection, path: str, witness_url: str = "") -> Json:
    """Writes the report, and returns its figures with the `key` that checks it."""
    require_reportable(views, selection)
    signer, default = announced_signer(views.log), merge_policy()
    calls = list(with_risks(views, selection, ANY_CALL))[::-1]
    evidence = gather_evidence(views, selection, calls, (default.digest, as_data(default)))
    gaps, erasures = evidence.lists["coverage"], evidence.lists["erasures"]
    figures = {"calls": len(calls), "events": len(evidence.positions), "gaps": len(gaps), "erasures": len(erasures)}
    notes = list(sign_all(views.log, signer, witness_url, note).values())  # only now, to cover every event chosen
    write_csv([row | {"event": evidence.refs[row["position"]]} for row in calls], csv := io.StringIO(), CSV_HEADER)
    summary = "".join(f"{line}\n" for line in _summary(selection, calls, gaps, figures, notes))
    write_report(views.log, evidence, {"summary.txt": summary, "audit.csv": csv.getvalue()}, notes, signer, path)
    names = [head_in(signed).name for signed in notes]
    signing = {
        "checkpoints": names,
        "key": signer.public.named(*names[:1]),
        "is_cosigned": any(map(is_cosigned, notes)),
    }
    return {"path": path, **figures, **signing}


def _summary(
    selection: Selection, calls: Sequence[Json], gaps: Sequence[Json], figures: Json, notes: Sequence[str]
) -> Iterator[str]:
    yield f"Hookledger report, written {to_iso(now())[:19]}Z. Times are UTC."
    yield f"Period: {iso_or_none(selection.since) or 'the start'} to {iso_or_none(selection.until) or 'then'}"
    for name, value in (
        ("Project", ", ".join(selection.folders())),
        ("Session", selection.session_id),
        ("Host", selection.host),
    ):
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
