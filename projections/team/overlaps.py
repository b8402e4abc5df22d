"""Finds the sessions that several users pushed to the team's server, and the tool calls on which they disagree."""

from collections import defaultdict

import sqlalchemy as sa

from ...events.system.text import Json
from ..engine.views import Views
from ..queries.audit import AUDIT
from ..sessions import SESSIONS


def overlaps(views: Views) -> list[Json]:
    """Returns for each such session its `accounts` with their logins, and the ids of the `disputed_calls`."""
    columns, logins = SESSIONS.c, views.log.logins()
    recorded_id = sa.func.coalesce(columns.recorded_as, columns.session_id)
    shared = sa.select(columns.recorded_as).where(columns.recorded_as.is_not(None)).correlate(None)
    query = sa.select(recorded_id, columns.session_id, columns.origin).where(recorded_id.in_(shared))
    accounts = defaultdict(list)
    for session_id, account, origin in views.connection.execute(query.order_by(columns.session_id)):
        accounts[session_id].append({"account": account, "login": logins.get(origin)})
    return [
        {"session_id": session_id, "accounts": told, "disputed_calls": _disputed(views, told)}
        for session_id, told in accounts.items()
        if len(told) > 1
    ]


def _disputed(views: Views, accounts: list[Json]) -> list[str]:
    """Returns the calls on which the accounts contradict each other. One that only knows less disputes nothing."""
    columns = AUDIT.c
    query = sa.select(columns.tool_use_id, columns.session_id, columns.subject, columns.outcome)
    query = query.where(columns.session_id.in_([told["account"] for told in accounts]), columns.tool_use_id > "")
    claims: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for call_id, account, subject, outcome in views.connection.execute(query):
        for field, value in (("subject", subject), ("outcome", None if outcome == "unknown" else outcome)):
            if value:
                claims[call_id, field][account].add(value)
    # Behind a gateway many calls have one id, so each account may give several values for it.
    return sorted(
        {
            call_id
            for (call_id, _), by_account in claims.items()
            if set().union(*by_account.values()) not in by_account.values()
        }
    )
