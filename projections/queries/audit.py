"""The audit view and its queries: for each tool call, whether it was allowed, by whom, and on what evidence."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import sqlalchemy as sa

from ...events.own import PolicyLoaded
from ...events.store.envelope import Event
from ...events.store.speakers import Speakers
from ...events.system.clock import to_iso
from ...events.system.errors import LedgerError
from ...events.system.text import Json, clipped
from ..engine.definition import StepView, step_table
from ..engine.numbering import numbered
from ..engine.reducer import Row
from ..engine.selection import EVERYTHING, Query, Selection, limited, narrow
from ..engine.stored_steps import STEPS, stored_step
from ..engine.views import Views
from ..sessions import SESSIONS, accounts_of, ids_of, owners, with_actor
from ..steps.call import Call
from ..steps.file_changes import UNDO_TOOL, as_audited
from ..steps.rulings import audit_outcome, ruling_of
from ..steps.step import Step
from .erased_calls import ERASED, ErasureMarks
from .events import event_row

_MANY_SESSIONS, _BEFORE_ALL = 50, -(1 << 63)
_TEXTS = (
    *("tool_use_id", "tool", "subject", "outcome", "decided_by", "via", "evidence", "rule", "reason"),
    *("agent_id", "permission_mode", "gate", "gate_rule", "policy", "path", "step_key", "prompt_key"),
)
AUDIT = step_table(
    "audit",
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    *(sa.Column(name, sa.Text) for name in _TEXTS),
    *(sa.Column(name, sa.Float) for name in ("wait_ms", "duration_ms")),
    sa.Column("failed", sa.Boolean, nullable=False),
    sa.Column("output_size", sa.Integer, nullable=False),
    # The ledger that recorded the call's first event. One team member may have several.
    sa.Column("origin", sa.Text, nullable=False),
    sa.Index("audit_by_time", "at"),
    *(sa.Index(f"audit_by_{name}", name, "at") for name in ("outcome", "decided_by")),
    sa.Index("audit_by_tool", sa.text("lower(tool)"), "at"),
)
numbered(AUDIT)
IS_AN_AGENTS_CALL = AUDIT.c.tool.is_distinct_from(UNDO_TOOL)


def _rows_of(any_step: Step) -> Iterator[Row]:
    if not (step := as_audited(any_step)):
        return
    ruling = ruling_of(step)
    texts = (
        *(step.tool_use_id, step.tool, step.subject, audit_outcome(step), *ruling, step.agent_id, step.mode),
        *(_gate_verdict(step), step.gate.rule, step.approval.policy or step.gate.policy),
        *(step.path, step.key, step.prompt_key),
    )
    row = {name: value or None for name, value in zip(_TEXTS, texts, strict=True)}
    place = {"position": step.position, "at": step.at, "origin": step.origin}
    figures = {"wait_ms": step.wait_ms, "duration_ms": step.duration_ms, "output_size": step.output_size}
    yield AUDIT.name, {**row, **place, **figures, "failed": step.counts_as_failed}


def _gate_verdict(call: Call) -> str:
    verdict = call.gate.verdict or ("abstain" if call.approval.policy else "")
    if verdict == "abstain" and not call.gate.understood:
        return "not_understood"
    return f"would_{verdict}" if not call.gate.enforced and verdict != "abstain" else verdict


PROJECTION = StepView("audit", 6, (AUDIT,), _rows_of)


class AuditFilter(NamedTuple):
    outcome: str | None = None
    decided_by: str | None = None
    tool: str | None = None
    text: str | None = None
    """Part of the subject, rule or reason, in any letter case."""
    mode: str | None = None
    """The start of a permission mode's name, in any letter case."""
    origins: Collection[str] | None = None
    """Only the calls that these ledgers recorded."""
    has_actor: bool | None = None
    """Only the calls that are known to be their recorder's own, or only the others."""


ANY_CALL = AuditFilter()
_SUMMED_BY = ("project", "tool", "decided_by", "outcome")
_HAS_ACTOR = SESSIONS.c.hooked_at.is_not(None) & (AUDIT.c.at >= SESSIONS.c.hooked_at)
_FIRST = AUDIT.alias("first_account")
_COMPARED_COLUMNS = ("tool_use_id", "tool", "subject", "outcome", "decided_by", "reason")
# If two people import one transcript, each call is listed once, provided that both imports agree about it.
_IS_NO_REPEAT = (
    SESSIONS.c.recorded_as.is_(None)
    | SESSIONS.c.transcript_digest.is_(None)
    | ~sa.exists()
    .where(_FIRST.c.session_id == SESSIONS.c.recorded_as)
    .where(*(_FIRST.c[name].is_not_distinct_from(AUDIT.c[name]) for name in _COMPARED_COLUMNS))
    .correlate(AUDIT, SESSIONS)
)


def _matching(query: Query, selection: Selection, only: AuditFilter) -> Query:
    query = query.join_from(AUDIT, SESSIONS, AUDIT.c.session_id == SESSIONS.c.session_id)
    every_session = selection._replace(session_id=None)
    query = narrow(query, every_session, project=SESSIONS.c.project, session_id=AUDIT.c.session_id, at=AUDIT.c.at)
    if selection.session_id is not None:
        query = query.where(AUDIT.c.session_id.in_(accounts_of(selection.session_id)))
    if only.origins is None:
        query = query.where(_IS_NO_REPEAT | (AUDIT.c.session_id == (selection.session_id or "")))
    for name in ("outcome", "decided_by"):
        if (wanted := getattr(only, name)) is not None:
            query = query.where(AUDIT.c[name] == wanted)
    if only.tool is not None:
        query = query.where(sa.func.lower(AUDIT.c.tool) == sa.func.lower(only.tool))
    if only.mode is not None:
        query = query.where(AUDIT.c.permission_mode.istartswith(only.mode, autoescape=True))
    if only.origins is not None:
        query = query.where(AUDIT.c.origin.in_(only.origins))
    if only.has_actor is not None:
        query = query.where(_HAS_ACTOR if only.has_actor else ~_HAS_ACTOR)
    if only.text:
        searched = (AUDIT.c.subject, AUDIT.c.rule, AUDIT.c.reason)
        query = query.where(sa.or_(*(column.icontains(only.text, autoescape=True) for column in searched)))
    return query


def _rows_query(selection: Selection, only: AuditFilter) -> Query:
    of_session = (SESSIONS.c[name] for name in ("project", "host", "recorded_as", "imported"))
    query = _matching(sa.select(AUDIT, *of_session, _HAS_ACTOR.label("has_actor")), selection, only)
    return query.order_by(AUDIT.c.at.desc(), AUDIT.c.session_id.desc(), AUDIT.c.step_index.desc())


class _Presenter:
    def __init__(self, views: Views) -> None:
        self._prompt = cache(partial(_prompt_of, views))
        self._owners = owners(views)
        self._erased = ErasureMarks(views.log)

    def row(self, found: sa.RowMapping) -> Json:
        session_id = found["recorded_as"] or found["session_id"]
        row = {"position": found["position"], "at": to_iso(found["at"]), "session_id": session_id}
        row |= {name: found[name] for name in (*_TEXTS[:-3], "wait_ms", "project", "host")}
        is_incomplete = not row["subject"] or row["outcome"] == "unknown"
        origin, call_id = found["origin"], row["tool_use_id"]
        row["erased"] = self._erased.on_call(origin, session_id, call_id, is_incomplete=is_incomplete)
        if row["erased"]:
            row["subject"] = row["subject"] or ERASED
            row["reason"] = row["reason"] or "Part of its record was erased."
        who = with_actor(self._owners[origin], found["has_actor"])
        who |= {"origin": origin, "account": found["session_id"], "imported": found["imported"]}
        return {**row, "prompt": self._prompt(found["session_id"], found["prompt_key"]), **who}


def _prompt_of(views: Views, session_id: str, key: str | None) -> str | None:
    step = stored_step(views.connection, session_id, key) if key else None
    return clipped(step.text, 500) if step else None


def list_audit(views: Views, selection: Selection = EVERYTHING, only: AuditFilter = ANY_CALL) -> list[Json]:
    """Returns the calls oldest first."""
    if selection.limit and selection.since is None and _is_a_large_project(views, selection):
        selection = selection._replace(since=_BEFORE_ALL)  # so that the search goes by time, and can stop early
    found = views.connection.execute(limited(_rows_query(selection, only), selection)).mappings().all()
    return list(map(_Presenter(views).row, reversed(found)))


def audit_facts(views: Views, selection: Selection) -> Iterator[Json]:
    """Yields the same calls as `list_audit`, oldest first, with their stored columns and without their prompts."""
    whose = owners(views)
    query = _rows_query(selection, ANY_CALL).order_by(None).order_by(AUDIT.c.at, AUDIT.c.session_id, AUDIT.c.step_index)
    for row in views.connection.execute(query).mappings():
        yield {**row, "at": to_iso(row["at"]), "actor": with_actor(whose[row["origin"]], row["has_actor"])["actor"]}


def _is_a_large_project(views: Views, selection: Selection) -> bool:
    beyond = ids_of(selection).limit(1).offset(_MANY_SESSIONS)
    return selection.project is not None and views.connection.scalar(beyond) is not None


def audit_row(views: Views, session_id: str, step_index: int) -> Json:
    query = _rows_query(Selection(session_id=session_id), ANY_CALL)
    query = query.where(AUDIT.c.session_id == session_id, AUDIT.c.step_index == step_index)
    return _Presenter(views).row(views.connection.execute(query).mappings().one())


def audited_steps(
    views: Views, selection: Selection = EVERYTHING, only: AuditFilter = ANY_CALL
) -> Iterator[tuple[Json, Call]]:
    """Yields each row with the call behind it, newest first, without the limit."""
    same_step = (STEPS.c.session_id == AUDIT.c.session_id) & (STEPS.c.key == AUDIT.c.step_key)
    query = _rows_query(selection, only).join(STEPS, same_step).add_columns(STEPS.c.step)
    presenter = _Presenter(views)
    for found in views.connection.execute(query).mappings():
        yield presenter.row(found), as_audited(found["step"]) or Call()


def summarize_audit(views: Views, selection: Selection = EVERYTHING, only: AuditFilter = ANY_CALL) -> list[Json]:
    groups = (SESSIONS.c.project, *(AUDIT.c[name] for name in _SUMMED_BY[1:]))
    query = _matching(sa.select(*groups, sa.func.count().label("calls")), selection, only).group_by(*groups)
    return _by_project([dict(row) for row in views.connection.execute(query).mappings()])


def summary_of(calls: Iterable[Json]) -> list[Json]:
    """Returns what `summarize_audit` does, for rows of the audit that were chosen in another way."""
    counts = Counter(tuple(call[name] for name in _SUMMED_BY) for call in calls)
    return _by_project([dict(zip(_SUMMED_BY, key, strict=True)) | {"calls": count} for key, count in counts.items()])


def _by_project(groups: list[Json]) -> list[Json]:
    return sorted(groups, key=lambda row: (row["project"] or "", -row["calls"], str(row)))


def values_of(views: Views, name: str) -> list[str]:
    """Returns every outcome, decider or tool. It hops along the index, so that more calls cost no more time."""
    key = sa.func.lower(AUDIT.c.tool) if name == "tool" else AUDIT.c[name]
    following = sa.select(AUDIT.c[name], key.label("key")).where(key > sa.bindparam("last")).order_by(key).limit(1)
    values, last = [], ""
    while found := views.connection.execute(following, {"last": last}).first():
        value, last = found
        values.append(value)
    return values


def explain_call(views: Views, call: str, selection: Selection = EVERYTHING) -> Json:
    """Returns the row of a call, named by its id, a unique prefix or its position, with the events behind it."""
    tests = [AUDIT.c.tool_use_id == call, AUDIT.c.tool_use_id.startswith(call, autoescape=True)]
    if call.isascii() and call.isdigit() and len(call) < 18:
        tests[1] = AUDIT.c.position == int(call)  # A wrong position must not match the start of some call's id.
    if selection.session_id is not None:  # the account that is named comes before the session's others
        tests = [*(test & (AUDIT.c.session_id == selection.session_id) for test in tests), *tests]
    queries = (_rows_query(selection, ANY_CALL).where(test).limit(2) for test in tests)
    found = next(filter(None, (views.connection.execute(query).mappings().all() for query in queries)), [])
    if len(found) != 1:
        advice = "More than one call matches {!r}. Give its whole id or its position, or add --session."
        raise LedgerError((advice if found else "No call matches {!r}. `hookledger audit` lists them.").format(call))
    same_step = (STEPS.c.session_id == found[0]["session_id"]) & (STEPS.c.key == found[0]["step_key"])
    step = as_audited(views.connection.execute(sa.select(STEPS.c.step).where(same_step)).scalar_one()) or Call()
    events = list(map(event_row, views.log.at_positions(step.positions())))
    loaded = policy_event(views, found[0]["policy"], found[0]["origin"])
    position, content = (loaded.position, loaded.payload().get("content")) if loaded else (None, None)
    return {**_Presenter(views).row(found[0]), "events": events, "policy_position": position, "policy_content": content}


def policy_event(views: Views, digest: str | None, origin: str) -> Event | None:
    """Finds the event that holds the text of the policy with this digest, among those of the call's recorder."""
    speakers = Speakers(views.log)
    loaded = views.log.sound_events(PolicyLoaded.type)
    theirs = (event for event in loaded if speakers.of(event.origin) == speakers.of(origin))
    matching = [event for event in theirs if digest and event.payload().get("policy") == digest]
    return min(matching, key=lambda event: event.origin != origin, default=None)
