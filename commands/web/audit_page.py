"""Gathers the data of the dashboard's audit pages (who allowed each call, and recording gaps) and downloads."""

import io
import json
import tempfile
from collections import Counter
from pathlib import Path

from ...events.store.verify import faults_at
from ...events.system import layout
from ...events.system.errors import LedgerError, UsageError
from ...events.system.home import find_home
from ...events.system.text import Json
from ...hooks.gate.effects.recorded_calls import KINDS, risky_calls
from ...projections.engine.selection import Selection
from ...projections.queries.audit import explain_call, list_audit, summarize_audit, values_of
from ...projections.queries.coverage import coverage
from ...projections.sessions import owners
from ..audit import CSV_HEADER
from ..evidence.command import look_for_removed_hooks, push_first
from ..evidence.report import signed_report
from ..output import write_csv
from .visit import NotFound, Visit, paged

_MENUS = ("outcome", "decided_by", "tool")


def _rows(visit: Visit, selection: Selection) -> list[Json]:
    if (risk := visit.query.get("risk")) is None:
        return list_audit(visit.views, selection, visit.audit_filter())
    if risk not in ("any", *KINDS):
        raise UsageError(f"`risk` takes any, {', '.join(KINDS)}; not {risk!r}.")
    return risky_calls(visit.views, selection, visit.audit_filter(), {risk} - {"any"})


def audit_page(visit: Visit) -> Json:
    views, selection = visit.views, visit.page()
    visit.site.chain.refresh(force=bool(visit.query.pop("verify", None)))
    # Risks are worked out call by call, so they cannot be counted quickly.
    is_counted = "risk" not in visit.query and ("count" in visit.query or not visit.spans_a_large_ledger())
    return {
        **paged(_rows(visit, selection)[::-1], selection),
        **visit.choices(),
        **(_counted_menus(visit) if is_counted else _plain_menus(visit)),
        "kinds": KINDS,
        "users": sorted({owner["user"] for owner in owners(views).values() if owner["user"]}),
        "last_position": views.log.last_position(),
    }


def _plain_menus(visit: Visit) -> Json:
    return {"menus": {name: {value: value for value in values_of(visit.views, name)} for name in _MENUS}, "total": None}


def _counted_menus(visit: Visit) -> Json:
    """Labels each choice with the calls that choosing it would give, so a menu ignores its own filter."""
    only = visit.audit_filter()
    groups = summarize_audit(visit.views, visit.selection(), only._replace(outcome=None, decided_by=None, tool=None))
    counts: dict[str, Counter[str]] = {name: Counter() for name in _MENUS}
    wanted = {name: value.lower() for name in _MENUS if (value := getattr(only, name))}
    total = 0
    for group in groups:
        differs = {name for name, value in wanted.items() if value != (group[name] or "").lower()}
        total += 0 if differs else group["calls"]
        for name in _MENUS:
            if group[name] and differs <= {name}:
                counts[name][group[name]] += group["calls"]
    menus = {name: {value: f"{value} ({calls:,})" for value, calls in counts[name].most_common()} for name in _MENUS}
    return {"menus": menus, "total": total}


def call_page(visit: Visit) -> Json:
    try:
        call = explain_call(visit.views, visit.query.get("call", "?"), Selection(session_id=visit.session_id()))
    except LedgerError as error:
        raise NotFound(str(error)) from None
    bodies = [json.dumps(event["body"], indent=2, ensure_ascii=False) for event in call["events"]]
    faults = faults_at(visit.views.log, (event["position"] for event in call["events"]))
    return {"call": call, "events": list(zip(call["events"], bodies, strict=True)), "faults": faults}


def coverage_page(visit: Visit) -> Json:
    look_for_removed_hooks(visit.site.db)
    is_shortened = visit.keep_to_recent_sessions()
    page = visit.page()
    visit.require_known(page.project)
    gaps = coverage(visit.views, visit.selection())
    gaps = gaps if page.session_id or "imported" in visit.query else _with_imports_together(gaps)
    return {**paged(gaps[::-1][page.offset :], page), **visit.choices(), "is_shortened": is_shortened}


def _with_imports_together(gaps: list[Json]) -> list[Json]:
    """Makes one row of all the sessions that a machine imported from one host, since they would bury the other gaps."""
    imported: dict[tuple[str, str], list[Json]] = {}
    for gap in (gap for gap in gaps if gap["kind"] == "transcript_only"):
        imported.setdefault((gap["origin"], gap["host"]), []).append(gap)
    rows = [gap for gap in gaps if gap["kind"] != "transcript_only"]
    for first, *others in imported.values():
        group = (first, *others)
        together = {"sessions": len(group), "session_id": None, "calls": sum(gap["calls"] for gap in group)}
        together |= {"until": max(gap["until"] for gap in group), "projects": len({gap["project"] for gap in group})}
        rows.insert(0, first | together if others else first)
    return rows


def as_csv(visit: Visit) -> str:
    write_csv(_rows(visit, visit.selection()), text := io.StringIO(), CSV_HEADER)
    return text.getvalue()


def as_report(visit: Visit) -> tuple[bytes, Json]:
    """Returns the signed report and its figures. It leaves no call out, so Audit's own filters do not apply."""
    selection = visit.selection()
    visit.require_known(selection.project)
    look_for_removed_hooks(visit.site.db)
    witness_url = push_first(visit.site.db)
    with tempfile.TemporaryDirectory(prefix=layout.STAGING, dir=find_home().make()) as folder:
        figures = signed_report(visit.views, selection, path := f"{folder}/report.zip", witness_url)
        visit.site.chain.refresh(force=True)  # the report has signed a new checkpoint
        return Path(path).read_bytes(), figures
