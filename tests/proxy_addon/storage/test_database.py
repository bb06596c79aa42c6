import os
import threading

import sqlalchemy as sa

from proxy_addon.storage.database import Database

ANYTHING = sa.select(sa.literal(1).label("one"))


def test_a_first_start_is_not_taken_for_a_loss_when_two_threads_make_the_file(tmp_path, monkeypatch, caplog):
    database, close, events = Database(tmp_path), os.close, []
    other = threading.Thread(target=lambda: events.append(database.exists))

    def close_slowly(descriptor):
        monkeypatch.undo()
        other.start()
        other.join(0.2)
        close(descriptor)
        events.append("closed")

    monkeypatch.setattr(os, "close", close_slowly)
    assert database.rows(ANYTHING) == [{"one": 1}]
    other.join()
    assert "deleted" not in caplog.text
    assert events == ["closed", True]


def test_a_lost_file_is_reported_once(tmp_path, caplog):
    database = Database(tmp_path)
    database.rows(ANYTHING)
    (tmp_path / "journal.sqlite").unlink()
    assert database.rows(ANYTHING) == database.rows(ANYTHING) == [{"one": 1}]
    assert caplog.text.count("was deleted or moved") == 1
