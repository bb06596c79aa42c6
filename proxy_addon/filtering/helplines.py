"""Choosing the helplines to offer."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Helpline:
    """An entry of `rules/data/helplines.toml`, which explains the fields."""

    name: str
    phone: str = ""
    text: str = ""
    keyword: str = ""
    site: str = ""
    topic: str = ""


@dataclass(frozen=True)
class Country:
    name: str
    language: str
    emergency: str
    helplines: tuple[Helpline, ...]

    def helplines_for(self, topic: str) -> list[Helpline]:
        return [helpline for helpline in self.helplines if helpline.topic in ("", topic)]


@dataclass(frozen=True)
class Helplines:
    countries: Mapping[str, Country]
    country_code: str | None
    """The network's, if that is known."""

    @property
    def country(self) -> Country | None:
        return self.countries.get(self.country_code or "")

    @property
    def phones(self) -> list[Helpline]:
        """The country's, whatever the topic."""
        return [helpline for helpline in self.country.helplines if helpline.phone] if self.country else []

    def offer(self, topic: str, language: str) -> list[tuple[str, Helpline]]:
        """With the country unknown, one from each that speaks the language, with its name. Otherwise with no name."""
        if self.country_code:
            return [("", helpline) for helpline in self.country.helplines_for(topic)] if self.country else []
        countries = (country for country in self.countries.values() if country.language == language)
        return [(country.name, country.helplines_for(topic)[0]) for country in countries]
