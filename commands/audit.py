"""The `audit` command, which lists who allowed or refused each call, or explains one call with its events."""

import sys
from collections import Counter
from typing import Annotated, Literal

import typer

from ..events.config.shapes import as_data, build
from ..events.system.errors import UsageError
from ..events.system.text import Json, clipped, encode_json
from ..hooks.gate.effects.recorded_calls import KINDS, risky_calls
from ..hooks.gate.model import Policy
from ..hooks.gate.policy.loading import merge_policy
from ..hooks.gate.policy.rules import RULES
from ..projections.queries.audit import AuditFilter, explain_call, list_audit, summarize_audit, summary_of
from ..projections.sessions import origins_of
from . import options
from .gist import Gist
from .options import current_views
from .output import (
    Column,
    duration,
    local_time,
    note,
    owner,
    owner_column,
    print_json,
    print_rows,
    say,
    short_id,
    with_project_names,
    write_csv,
)
from .parameters import AsJson, Db, Filters, Limit


def whose(row: Json) -> str:
    """Returns who made the call. An import can claim any user and machine, so it is marked as imported."""
    return f"imported: {owner(row)}" if row["imported"] else owner(row)


_WHOSE = Column("Whose", whose)
CSV_HEADER = (
    "position",
    "at",
    "session_id",
    "tool_use_id",
    "tool",
    "subject",
    "outcome",
    "decided_by",
    "evidence",
    "rule",
    "reason",
)
AUDIT_COLUMNS = (
    Column("Pos", lambda row: str(row["position"]), number=True),
    Column("Time", lambda row: local_time(row["at"], "%m-%d %H:%M")),
    Column("Session", short_id),
    Column("Outcome", "outcome"),
    Column("By", "decided_by"),
    Column("Evidence", "evidence"),
    Column("Call", Gist, wide=True),
)
_RISKS = Column(
    "Risk", lambda row: ": ".join(filter(None, map(", ".join, (row["risks"], row["destinations"])))), wide=True
)
_SUMMARY_COLUMNS = (
    Column("Outcome", "outcome"),
    Column("Decided by", "decided_by"),
    Column("Calls", "calls", number=True),
    Column("Tools", "tool", wide=True),
    Column("Projects", "project_name", wide=True),
)
_MOST_NAMED = 3


def audit(
    filters: Filters,
    outcome: Annotated[Literal["allowed", "denied", "unknown"] | None, typer.Option(help="Only this outcome.")] = None,
    decided_by: Annotated[
        Literal["gate", "user", "host", "unknown"] | None,
        typer.Option("--decided-by", "--decider", help="Only this decider."),
    ] = None,
    tool: Annotated[str | None, typer.Option(help="Only this tool.")] = None,
    text: Annotated[str | None, typer.Option(help="Only calls with this in their subject, rule or reason.")] = None,
    mode: Annotated[str | None, typer.Option(help="Only this permission mode, or its start, such as `bypass`.")] = None,
    user: Annotated[str | None, typer.Option(help="Only calls made by this user, USER@MACHINE or login.")] = None,
    recorded_by: Annotated[
        str | None, typer.Option(help="Like --user, but with the calls in transcripts that they imported.")
    ] = None,
    risk_kind: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help=f"Only these risks: {', '.join(KINDS)}.")
    ] = None,
    risk: Annotated[
        bool, typer.Option("--risk", help="Only deletions, pushes, network calls and the like, whatever the verdict.")
    ] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="Count by outcome and decider; in CSV and JSON also by project and tool.")
    ] = False,
    explain: Annotated[
        str | None, typer.Option(metavar="CALL", help="Show the events behind a call, by its id or position.")
    ] = None,
    limit: Limit = None,
    db: Db = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, by default of every row.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show who allowed or refused each tool call, and on what evidence."""
    kinds = [kind.strip().lower() for given in risk_kind or () for kind in given.split(",")]
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise UsageError(f"--risk-kind takes {', '.join(KINDS)}; not {unknown[0]!r}.")
    risk = risk or bool(kinds)
    if (risk or summary) + (explain is not None) > 1 or as_csv + (as_json or explain is not None) > 1:
        raise UsageError("Use --explain without --risk and --summary, and one of --csv and --json.")
    if user is not None and recorded_by is not None:
        raise UsageError("Use one of --user and --recorded-by.")
    limit = limit or 0 if as_csv or summary else limit
    with current_views(db) as views:
        selection = options.select(views, filters, limit, as_json=as_json)
        if explain is not None:
            call = with_default_policy(explain_call(views, explain, selection))
            return print_json(call) if as_json else _print_explanation(call)
        person = recorded_by if user is None else user
        only = AuditFilter(outcome, decided_by, tool, text, mode, None if person is None else origins_of(views, person))
        if user is not None:
            if list_audit(views, selection._replace(limit=1), only._replace(has_actor=False)):
                note("Imported transcripts do not say who made a call, so they are left out. --recorded-by has them.")
            only = only._replace(has_actor=True)
        if risk:
            rows = risky_calls(views, selection._replace(limit=0) if summary else selection, only, kinds)
            rows = summary_of(rows) if summary else rows
        else:
            rows = (summarize_audit if summary else list_audit)(views, selection, only)
    if as_csv:
        return write_csv(rows, sys.stdout, () if summary else CSV_HEADER)
    if summary:
        return print_rows(
            rows if as_json else _condensed(rows), _SUMMARY_COLUMNS, as_json=as_json, empty="No calls match."
        )
    columns = (
        *AUDIT_COLUMNS[:3],
        *([_WHOSE] if any(row.get("imported") for row in rows) else owner_column(rows, db)),
        *AUDIT_COLUMNS[3:],
        _RISKS if risk else Column("Why", _why, wide=True),
    )
    print_rows(rows, columns, as_json=as_json, empty="No calls match.")
    flagged = {row["session_id"]: row for row in reversed(rows) if row.get("secret_position") and not as_json}
    for row in flagged.values():
        read, sent = row["secret_position"], f"{row['destinations'][0]} at {row['position']}"
        say(f"Session {short_id(row)} read a secret file at position {read}, and then reached {sent}.", "yellow")
    return options.note_if_cut(rows, selection, limit)


def _condensed(groups: list[Json]) -> list[Json]:
    """Returns one row for each outcome and decider, which names the tools and projects with the most calls."""
    rows: dict[tuple[str, str], list[Json]] = {}
    for group in with_project_names(groups):
        rows.setdefault((group["outcome"], group["decided_by"]), []).append(group)
    return [
        {"outcome": outcome, "decided_by": decided_by, "calls": sum(group["calls"] for group in own)}
        | {name: _commonest(own, name) for name in ("tool", "project_name")}
        for (outcome, decided_by), own in sorted(rows.items())
    ]


def _commonest(groups: list[Json], name: str) -> str:
    counts: Counter[str] = Counter()
    for group in groups:
        counts[group[name] or "(none)"] += group["calls"]
    more = f", and {len(counts) - _MOST_NAMED} more" * (len(counts) > _MOST_NAMED)
    return ", ".join(f"{value} {count:,}" for value, count in counts.most_common(_MOST_NAMED)) + more


def _why(row: Json) -> str:
    reason = (row["reason"] or "").removeprefix(f"Hookledger ({row['rule']}): ")
    return ": ".join(filter(None, (row["rule"] or row["via"], reason)))


def with_default_policy(call: Json) -> Json:
    """Fills in the default policy if it judged the call, since the log holds only that policy's digest."""
    default = merge_policy()
    is_default = call["policy"] and default.digest.startswith(call["policy"])
    return call | {"policy_content": as_data(default)} if is_default and not call["policy_content"] else call


def _print_policy(call: Json) -> None:
    say("Rules in force", "bold")
    if not isinstance(call["policy_content"], dict):
        say(
            "  The record of this policy is erased, or is not here."
            if call["policy"]
            else "  The gate did not see this call."
        )
        return
    policy = build(Policy, call["policy_content"])
    say(f"  {policy.profile} profile, {policy.mode} mode, from {', '.join(policy.sources) or 'the defaults'}")
    say(f"  built-in rules: {'all but ' + ', '.join(policy.disable) if policy.disable else 'all'} of that profile")
    if policy.deny_tools:
        say(f"  denied tools: {', '.join(policy.deny_tools)}")
    for rule in policy.rules:
        tests = ", ".join(f"{name} {value}" for name in ("tool", "command", "path") if (value := getattr(rule, name)))
        say(f"  {rule.id}: {rule.verdict} {tests}" + f" ({rule.reason})" * bool(rule.reason))
    if decided := RULES.get(call["gate_rule"]):
        say(f"  {call['gate_rule']}: {decided.verdict} a call that {decided.what}")


def _print_explanation(call: Json) -> None:
    say(f"{call['tool']} {call['subject'] or ''}", "bold")
    how = f" ({call['via']})" if call["via"] else ""
    say(f"{call['outcome']} by {call['decided_by']}{how}; evidence: {call['evidence']}")
    facts = {name: call[name] for name in ("rule", "reason", "gate", "policy", "permission_mode", "prompt")}
    facts |= {"waited": duration(call["wait_ms"]), "whose": whose(call), "project": call["project"]}
    facts |= {"session": call["session_id"], "call": call["tool_use_id"]}
    for name, value in facts.items():
        if value:
            say(f"  {name.replace('_', ' ')}: {value}")
    _print_policy(call)
    say("Events", "bold")
    telling = ("verdict", "rule", "reason", "permissionDecision", "toolDenialKind", "toolDenialByPerson", "error")
    for event in call["events"]:
        evidence = {name: value for name, value in (event["body"] or {}).items() if name in telling}
        when = local_time(event["at"], "%Y-%m-%d %H:%M:%S")
        say(
            f"  {event['position']:>6} {when} {event['type']} {clipped(encode_json(evidence), 300) if evidence else ''}"
        )
