"""Reports, answers and their undoing. The addresses have a query, so that no page is fetched."""

import json
import re
import time
from contextlib import closing

import pytest

from model.support.errors import UserError
from proxy_addon.config.schema import ReviewSettings
from proxy_addon.console.views import models, review
from proxy_addon.review import queue
from tests.support.samples import BAD, GOOD, MISSED, PLAY
from tests.support.servers import Postgres

ONE, TWO, THREE = (f"http://127.0.0.1/{name}?" for name in ("one", "two", "three"))


def texts_and_labels(admin):
    return [(row["text"], row["label"]) for row in admin.service.queue.labelled_with_text()]


def expire(admin, oldest=0):
    with admin.service.database.writing() as connection:
        queue.expire(connection, oldest, ReviewSettings())


def test_a_device_counts_once_for_a_page_even_after_an_hour(admin):
    for _ in range(3):
        admin.report(ONE, PLAY)
    with admin.service.database.writing() as connection:
        connection.exec_driver_sql("DELETE FROM reports")
    admin.report(ONE, PLAY)
    admin.report(TWO, PLAY), admin.report(TWO, PLAY, device="another")
    assert [(row["address"][-3:], row["reports"]) for row in admin.service.queue.waiting()] == [("two", 2), ("one", 1)]
    assert "Reported by 2 devices" in admin.see(review.show)


@pytest.mark.parametrize(
    ("decision", "has_text", "expected"),
    [("yes", True, (BAD, True)), ("dismiss", True, (PLAY, False)), ("no", False, (PLAY, False))],
    ids=["labelled anew", "dismissed", "reported without text"],
)
def test_a_labelled_page_comes_back_when_reported_and_keeps_its_label_meanwhile(admin, decision, has_text, expected):
    admin.label(ONE, PLAY, "no")
    number = admin.report(ONE, BAD, has_text=has_text)
    assert admin.report(ONE, BAD, has_text=has_text) == number and admin.service.queue.count_reported() == 1
    shown = admin.see(review.show)
    assert "after it had been labelled as not violence" in shown and ("Witnesses" in shown) == has_text
    assert "labelled not violence already" in admin.run(input="q\n").output
    assert texts_and_labels(admin) == [(PLAY, False)]

    assert "Nothing is waiting" in admin.see(review.decide, page=number, decision=decision)
    assert texts_and_labels(admin) == [expected]
    admin.report(ONE, BAD)
    assert [row["reports"] for row in admin.service.queue.waiting()] == [1]


def test_a_dismissal_is_undone_with_its_text(admin):
    number = admin.report(ONE, PLAY)
    assert "undo this for 10 minutes" in admin.see(review.decide, page=number, decision="dismiss")
    assert "You can undo this until" in admin.see(review.show, page=number)
    assert "understudy" in admin.see(review.decide, page=number, decision="restore")
    assert [(row["id"], row["reports"], row["erase_at"]) for row in admin.service.queue.waiting()] == [
        (number, 1, None)
    ]


def test_an_old_label_that_was_removed_can_be_restored(admin):
    number = admin.label(ONE, PLAY, "no")
    admin.see(review.decide, page=number, decision="remove")
    expire(admin, oldest=time.time() + 2 * 86400)
    assert texts_and_labels(admin) == []
    assert "The label is back" in admin.see(review.decide, page=number, decision="restore")
    assert texts_and_labels(admin) == [(PLAY, False)]


@pytest.mark.parametrize("how", ["expiry", "looking", "button", "terminal"])
def test_dismissed_text_leaves_the_disk(admin, how):
    number = admin.report(ONE, PLAY)
    admin.service.queue.dismiss(number)
    if how in ("expiry", "looking"):
        admin.service.queue.change(number, erase_at=time.time() - 1)
    erase = {
        "expiry": lambda: expire(admin),
        "looking": lambda: admin.see(review.show, page=number),
        "button": lambda: admin.see(review.decide, page=number, decision="erase"),
        "terminal": lambda: admin.run("label", number, "dismiss"),
    }
    erase[how]()
    assert not any(b"understudy" in file.read_bytes() for file in admin.folder.glob("journal.*"))
    assert "erased already" in admin.see(review.decide, page=number, decision="restore")


def test_dismissing_from_a_stale_page_does_not_remove_a_label(admin):
    number = admin.label(ONE, PLAY, "no")
    with pytest.raises(UserError, match="another answer meanwhile"):
        admin.see(review.decide, page=number, decision="dismiss")
    assert texts_and_labels(admin) == [(PLAY, False)]


def test_changing_an_answer_keeps_the_place_in_the_queue(admin):
    _, second, third = (admin.report(url, PLAY) for url in (ONE, TWO, THREE))
    assert "2 of 2" in admin.see(review.decide, page=second, decision="no", following=third)
    page, then = re.search(r'page=(\d+)&then=(\d+)" data-key="u"', admin.html).groups()
    admin.see(review.show, page=page, then=then)
    following = re.search(r'name="following" value="(\d+)"', admin.html)[1]
    assert "2 of 2" in admin.see(review.decide, page=page, decision="yes", following=following)
    assert texts_and_labels(admin) == [(PLAY, True)]


def test_the_export_says_what_it_leaves_out(admin):
    admin.label(ONE, PLAY, "no"), admin.label(TWO, BAD, "yes", has_text=False)
    shown, exported = admin.see(review.labels), admin.run("export")
    assert "Export 1 label as" in shown and "1 label cannot be exported" in shown and "not exported" in shown
    assert [json.loads(line)["text"] for line in exported.stdout.splitlines()] == [PLAY]
    assert "left out 1 of 2" in exported.stderr


def test_the_words_that_counted_come_first_on_a_long_page(admin):
    admin.report(ONE, "\n\n".join([GOOD] * 60 + [BAD]))
    for shown in (admin.see(review.show), admin.run(input="q\n").output):
        assert shown.index("opened fire on a crowd") < shown.index("How to bake")
    assert admin.html.count("<mark>gunman</mark>") == 2


def test_words_beyond_the_kept_text_are_named(admin):
    admin.service.queue.change(admin.report(ONE, BAD), text=GOOD)
    assert "not in the text that was kept: gunman, was shot." in admin.see(review.show)


def test_on_postgresql(make_admin):
    with closing(Postgres()) as server:
        admin = make_admin(database=server.url)
        admin.label(ONE, PLAY, "yes")
        number = admin.report(ONE, PLAY, has_text=False)
        for decision in ("dismiss", "restore", "no", "remove", "restore"):
            admin.see(review.decide, page=number, decision=decision)
        expire(admin)
        assert texts_and_labels(admin) == [(PLAY, False)]
        first = admin.retrain_and_install()
        admin.label(TWO, MISSED, "yes")
        second = admin.retrain_and_install()
        for view, version in ((models.roll_back, second), (models.roll_back, first), (models.install, second)):
            shown = admin.see(view, version=version)
        assert "It agrees with 2 of 2" in shown
