import threading
from contextlib import closing

import pytest

from proxy_addon.review import overrides_sync
from proxy_addon.review.allowed_sites import allow_site
from proxy_addon.rules.loader import load_rules
from proxy_addon.rules.overrides import read_overrides
from proxy_addon.storage.database import Database


@pytest.mark.parametrize("is_another_process", [False, True])
def test_a_poll_does_not_undo_a_decision_made_while_it_reads(tmp_path, monkeypatch, is_another_process):
    rules, read_times = load_rules(None, tmp_path), overrides_sync.current_time_overrides

    def decide(site):
        allow_site(database, rules, site, None, None)
        (overrides_sync._sync if is_another_process else overrides_sync.sync_overrides)(database, tmp_path)

    def interrupted(database):
        monkeypatch.undo()
        deciding.start()
        deciding.join(None if is_another_process else 0.5)
        return read_times(database)

    with closing(Database(tmp_path)) as database:
        decide("a.example")
        if not is_another_process:  # The poll then has something of its own to write.
            allow_site(database, rules, "b.example", None, None)
        deciding = threading.Thread(target=decide, args=["c.example"])
        monkeypatch.setattr(overrides_sync, "current_time_overrides", interrupted)
        overrides_sync.sync_overrides(database, tmp_path)
        deciding.join()
    assert "c.example" in {allowance.site for allowance in read_overrides(tmp_path).allowances}
