"""Estimates what each call's output cost to carry: every later request of that agent sends it again."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from ...events.system.clock import to_iso
from ...events.system.text import Json
from ..engine.selection import Selection
from ..engine.views import Views
from ..queries.audit import AUDIT
from ..sessions import ids_of, within
from ..usage.prices import Price, cost_of
from ..usage.storage import COUNTED, MESSAGES

_CHARACTERS_PER_TOKEN, _SMALLEST_OUTPUT = 4, 2000
_KEPT_SHARE = 2 / 3
"""A request smaller than this share of the one before shows that the context was compacted or cleared."""


class _Carrying(NamedTuple):
    """What one token costs from a response on, until the context is emptied."""

    at: int
    responses: int
    dollars: float
    is_priced: bool


def dearest_outputs(views: Views, selection: Selection, prices: dict[str, Price]) -> list[Json]:
    """Returns the calls whose outputs cost most to carry. Without token counts in its session a call has no row."""
    lanes, price = _responses_by_agent(views, selection), cache(partial(_price, prices))
    carrying = cache(lambda *lane: _carrying(lanes.get(lane, []), price))
    columns = AUDIT.c
    rows: list[Json] = []
    shown = (columns.session_id, columns.position, columns.agent_id, columns.tool, columns.subject)
    query = sa.select(*shown, columns.at, columns.output_size).where(within(AUDIT, selection))
    for call in views.connection.execute(query.where(columns.output_size >= _SMALLEST_OUTPUT)).mappings():
        later = carrying(call["session_id"], call["agent_id"] or "")
        if (index := bisect_right(later, call["at"], key=lambda response: response.at)) < len(later):
            first, tokens = later[index], call["output_size"] // _CHARACTERS_PER_TOKEN
            row = {column.name: call[column.name] for column in shown} | {"at": to_iso(call["at"]), "tokens": tokens}
            cost = round(tokens * first.dollars, 6) if first.is_priced else None
            rows.append(row | {"responses": first.responses, "cost": cost})
    rows.sort(key=lambda row: (-(row["cost"] or 0), -row["tokens"] * row["responses"], row["position"]))
    return rows[: selection.limit or None]


def _responses_by_agent(views: Views, selection: Selection) -> dict[tuple[str, ...], list[Any]]:
    columns = MESSAGES.c
    lanes: dict[tuple[str, ...], list[Any]] = defaultdict(list)
    sent = (columns.input + columns.cache_read + columns.cache_write).label("sent")
    query = sa.select(columns.session_id, columns.agent_id, columns.at, columns.model, columns.follows, sent)
    query = query.where(
        columns.session_id.in_(ids_of(selection)), ~columns.summed, columns.tools.is_not(None), sent > 0
    )
    for response in views.connection.execute(query.order_by(columns.at, columns.message_id)):
        lanes[response.session_id, response.agent_id].append(response)
    return lanes


def _price(prices: dict[str, Price], model: str, day: int, kind: str) -> float | None:
    one_token = dict.fromkeys(COUNTED, 0) | {kind: 1, "model": model, "tier": "", "sent": 0}
    return cost_of(one_token, prices, day * 86_400)[0]


def _carrying(responses: Sequence[Any], price: Callable[[str, int, str], float | None]) -> list[_Carrying]:
    """The first response after an output writes it to the cache, and each later one reads it."""
    found: list[_Carrying] = []
    count, reading, following = 0, 0.0, None
    for response in reversed(responses):
        if following and (following.follows == "compaction" or following.sent < _KEPT_SHARE * response.sent):
            count, reading = 0, 0.0
        write, read = (
            price(response.model, response.at // 86_400_000_000, kind) for kind in ("cache_write", "cache_read")
        )
        found.append(_Carrying(response.at, count + 1, (write or 0) + reading, write is not None))
        count, reading, following = count + 1, reading + (read or 0), response
    return found[::-1]
