"""The audit: its list, one call, what was not recorded, and its two downloads."""

import io
import json
import tempfile
from collections import Counter
from pathlib import Path

from ...events.store.verify import faults_at
from ...events.system.errors import LedgerError, UsageError
from ...events.system.text import Json
from ...projections.engine.selection import Selection
from ...projections.queries.audit import explain_call, list_audit, summarize_audit
from ...projections.queries.coverage import coverage
from ...projections.sessions import owners
from ..audit import CSV_HEADER
from ..evidence.command import signed_report
from ..output import write_csv
from ..risks.calls import KINDS, risky_calls
from .visit import NotFound, Visit, paged


def _rows(visit: Visit, selection: Selection) -> list[Json]:
    if (risk := visit.query.get("risk")) is None:
        return list_audit(visit.views, selection, visit.audit_filter())
    if risk not in ("any", *KINDS):
        raise UsageError(f"`risk` takes any, {', '.join(KINDS)}; not {risk!r}.")
    return risky_calls(visit.views, selection, visit.audit_filter(), {risk} - {"any"})


def audit_page(visit: Visit) -> Json:
    views, selection, only = visit.views, visit.page(), visit.audit_filter()
    visit.site.chain.refresh(force=bool(visit.query.pop("verify", None)))
    # Each menu counts what choosing from it would give, so its own filter is left out.
    groups = summarize_audit(views, selection, only._replace(outcome=None, decided_by=None, tool=None))
    menus: dict[str, Counter[str]] = {name: Counter() for name in ("outcome", "decided_by", "tool")}
    wanted = {name: value.lower() for name in menus if (value := getattr(only, name))}
    total = 0
    for group in groups:
        differs = {name for name, value in wanted.items() if value != (group[name] or "").lower()}
        total += 0 if differs else group["calls"]
        for name in menus:
            if group[name] and differs <= {name}:
                menus[name][group[name]] += group["calls"]
    return {
        **paged(_rows(visit, selection)[::-1], selection),
        **visit.choices(),
        "kinds": KINDS,
        "users": sorted({one["user"] for one in owners(views).values() if one["user"]}),
        "menus": menus,
        "total": total,
        "last_position": views.log.last_position(),
    }


def call_page(visit: Visit) -> Json:
    try:
        call = explain_call(visit.views, visit.query.get("call", "?"), Selection(session_id=visit.session_id()))
    except LedgerError as error:
        raise NotFound(str(error)) from None
    bodies = [json.dumps(event["body"], indent=2, ensure_ascii=False) for event in call["events"]]
    faults = faults_at(visit.views.log, (event["position"] for event in call["events"]))
    return {"call": call, "events": list(zip(call["events"], bodies, strict=True)), "faults": faults}


def coverage_page(visit: Visit) -> Json:
    page = visit.page()
    gaps = [
        row for row in coverage(visit.views, visit.selection()) if page.host is None or row["host"] in (None, page.host)
    ]
    return {**paged(gaps[::-1][page.offset :], page), **visit.choices()}


def as_csv(visit: Visit) -> str:
    write_csv(_rows(visit, visit.selection()), text := io.StringIO(), CSV_HEADER)
    return text.getvalue()


def as_report(visit: Visit) -> bytes:
    """Of the project, session and period. A report leaves no call out, so the other filters do not apply."""
    with tempfile.TemporaryDirectory() as folder:
        signed_report(visit.views, visit.selection()._replace(host=None), path := f"{folder}/report.zip")
        return Path(path).read_bytes()
