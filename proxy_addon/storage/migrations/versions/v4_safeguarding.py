"""Searches, alerts, who looked at them, the outbox, and checks that filtering works."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("subject", sa.Text, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("group", "kind", "topic")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("first", "last")),
        sa.Column("repeats", sa.Integer, nullable=False),
        sa.Column("acknowledged", sa.Double),
        *(sa.Column(name, sa.Text) for name in ("author", "note")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "observations",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("time", sa.Double, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("subject", "group", "kind", "topic", "site", "words")),
        sa.Column("alert", sa.Integer, index=True),
        sa.Index("ix_observations_subject", "subject", "time"),
    )
    op.create_table(
        "looks",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("account", "client")),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("subject", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("alert", sa.Integer, index=True),
        sa.Column("group", sa.Text),
        sa.Column("week", sa.BigInteger),
        sa.Column("delivered", sa.JSON, nullable=False),
        sa.Column("sent", sa.Double, index=True),
        sa.Column("holder", sa.Text),
        sa.Column("held_until", sa.Double),
        sa.UniqueConstraint("group", "week", name="one_report_a_week"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "checks",
        sa.Column("group", sa.Text, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
    )
