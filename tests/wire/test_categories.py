"""Real pages of every built-in category, through the proxy.

The models were trained on most of these pages, so this shows that each is wired in, and not how often it errs.
"""

import random

import pytest

from model.catalogue import builtin_models
from tests.support.proxy import Proxy
from tests.support.samples import page, shared_records

SOURCES = [
    ("violence", "pages/gun_violence_news"),
    ("violence", "pages/pt_crime_news"),
    ("violence", "news/news_es_jornada"),
    ("violence", "news/news_it_modena"),
    ("violence", "news/news_de_berlin_police"),
    ("social_networks", "pages/social_and_other_sites"),
    ("social_networks", "topics/social_api"),
    ("adult", "topics/weborganizer_topics"),
    ("gambling", "topics/hosted_sites"),
    ("weapons", "topics/hosted_sites"),
]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    settings = "".join(f'[categories.{name}]\nmodel = "builtin"\n' for name in builtin_models())
    with Proxy(tmp_path_factory.mktemp("everything"), settings=settings) as proxy:
        yield proxy


def verdicts(proxy, origin, records):
    def serve(record):
        if record.get("content_type") == "application/json":
            return origin.serve(record["text"].encode(), {"Content-Type": "application/json"})
        body = record.get("html") or page(record["text"].replace("<", "&lt;"))
        return origin.serve(body.encode(), {"Content-Type": "text/html; charset=utf-8"})

    answers = [proxy.get(serve(record)) for record in random.Random(0).sample(records, min(12, len(records)))]
    return [answer.verdict if answer.status == 403 else "allow" for answer in answers]


def test_every_model_has_pages_here():
    assert {category for category, _ in SOURCES} == set(builtin_models())


@pytest.mark.parametrize(("category", "source"), SOURCES)
def test_most_real_pages_are_blocked_under_their_own_category(everything, origin, category, source):
    found = verdicts(
        everything, origin, [record for record in shared_records(source) if record["labels"].get(category)]
    )
    assert found.count(f"block; reason=content; category={category}") > len(found) / 2, found


@pytest.mark.parametrize("source", ["mental_health_sites", "help_nhs", "oak_lessons", "klexikon_de"])
def test_real_lessons_and_help_stay_open(everything, origin, source):
    assert set(verdicts(everything, origin, shared_records(f"lessons/{source}"))) == {"allow"}
