"""Accounts, the history of changes, devices, time used, pauses, and undoing in review."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("device", sa.Text))
    op.add_column("allowances", sa.Column("author", sa.Text))
    op.add_column("pages", sa.Column("reporters", sa.JSON))
    op.add_column("pages", sa.Column("scores", sa.JSON))
    op.add_column("pages", sa.Column("erase_at", sa.Double))
    op.add_column("models", sa.Column("was_installed", sa.Boolean))
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("role", "password")),
        sa.Column("groups", sa.JSON, nullable=False),
    )
    op.create_table(
        "changes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("summary", sa.JSON, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("before", "after")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "devices",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("system", sa.Text),
        sa.Column("seen", sa.Double, nullable=False),
    )
    op.create_table(
        "time_used",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("group", sa.Text, nullable=False),
        sa.Column("first_slot", sa.BigInteger, nullable=False),
        sa.Column("slots", sa.Text, nullable=False),
        sa.Column("changed", sa.Double, nullable=False, index=True),
    )
    op.create_table(
        "time_overrides",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("group", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("paused_until", "awake_until", "extra_until")),
        sa.Column("extra_minutes", sa.Integer, nullable=False),
        sqlite_autoincrement=True,
    )
