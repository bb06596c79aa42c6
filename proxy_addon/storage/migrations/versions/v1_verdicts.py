"""Verdicts, their hourly counts, and failed handshakes."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "verdicts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("time", sa.Double, nullable=False, index=True),
        sa.Column("reference", sa.Text, index=True),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("client", "method", "address", "kind", "action", "reason")
        ),
        *(sa.Column(name, sa.Text) for name in ("user", "group", "category", "detail", "model_version", "media_type")),
        *(sa.Column(name, sa.Double) for name in ("score", "threshold", "seconds")),
        sa.Column("evidence", sa.JSON),
        sa.Column("status", sa.Integer),
        sa.Column("size", sa.BigInteger),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "counts",
        sa.Column("hour", sa.BigInteger, primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("group", "kind", "action", "reason", "category")),
        sa.Column("count", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "failed_handshakes",
        sa.Column("hour", sa.BigInteger, primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("client", "host")),
        sa.Column("count", sa.BigInteger, nullable=False),
    )
