"""Two tables of a local log: the digests of the records that have no id, and the origins that came by import."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    if op.get_bind().dialect.name != "sqlite":
        return
    op.create_table(
        "digests",
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.LargeBinary, nullable=False, index=True),
    )
    op.create_table("imports", sa.Column("origin", sa.Text, primary_key=True), sa.Column("signer", sa.Text))
    # The recording origin is the newest of the ledger's own, so any that was added after it came by import.
    op.execute(
        "INSERT INTO imports SELECT origin, NULL FROM origins WHERE rowid > (SELECT rowid FROM origins WHERE is_local)"
    )
