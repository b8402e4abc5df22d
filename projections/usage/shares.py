"""Splits token usage and cost by cause (such as subagents or compaction) or by tool, in shares that add up."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from ...events.system.text import Json
from ..taken_back import was_taken_back
from .storage import COUNTED, MESSAGES, SEVERAL_AGENTS
from .uses import server_of

CAUSES = {
    "turn": "ordinary turns",
    "long_context": "reading a long context again",
    "subagent": "subagents",
    "compaction": "compactions",
    "taken_back": "turns that were taken back",
    "cache_rewrite": "the cache written again after a pause",
}
NO_TOOL, NOT_TOLD = "(no tool)", "(not known)"
# In twentieths of the price of input, as most models have them. They only share out a cost that the host gave.
_WEIGHTS = {"input": 20, "output": 100, "cache_read": 2, "cache_write": 25, "unsplit": 2}
LONG_CONTEXT = 50_000
"""A fresh session is well within this many tokens, so what is read beyond it is what starting afresh would save."""
_LEAST_LOST = 1024
"""Fewer tokens than this drop out of the cache between any two turns."""


def weight_of(counts: Any) -> Any:
    """Weighs counts of tokens by their usual prices. It takes a row, or a table's columns to give SQL."""
    return sum(counts[kind] * weight for kind, weight in _WEIGHTS.items())


def cause_columns() -> tuple[sa.ColumnElement[Any], ...]:
    """Selects a response's `cause`, the `rewrite_cause` of any cache that it wrote again, and two counts of tokens.

    `again` is what it wrote again, and `beyond` what it read from the cache beyond `LONG_CONTEXT`.
    """
    columns = MESSAGES.c
    lost = columns.cached_before - columns.cache_read
    after_a_pause = (columns.follows == "pause") & (lost >= _LEAST_LOST) & (columns.cache_write >= _LEAST_LOST)
    after_compaction = (columns.follows == "compaction") & (columns.cache_write > 0)
    compacts = columns.message_id.contains(" compaction:")
    taken_back = was_taken_back(columns.session_id, columns.at)
    in_subagent = columns.agent_id.not_in(("", SEVERAL_AGENTS))
    is_long = (columns.cache_read > LONG_CONTEXT) & ~columns.summed
    causes = ((taken_back, "taken_back"), (compacts, "compaction"), (in_subagent, "subagent"))
    return (
        sa.case(*causes, else_="turn").label("cause"),
        sa.case((after_compaction, "compaction"), (after_a_pause, "cache_rewrite"), else_="").label("rewrite_cause"),
        sa.case((after_a_pause & (lost < columns.cache_write), lost), else_=columns.cache_write).label("again"),
        sa.case((is_long, columns.cache_read - LONG_CONTEXT), else_=0).label("beyond"),
    )


def by_cause(part: Json) -> Iterator[Json]:
    """Takes out of a sum of responses what they wrote to the cache again, and what they read of a long context."""
    rest = {kind: part[kind] for kind in COUNTED}
    apart = {}
    if part["rewrite_cause"]:
        long_lived = min(part["cache_write_1h"], part["cache_write"]) * part["again"] // part["cache_write"]
        apart[part["rewrite_cause"]] = {"cache_write": part["again"], "cache_write_1h": long_lived}
    if part["cause"] == "turn" and part["beyond"]:
        apart["long_context"] = {"cache_read": part["beyond"]}
    for cause, counts in apart.items():
        yield _share(part, dict.fromkeys(COUNTED, 0) | counts) | {"cause": cause, "partial": False}
        rest = {kind: count - counts.get(kind, 0) for kind, count in rest.items()}
    yield _share(part, rest) if apart else part


def by_tool(part: Json) -> Iterator[Json]:
    """Divides the tokens equally among the tools that the responses called."""
    tools = [NOT_TOLD] if part["tools"] is None else part["tools"].split() or [NO_TOOL]
    for index, tool in enumerate(tools):
        yield _share(part, {kind: (part[kind] + index) // len(tools) for kind in COUNTED}, len(tools)) | {"tool": tool}


def by_server(part: Json) -> Iterator[Json]:
    """Divides the tokens as `by_tool` does, and adds up the shares of each MCP server."""
    shares: dict[str, list[Json]] = {}
    for share in [part] if "tool" in part else by_tool(part):
        shares.setdefault(NOT_TOLD if share["tool"] == NOT_TOLD else server_of(share["tool"]), []).append(share)
    for server, own in shares.items():
        counts = {kind: sum(share[kind] for share in own) for kind in COUNTED}
        yield _share(part, counts, len(shares)) | {"mcp": server}


def _share(part: Json, counts: Json, shares: int = 1) -> Json:
    fraction = weight_of(counts) / weight_of(part) if weight_of(part) else 1 / shares
    return part | counts | {"cost": None if part["cost"] is None else part["cost"] * fraction}
