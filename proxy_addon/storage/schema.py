"""The database's tables, and bringing an older one up to date."""

import sqlalchemy as sa

VERSION = "4"
metadata = sa.MetaData()

verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("time", sa.Double, nullable=False, index=True),
    sa.Column("client", sa.Text, nullable=False),
    sa.Column("user", sa.Text),
    sa.Column("group", sa.Text),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("category", sa.Text),
    sa.Column("detail", sa.Text),
    sa.Column("score", sa.Double),
    sa.Column("threshold", sa.Double),
    sa.Column("evidence", sa.JSON),
    sa.Column("model_version", sa.Text),
    sa.Column("reference", sa.Text, index=True),
    sa.Column("status", sa.Integer),
    sa.Column("media_type", sa.Text),
    sa.Column("size", sa.BigInteger),
    sa.Column("seconds", sa.Double),
    sa.Column("device", sa.Text),
    sqlite_autoincrement=True,  # `lexgate log --follow` goes by id, so none may be used twice.
)
# In these two, `hour` is the Unix time at which the hour began, by the settings' clock.
counts = sa.Table(
    "counts",
    metadata,
    sa.Column("hour", sa.BigInteger, primary_key=True),
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("group", "kind", "action", "reason", "category")),
    sa.Column("count", sa.BigInteger, nullable=False),
)
failed_handshakes = sa.Table(
    "failed_handshakes",
    metadata,
    sa.Column("hour", sa.BigInteger, primary_key=True),
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("client", "host")),
    sa.Column("count", sa.BigInteger, nullable=False),
)
# The review queue and the labels. `review/queue.py` explains `origin` and `state`.
pages = sa.Table(
    "pages",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("key", "category", "origin", "state", "address", "site")),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("reports", sa.Integer, nullable=False),
    sa.Column("label", sa.Boolean),
    *(sa.Column(name, sa.Double) for name in ("score", "threshold")),
    *(sa.Column(name, sa.Text) for name in ("reason", "reference", "group", "model_version", "title")),
    sa.Column("evidence", sa.JSON),
    sa.Column("text", sa.Text),
    # A hash for each device that has reported the page, until the report is answered.
    sa.Column("reporters", sa.JSON),
    # For a page without text: its score by each model version that has read it.
    sa.Column("scores", sa.JSON),
    # When a dismissal can no longer be undone.
    sa.Column("erase_at", sa.Double),
    sa.UniqueConstraint("key", "category", name="one_row_a_page"),
    sqlite_autoincrement=True,
)
# Kept for an hour, to limit how often one device reports.
reports = sa.Table(
    "reports",
    metadata,
    sa.Column("reporter", sa.Text, primary_key=True),
    sa.Column("reference", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
)
allowances = sa.Table(
    "allowances",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("site", sa.Text, nullable=False),
    sa.Column("group", sa.Text),
    sa.Column("until", sa.Double),
    sa.Column("author", sa.Text),
    sqlite_autoincrement=True,
)
# `review/model_versions.py` explains `root` and `installed`.
models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("category", "root", "version")),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("installed", sa.Boolean, nullable=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("card", "document")),
    sa.Column("was_installed", sa.Boolean),
    sqlite_autoincrement=True,
)
accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("role", "password")),
    sa.Column("groups", sa.JSON, nullable=False),
)
changes = sa.Table(
    "changes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("author", sa.Text),
    sa.Column("summary", sa.JSON, nullable=False),
    *(sa.Column(name, sa.Text) for name in ("before", "after")),
    sqlite_autoincrement=True,
)
# The devices that have been seen. `key` is the hardware address, or else the IP address.
devices = sa.Table(
    "devices",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("system", sa.Text),
    sa.Column("seen", sa.Double, nullable=False),
)
# `filtering/activity.py` explains the slots, which are in hexadecimal here.
time_used = sa.Table(
    "time_used",
    metadata,
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("group", sa.Text, nullable=False),
    sa.Column("first_slot", sa.BigInteger, nullable=False),
    sa.Column("slots", sa.Text, nullable=False),
    sa.Column("changed", sa.Double, nullable=False, index=True),
)
# `filtering/rules.py` explains the columns, under `TimeOverride`.
time_overrides = sa.Table(
    "time_overrides",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("group", sa.Text, nullable=False, unique=True),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("paused_until", "awake_until", "extra_until")),
    sa.Column("extra_minutes", sa.Integer, nullable=False),
    sqlite_autoincrement=True,
)
# When filtering was last seen to work for each group.
checks = sa.Table(
    "checks",
    metadata,
    sa.Column("group", sa.Text, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
)
# `safeguarding/records.py` explains these two.
alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("subject", sa.Text, nullable=False, index=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("group", "kind", "topic")),
    *(sa.Column(name, sa.Double, nullable=False) for name in ("first", "last")),
    sa.Column("repeats", sa.Integer, nullable=False),
    sa.Column("acknowledged", sa.Double),
    *(sa.Column(name, sa.Text) for name in ("author", "note")),
    sqlite_autoincrement=True,
)
observations = sa.Table(
    "observations",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("time", sa.Double, nullable=False, index=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("subject", "group", "kind", "topic", "site", "words")),
    sa.Column("alert", sa.Integer, index=True),
    sa.Index("ix_observations_subject", "subject", "time"),
)
# Who has looked at alerts and searches.
looks = sa.Table(
    "looks",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("account", "client")),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("subject", sa.Text),
    sqlite_autoincrement=True,
)
# `safeguarding/outbox.py` explains the columns.
outbox = sa.Table(
    "outbox",
    metadata,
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


def version_of(connection: sa.Connection) -> str | None:
    """Read without Alembic, which takes a worker's memory and is needed once a release."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def migrate(connection: sa.Connection) -> bool:
    """Gives False for a version that this release does not know."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", f"{__package__}:migrations")
    try:
        command.upgrade(config, "head")
    except CommandError:
        return False
    return True
