"""The review queue with its labels, reports, allowed sites and retrained models."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "pages",
        sa.Column("id", sa.Integer, primary_key=True),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("key", "category", "origin", "state", "address", "site")
        ),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("reports", sa.Integer, nullable=False),
        sa.Column("label", sa.Boolean),
        *(sa.Column(name, sa.Double) for name in ("score", "threshold")),
        *(sa.Column(name, sa.Text) for name in ("reason", "reference", "group", "model_version", "title")),
        sa.Column("evidence", sa.JSON),
        sa.Column("text", sa.Text),
        sa.UniqueConstraint("key", "category", name="one_row_a_page"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reports",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("reporter", "reference")),
        sa.Column("time", sa.Double, nullable=False),
    )
    op.create_table(
        "allowances",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("group", sa.Text),
        sa.Column("until", sa.Double),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("category", "root", "version")),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("installed", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("card", "document")),
        sqlite_autoincrement=True,
    )
