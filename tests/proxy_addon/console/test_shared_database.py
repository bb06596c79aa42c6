"""Two machines' consoles over one PostgreSQL."""

import time
from contextlib import closing
from datetime import UTC, datetime

from proxy_addon.activity.usage import UsageMeter, UsageSync, Use
from proxy_addon.filtering.activity import Activity
from proxy_addon.review.overrides_sync import sync_overrides
from tests.support.local_console import Install
from tests.support.servers import Postgres

ANA = "10.0.1.7"


def test_accounts_history_time_used_and_pauses_are_shared(tmp_path):
    zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+}"  # It is about noon there.
    settings = f'timezone = "{zone}"\n[[groups]]\nname = "Ana"\ndaily_minutes = 10\n'
    for name in "ab":
        (tmp_path / name).mkdir()
    with (
        closing(Postgres()) as server,
        closing(Install(tmp_path / "a", settings, server.url)) as a,
        closing(Install(tmp_path / "b", settings, server.url)) as b,
    ):
        a.tab().get("/settings/accounts").send(
            "/settings/accounts/add", name="Mãe", password="0123456789", role="administrator"
        )
        tab = b.tab("mãe", "0123456789")
        assert tab.get("/settings").send("/settings", message="Ask Mum.").send("/settings/undo").done
        assert "mãe, " in a.tab().get("/settings/history").text

        # The second span overlaps the first by half, as when one device reaches both machines.
        for install, ticks_ago in ((a, 100), (b, 88)):
            meter = UsageMeter(lambda: a.watcher.rules, None)
            with closing(UsageSync(install.database, meter, lambda: a.watcher.rules)):
                meter.on_use(ANA, Use("Ana", Activity(int(time.time() // 10) - ticks_ago, (1 << 24) - 1)))
        page = tab.get("/groups")
        assert f"{ANA}: 6 of 10 minutes" in page.text

        page.send("/groups/pause")
        assert sync_overrides(a.database, a.state)
        a.watcher.reload()
        assert a.verdict("http://a.test/", ANA) == "block paused"
