"""Adds up tokens and their cost by day, project, session, model and the like, for the `usage` command."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from ...events.facts import TIER_NOT_STATED
from ...events.store.speakers import Speakers
from ...events.system.text import Json
from ..checkouts import Checkout
from ..engine.selection import EVERYTHING, QUARTER, Query, Selection, checkout_columns, day_of_quarter, narrow, week_of
from ..engine.views import Views
from ..forks import fork_points
from ..landmarks import subagent_types
from ..repositories import Repositories
from ..sessions import IS_NO_COPY, SESSIONS
from .grouping import grouped, kind_of_uses, total_of
from .prices import PRICES_AS_OF, Price, cost_of, tier_starts
from .shares import NOT_TOLD, by_cause, by_server, by_tool, cause_columns, weight_of
from .storage import COUNTED, HOST_COSTS, INJECTIONS, KINDS, MESSAGES, REMAINDER, SEVERAL_AGENTS
from .uses import NONE_USED, USES, turn_columns

GROUPS = ("day", "project", "session_id", "model")
FURTHER_GROUPS = ("week", "agent", "tool", "cause", "skill", "command", "mcp")
NO_COST: Json = {"cost": None, "cost_source": None, "cost_lower_bound": False}
COST_KEYS = tuple(NO_COST)
_MOST_NAMED = 900


def _within(query: Query, source: sa.Table, selection: Selection) -> Query:
    query = query.outerjoin_from(source, SESSIONS, SESSIONS.c.session_id == source.c.session_id)
    return narrow(query, selection, project=SESSIONS.c.project, session_id=source.c.session_id, at=source.c.at)


def _is_counted(selection: Selection) -> sa.ColumnElement[bool]:
    """False for a response that the first account of its session also has, with the same counts."""
    first, columns = MESSAGES.alias("first_account"), MESSAGES.c
    same = (first.c[name] == columns[name] for name in ("message_id", "model", *COUNTED))
    repeats = sa.exists().where(first.c.session_id + "" == SESSIONS.c.recorded_as, *same).correlate(MESSAGES, SESSIONS)
    return sa.true() if selection.session_id else SESSIONS.c.recorded_as.is_(None) | ~repeats


def _sum(column: Any) -> sa.ColumnElement[int]:
    return sa.cast(sa.func.coalesce(sa.func.sum(column), 0), sa.BigInteger)


def usage(
    views: Views, selection: Selection = EVERYTHING, by: Sequence[str] = GROUPS, prices: dict[str, Price] | None = None
) -> Json:
    """Returns `totals`, and `rows` grouped by any of GROUPS and FURTHER_GROUPS. `cost` is None where unpriced."""
    return usage_in_several_ways(views, selection, [by], prices or {})[0]


def usage_in_several_ways(
    views: Views, selection: Selection, groupings: Sequence[Sequence[str]], prices: dict[str, Price]
) -> list[Json]:
    """Returns what `usage` gives for each grouping, from one reading of the messages."""
    parts = _priced_parts(views, selection, list(dict.fromkeys(name for by in groupings for name in by)), prices)
    injected = _within(sa.select(sa.func.count(), _sum(INJECTIONS.c.tokens)), INJECTIONS, selection)
    remainders = [part for part in parts if part["from_total"]]
    injections, tokens = views.connection.execute(injected).one()
    return [
        {
            "totals": total_of(parts),
            "rows": grouped(parts, _uses(views, selection, by), by, selection.limit),
            "from_totals": {kind: sum(part[kind] for part in remainders) for kind in (*KINDS, "unsplit")},
            "unpriced_models": sorted({part["model"] for part in parts if part["cost"] is None}),
            "prices_as_of": PRICES_AS_OF,
            "hookledger": {"injections": injections, "estimated_tokens": tokens},
        }
        for by in groupings
    ]


def with_costs(views: Views, sessions: Sequence[Json], prices: dict[str, Price]) -> list[Json]:
    """Returns these rows of sessions, each with the cost of the whole session. That is None without token counts."""
    names = [row["session_id"] for row in sessions]
    selection = Selection(session_id=names[0]) if len(names) == 1 else Selection(session_ids=names)
    spent = usage(views, selection if len(names) <= _MOST_NAMED else EVERYTHING, ("session_id",), prices)["rows"]
    costs = {row["session_id"]: row for row in spent}
    return [row | {key: costs.get(row["session_id"], NO_COST)[key] for key in COST_KEYS} for row in sessions]


def _uses(views: Views, selection: Selection, by: Sequence[str]) -> list[Json]:
    """Returns each use of what the rows are grouped by, such as a skill, with the keys of its row."""
    if not (kind := kind_of_uses(by)):
        return []
    columns = (USES.c.session_id, USES.c.name.label(kind), (USES.c.at // QUARTER).label("quarter"))
    query = _within(sa.select(*columns, *checkout_columns(SESSIONS)), USES, selection).where(USES.c.kind == kind)
    query = query if selection.session_id else query.where(IS_NO_COPY)
    return _with_group_names(views, [dict(row) for row in views.connection.execute(query).mappings()], by)


def _with_group_names(views: Views, rows: list[Json], by: Sequence[str]) -> list[Json]:
    # A session's own row names its own folder. Otherwise a repository's folders are added up.
    repositories = Repositories(views) if "project" in by and "session_id" not in by else None
    for row in rows:
        if repositories and row["project"]:
            row["project"] = repositories.label_of(Checkout(row["project"], row["repository"], row["checkout"]))
        row["day"] = day_of_quarter(row["quarter"])
        row["week"] = week_of(row["day"])
        row |= {name: row[name] or words for name, words in NONE_USED.items() if name in row}
    return rows


def _priced_parts(views: Views, selection: Selection, by: Sequence[str], prices: dict[str, Price]) -> list[Json]:
    """Returns sums over messages that have the same price and fall in the same groups, each with its cost."""
    columns = MESSAGES.c
    sent = sa.case((columns.summed, 0), else_=columns.input + columns.cache_read + columns.cache_write)
    models = views.connection.scalars(_within(sa.select(columns.model).distinct(), MESSAGES, selection))
    tiers = [(sent > start, start + 1) for start in sorted(tier_starts(models), reverse=True)]
    *causes, again, beyond = cause_columns()
    apart: dict[str, Sequence[Any]] = {"agent": [columns.agent_id], "cause": causes}
    apart |= {name: [column] for name, column in turn_columns().items()}
    apart["tool" if "tool" in by else "mcp"] = [columns.tools]
    alike = (
        (columns.at // QUARTER).label("quarter"),
        *(column for name in by for column in apart.get(name, ())),
        *(columns.session_id, columns.model, columns.tier, columns.partial),
        *(columns.incomplete, columns.summed, columns.run),
        columns.message_id.startswith(REMAINDER).label("from_total"),
        columns.cost.is_(None).label("lacks_cost"),
        _covering_total().label("total"),
        (sa.case(*tiers, else_=0) if tiers else sa.literal(0)).label("sent"),
    )
    for_causes = (again, beyond) if "cause" in by else ()
    counts = sa.select(*alike, *for_causes, columns.cost, *(columns[kind] for kind in COUNTED))
    rows = _within(counts, MESSAGES, selection).where(_is_counted(selection)).subquery()
    keys = list(rows.c)[: len(alike)]
    sums: list[Any] = [_sum(rows.c[kind]).label(kind) for kind in (*COUNTED, *(column.name for column in for_causes))]
    sums.append(sa.func.sum(rows.c.cost).label("cost"))
    summed = sa.select(*keys, *sums, sa.func.count().label("responses")).group_by(*keys).subquery()
    # The session's folders are joined afterwards, since sorting every message by them is slow.
    query = sa.select(summed, *checkout_columns(SESSIONS)).order_by(*list(summed.c)[: len(alike)])
    found = views.connection.execute(
        query.outerjoin_from(summed, SESSIONS, SESSIONS.c.session_id == summed.c.session_id)
    )
    parts: list[Json] = [row._asdict() for row in found]
    for name, divide in (("cause", by_cause), ("tool", by_tool), ("mcp", by_server)):
        parts = [share for part in parts for share in divide(part)] if name in by else parts
    rates, with_dearer_tier = _host_rates(views, selection), _sessions_with_a_dearer_tier(views, parts, selection)
    types = subagent_types(views, selection) if "agent" in by else {}
    for part in _with_group_names(views, parts, by):
        part["agent"] = _agent_of(part, types)
        if part["cost"] is None and part["total"] is not None:
            part["cost"] = rates[part["session_id"], part["model"], part["total"]] * weight_of(part)
        part |= {"cost_source": "table" if part["cost"] is None else "host", "cost_lower_bound": False}
        if part["cost"] is None:
            part["cost"], is_exact = cost_of(part, prices, part["quarter"] * 900)
            may_be_dearer = part["tier"] == TIER_NOT_STATED and part["session_id"] in with_dearer_tier
            part["cost_lower_bound"] = part["partial"] or not is_exact or may_be_dearer
    return parts


def _sessions_with_a_dearer_tier(views: Views, parts: Sequence[Json], selection: Selection) -> set[str]:
    """Some hosts first state a session's tier after its first turn, which may then have had that tier too."""
    if all(part["tier"] != TIER_NOT_STATED for part in parts):
        return set()
    query = sa.select(MESSAGES.c.session_id).where(MESSAGES.c.tier.not_in(("", "flex", TIER_NOT_STATED))).distinct()
    return set(views.connection.scalars(_within(query, MESSAGES, selection._replace(until=None))))


def _agent_of(part: Json, types: Mapping[tuple[str, str], str]) -> str:
    if part.get("agent_id") == SEVERAL_AGENTS:
        return NOT_TOLD
    return types.get((part["session_id"], part["agent_id"]), "subagent") if part.get("agent_id") else "main"


def _covering_total() -> sa.ScalarSelect[int]:
    """Selects the `started` of the host's total that includes a message. Each run of the host may count afresh."""
    total = HOST_COSTS.c
    began = total.started <= MESSAGES.c.at // 1000
    query = sa.select(sa.func.max(total.started)).where(began)
    same = (total.session_id == MESSAGES.c.session_id, total.model == MESSAGES.c.model)
    return query.where(*same, total.until >= MESSAGES.c.at).correlate(MESSAGES).scalar_subquery()


def _host_rates(views: Views, selection: Selection) -> dict[tuple[str, str, int], float]:
    """Returns the cost of a unit of token weight for each total that the host reported, to share it among messages."""
    columns = MESSAGES.c
    tokens = sum((columns[kind] for kind in KINDS), columns.unsplit + 0).label("tokens")
    covered = sa.select(columns.session_id, columns.model, _covering_total().label("started"), tokens)
    covered = covered.add_columns(weight_of(columns).label("weight"))
    selected = _within(sa.select(columns.session_id), MESSAGES, selection).correlate(None)
    totals = HOST_COSTS.select().where(HOST_COSTS.c.session_id.in_(selected))
    rows = covered.where(columns.session_id.in_(totals.with_only_columns(HOST_COSTS.c.session_id))).subquery()
    keys = list(rows.c)[:3]
    sums = sa.select(*keys, _sum(rows.c.tokens), _sum(rows.c.weight)).group_by(*keys)
    seen = {row[:3]: (row[3], row[4]) for row in views.connection.execute(sums)}
    # A fork's figure includes its parent's, so there each pays only for its own tokens.
    forked, forks, rates = _shared_starts(views), fork_points(views), {}
    for total in views.connection.execute(totals):
        ours, weight = seen.get(key := (total.session_id, total.model, total.started), (0, 0))
        theirs = total.tokens or ours
        is_shared = (total.session_id, total.started) in forked or total.session_id in forks
        rates[key] = total.cost / max(1, theirs if is_shared else min(theirs, ours)) * ours / max(1, weight)
    return rates


def _shared_starts(views: Views) -> set[tuple[str, int]]:
    """Returns each session and start of a total, where another session of that speaker has a total with that start."""
    totals = HOST_COSTS.c
    speaker = sa.select(MESSAGES.c.speaker).where(MESSAGES.c.session_id == totals.session_id).limit(1).scalar_subquery()
    origin = sa.select(SESSIONS.c.origin).where(SESSIONS.c.session_id == totals.session_id).scalar_subquery()
    speakers, sessions = Speakers(views.log), defaultdict(set)
    for session_id, started, known, recorded_by in views.connection.execute(
        sa.select(totals.session_id, totals.started, speaker, origin).where(totals.started > 0)
    ):
        sessions[speakers.of(recorded_by or "") if known is None else known, started].add(session_id)
    return {(session_id, started) for (_, started), same in sessions.items() if len(same) > 1 for session_id in same}
