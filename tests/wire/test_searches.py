"""A search, from the browser to the help page, the mail server and the console."""

import gzip
import html
import http.client
import json
import re
import ssl
from contextlib import closing

import pytest

from tests.support.console import Console
from tests.support.mail import MailServer
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE
from tests.support.searches import ABUSE, SELF_HARM, THREAT

GOOGLE, YOUTUBE = {"Host": "www.google.com"}, {"Host": "www.youtube.com", "Content-Encoding": "gzip"}
SETTINGS = """
[searches]
keep = "alerts"
private = ["abuse"]
[journal]
mode = "all"
[alerts]
notify = "{}"
[[groups]]
name = "pupils"
block_searches = ["violence"]
"""


def test_a_search_reaches_the_mail_server_and_the_console_across_a_kill(tmp_path, origin):
    results, posted = origin.serve(BAD_PAGE, path="/search"), []
    youtube = origin.route(
        lambda ask: posted.append(b"".join(ask.body())) or ask.reply(GOOD_PAGE), "/youtubei/v1/search"
    )

    def ask_youtube(words):
        body = gzip.compress(json.dumps({"context": {}, "query": words}).encode(), mtime=0)
        return proxy.get(youtube, YOUTUBE, "POST", body), body

    with closing(MailServer()) as mail:
        with Proxy(tmp_path, settings=SETTINGS.format(mail.address())) as proxy:
            password = proxy.said("only now")
            for words in (ABUSE, SELF_HARM):
                offer = proxy.get(f"{results}?q={words.replace(' ', '+')}", GOOGLE)
                assert offer.status == 200 and b"Childline" in offer.body
                link = html.unescape(re.search(r'button quiet" href="(.*?)"', offer.body.decode())[1])
                assert proxy.get(link, GOOGLE).body == BAD_PAGE
            assert len(origin.requests) == 2 and "lexgate" not in origin.requests[1].path
            blocked = proxy.get(f"{results}?q=bread", GOOGLE, source="127.0.0.2")
            assert blocked.verdict == "block; reason=content; category=violence" and b"<form" not in blocked.body
            # A page that the child opens after a private search is blocked as ever, but is in no record.
            blocked = proxy.get(origin.serve(BAD_PAGE, path="/forum"))
            assert blocked.status == 403 and b"<details open>" in blocked.body and b"<form" not in blocked.body
            distrusting = http.client.HTTPSConnection(proxy.host, proxy.port)
            distrusting.set_tunnel("www.childline.org.uk")
            with pytest.raises(ssl.SSLError):
                distrusting.connect()

            answer, body = ask_youtube("i want to die")
            assert (answer.body, posted) == (GOOD_PAGE, [body])
            assert ask_youtube(THREAT)[0].verdict == "block; reason=search" and len(posted) == 1
            status = html.unescape(proxy.get("http://lexgate.test/").body.decode())
            assert "is kept, for 30 days" in status and "never kept or sent: Being abused or bullied." in status
            assert "own page" not in status  # The counts there would show that the help page was seen.

            wait_for(lambda: "Messages to lead@school.test wait" in proxy.output, 60)
            wait_for(lambda: len(proxy.stored("SELECT id FROM outbox")) == 2)
            proxy.process.kill()
        assert (
            not re.search("myself|hits|forum|childline|Traceback", proxy.output) and proxy.output.count("/search") == 2
        )

        mail.start()
        with Proxy(tmp_path, "--workers", "2", settings=SETTINGS.format(mail.address())) as proxy:
            wait_for(lambda: len(proxy.stored("SELECT id FROM outbox WHERE sent")) == 2, 60)
            first, second = mail.texts()
            assert first.startswith("Lexgate alert: Suicide") and "Who: 127.0.0.1 (pupils)" in first
            assert "myself" not in first and "Threats" in second

            # Whichever worker gets the next page of results knows that the child has carried on.
            targets = [link, *[link.removesuffix("&lexgate=continue")] * 12]
            assert {proxy.get(target, GOOGLE).body for target in targets} == {BAD_PAGE}

            console = Console(proxy)
            console.sign_in(password)
            alert = console.get("/alerts/alert?id=1").body.decode()
            assert all(text in alert for text in (SELF_HARM, "i want to die", "YouTube", "</bdi>: sent"))
            assert "1 open alert<" in console.act("/alerts/acknowledge", id=1, repeats=2, note="Met her at break.")
        assert b"hits" not in (proxy.state / "journal.sqlite").read_bytes() and "Traceback" not in proxy.output
