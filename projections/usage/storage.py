"""The tables of the usage view, and the notes that its fold keeps from one event to the next."""

from typing import Any

import sqlalchemy as sa

from ..engine.definition import PackedJson, session_table, table
from ..engine.numbering import numbered
from ..engine.rows import Rows

KINDS = ("input", "output", "cache_read", "cache_write")
COUNTED = (*KINDS, "cache_write_1h", "unsplit")
REMAINDER = "total:"
"""Begins the `message_id` of a row that holds what a host's total adds to the recorded responses."""
SEVERAL_AGENTS = "*"
"""The `agent_id` of a total that does not say which agents used its tokens."""
UNKNOWN_MODEL = "unknown"
NOT_KNOWN = {"agent_id": "", "tools": None, "follows": "", "cached_before": 0}

MESSAGES = table(
    "usage_messages",
    # The host's id, and after a space whatever else it takes to tell the response from others.
    sa.Column("message_id", sa.Text, primary_key=True),
    sa.Column("speaker", sa.Text, primary_key=True),
    sa.Column("session_id", sa.Text, nullable=False, index=True),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    *(sa.Column(kind, sa.BigInteger, nullable=False) for kind in COUNTED),
    sa.Column("cost", sa.Float),
    *(sa.Column(name, sa.Boolean, nullable=False) for name in ("partial", "summed", "incomplete")),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("tier", "request_id", "agent_id", "run")),
    # The tools that it called, with spaces between. NULL where that is not known.
    sa.Column("tools", sa.Text),
    # `pause` or `compaction`, if one came since that agent's last response, and what the cache held after that.
    sa.Column("follows", sa.Text, nullable=False),
    sa.Column("cached_before", sa.BigInteger, nullable=False),
    sa.Index("usage_messages_by_time", "at"),
)
numbered(MESSAGES)
HOST_COSTS = session_table(
    "usage_host_costs",
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("started", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("until", sa.BigInteger, nullable=False),
    sa.Column("cost", sa.Float, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
)
INJECTIONS = table(
    "usage_injections",
    sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("session_id", sa.Text, nullable=False, index=True),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("tokens", sa.Integer, nullable=False),
)
MEMORY = table(
    "usage_memory",
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("speaker", sa.Text, primary_key=True),
    sa.Column("session_id", sa.Text, nullable=False),
    sa.Column("value", PackedJson),
)


def recall(rows: Rows, name: str) -> Any:
    return (rows.get(MEMORY, name, rows.speaker) or {}).get("value")


def remember(rows: Rows, name: str, value: Any) -> None:
    rows.put(MEMORY, {"name": name, "speaker": rows.speaker, "session_id": rows.session_id, "value": value})
