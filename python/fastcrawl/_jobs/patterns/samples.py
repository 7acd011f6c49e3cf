"""Turns records and links of a job into a sample whose groups can be judged."""

from collections.abc import Iterable, Mapping

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.statistics import Visit
from fastcrawl._jobs.patterns.urls import Url
from fastcrawl._jobs.patterns.verdicts import Judge
from fastcrawl._settings import Settings


def still_queued(catalog: Catalog, links: Mapping[bytes, str]) -> list[Url]:
    """Gives the links, by key, that have neither a result nor a reason yet, or that await a revisit."""
    ended, _ = catalog.pages.recorded_or_skipped(list(links))
    ended -= catalog.recrawls.pending_among(list(ended))
    return [Url.parse(url) for key, url in links.items() if key not in ended]


def recorded(visits: Iterable[Visit]) -> list[Url]:
    return [Url.parse(visit.url, visit) for visit in visits]


def judge_of(catalog: Catalog, settings: Settings, sample: list[Url]) -> Judge:
    rules = settings.rules()
    return Judge(sample, settings, lambda url: catalog.statistics.visit(rules.key(url)))
