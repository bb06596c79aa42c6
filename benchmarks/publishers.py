"""Dividing the built-in models' corpus by publisher, and naming its kinds of page."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from training.dataset.documents import Document
from training.dataset.site_splits import assign_sites

FOLDS = 3
LANGUAGES = {"en": "English", "pt": "Portuguese", "es": "Spanish", "it": "Italian", "de": "German"}
_KINDS = {
    "law": "oyez_cases openstax_civics citizens_information",
    "history": """oak_lessons openstax_us_history openstax_world_history el_education class_notes klexikon_de vikidia_fr
        pt_school_texts wikipedia_schools govuk_education""",
    "literature": "lamb_tales shakespeare_scenes clear_excerpts",
    "help": "help_service_public_fr umbrella_safety",
    "health": "help_counselchat help_nhs mental_health_sites",
    "news": """allsides_news bbc_news rams pt_news pt_crime_news news_pt_jamildo news_es_jornada news_it_modena
        news_de_berlin_police news_fr_press gun_violence_news muc4""",
    "posts": "edos fanfiction_triggers gab_hate reddit_cad stormfront told_br tupy",
}
_KIND_OF = {corpus: kind for kind, corpora in _KINDS.items() for corpus in corpora.split()}
_OTHER_NAMES = {
    **dict.fromkeys(("bbc_news", "bbc.co.uk"), "bbc.com"),
    **dict.fromkeys(("en.wikipedia.org", "simple.wikipedia.org", "wikipedia_schools"), "wikipedia.org"),
    "g1.globo.com": "globo.com",
    "x.com": "twitter.com",
    # Locale files name the product where pages name the site.
    "bluesky": "bsky.app",
    "reddit": "reddit.com",
    "lemmy": "startrek.website",
    "mastodon": "mastodon.social",
}
# These few sites copy one another, so each file is left out whole.
_ONE_PUBLISHER = "hosted_sites", "cannabis_catalogues"
_LARGE_PUBLISHER = 30


def kind_of(page: Document) -> str:
    return _KIND_OF.get(page.corpus, page.corpus)


def publisher_of(page: Document) -> str:
    """All of Reddit is one. So is a file whose pages name no site, unless it is a sample of a crawl."""
    is_unnamed = page.site.startswith("page ") and page.corpus != "hplt_multilingual"
    name = page.corpus if is_unnamed or page.corpus in _ONE_PUBLISHER else page.site.partition("/")[0]
    return _OTHER_NAMES.get(name, name)


def folds_of(pages: Sequence[Document]) -> dict[str, int]:
    """Each publisher's fold, with every kind of page, language and category spread as evenly as it can be."""

    def stratum(page: Document) -> tuple[str, str, str]:
        category = next((name for name, is_of_it in page.labels.items() if is_of_it), "")
        return kind_of(page), page.language * (page.language in LANGUAGES), category

    renamed = [replace(page, site=publisher_of(page)) for page in pages]
    return assign_sites(renamed, stratum, lambda _: [1 / FOLDS] * FOLDS, 0)


def test_half(pages: Sequence[Document], *, development: bool = False) -> list[Document]:
    """The half that gives the published figures. Read errors, and choose methods and recipes, on the other alone."""
    sizes = Counter(map(publisher_of, pages))

    def is_for_development(page: Document) -> bool:
        key = page.fingerprint if sizes[publisher_of(page)] > _LARGE_PUBLISHER else publisher_of(page)
        return zlib.crc32(f"{key}h".encode()) % 2 == 0

    return [page for page in pages if is_for_development(page) == development]
