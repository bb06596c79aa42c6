"""The device of each verdict, which outlasts its IP address."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("device", sa.Text))
