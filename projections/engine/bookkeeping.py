"""Defines the tables that track folding: each view's position, the events that it failed on, and saved states."""

import sqlalchemy as sa

from .definition import PackedJson, step_table, table

CHECKPOINTS = table(
    "checkpoints",
    sa.Column("projection", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    # Tells a log that was restored or replaced from the one that was folded.
    sa.Column("chain_hash", sa.LargeBinary),
    sa.Column("table_names", sa.Text, nullable=False),
)
SET_ASIDE = table(
    "set_aside",
    sa.Column("projection", sa.Text, nullable=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("session_id", sa.Text),
    sa.Column("step_index", sa.Integer),
    sa.Column("error", sa.Text, nullable=False),
)
SNAPSHOTS = step_table(
    "fold_snapshots",
    sa.Column("projection", sa.Text, primary_key=True),
    # The order of the last step folded into `state`.
    sa.Column("sort_at", sa.BigInteger, nullable=False),
    sa.Column("serial", sa.Integer, nullable=False),
    sa.Column("state", PackedJson, nullable=False),
)
# Each row pairs two sessions where one's rows depend on the other's events, so that an erasure must refold both.
TIES = table("session_ties", *(sa.Column(name, sa.Text, primary_key=True) for name in ("one", "other")), narrow=True)
TABLES = (CHECKPOINTS, SET_ASIDE, SNAPSHOTS, TIES)


def describe_error(error: BaseException) -> str:
    cause = getattr(error, "orig", None) or error
    return ascii(f"{type(cause).__name__}: {cause}"[:300])[1:-1]


def is_environmental(error: BaseException) -> bool:
    """True for an error such as a full disk or a lost connection, which is no fault of the event being folded."""
    cause = getattr(error, "orig", None) or error
    if isinstance(cause, OSError | MemoryError):
        return True
    # Class 54 is PostgreSQL's word for a value past one of its limits.
    too_large = str(getattr(cause, "sqlstate", "")).startswith("54")
    return type(cause).__name__ in ("OperationalError", "DatabaseError", "InsufficientPrivilege") and not too_large
