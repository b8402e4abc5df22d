"""Adds a local log's append-only `blocks` table, in which each row holds many event bodies compressed together."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

LOCKED = "NOT EXISTS (SELECT 1 FROM maintenance)"
GUARDS = (
    ("blocks_keep_data", "UPDATE", LOCKED),
    ("blocks_stay", "DELETE", LOCKED),
    ("blocks_only_append", "INSERT", "EXISTS (SELECT 1 FROM blocks WHERE id = NEW.id)"),
)


def upgrade() -> None:
    if op.get_bind().dialect.name != "sqlite":
        return
    op.create_table(
        "blocks",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    for name, change, condition in GUARDS:
        op.execute(
            f"CREATE TRIGGER {name} BEFORE {change} ON blocks WHEN {condition} "
            "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
        )
