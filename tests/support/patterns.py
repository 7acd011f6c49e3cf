"""Made-up samples of a site's URLs, and their verdicts."""

from fastcrawl._catalog.statistics import Visit
from fastcrawl._jobs.patterns.groups import by_shape
from fastcrawl._jobs.patterns.urls import Url
from fastcrawl._jobs.patterns.verdicts import Judge
from fastcrawl._settings import Settings

SITE = "https://s.example"


def fetched(target, title=None, *, on="/", copy=False, items=False, seed=False):
    url = SITE + target
    return Url.parse(url, Visit(url, SITE + on, title, True, copy, items, seed, False))


def queued(target):
    return Url.parse(SITE + target)


def verdicts(*urls, **options):
    """The verdict of each parameter and shape of a site that has a seed and these URLs."""
    sample = [fetched("/", "Home", seed=True), *urls]
    judge = Judge(sample, Settings(**options), lambda _: None)
    groups = [*judge.parameters, *by_shape(sample)]
    return {
        each.pattern.removeprefix("s.example").removeprefix("/**"): judge.verdict(each) for each in groups
    }


def offered(*urls, **options):
    """The parameters, and the shapes without any, that the crawl can do without."""
    return {
        pattern
        for pattern, verdict in verdicts(*urls, **options).items()
        if verdict.is_dispensable and (pattern.endswith("=") or "?" not in pattern)
    }
