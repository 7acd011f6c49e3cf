"""`status --patterns`: groups a job's records and its queue by the pattern of their URLs."""

from collections.abc import Iterable, Sequence
from typing import TypedDict, TypeVar

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._jobs.features import JobView
from fastcrawl._jobs.patterns import samples
from fastcrawl._jobs.patterns.groups import Group, by_shape
from fastcrawl._jobs.patterns.verdicts import Verdict, wanted_as
from fastcrawl._jobs.queue_files import queued_urls
from fastcrawl._jobs.status import Status

T = TypeVar("T")

MAX_SAMPLE = 50_000
MAX_SHAPES = 20
MAX_PARAMETERS = 10


class Pattern(TypedDict):
    kind: str
    """Each URL is in one row of the kind "shape", and in a "parameter" row for each of its parameters."""
    pattern: str
    """Such as `shop.example/search/*?colour&size` or `shop.example/**?size=`. N stands for a number."""
    records: int
    queued: int
    example: str
    verdict: str
    """What the URLs are to the crawl. It can do without "variants" and "copies"."""
    exclude: str | None
    """The regular expression that matches exactly such URLs. It is None if they give or lead to items."""
    command: str | None
    """The command that leaves them out, if some are queued and the crawl can do without them."""


def find_patterns(catalog: Catalog, status: Status) -> list[Pattern]:
    """Gives the largest shapes, and then the largest parameters. In a large job the counts are estimates."""
    job = JobView.of(catalog)
    records = samples.recorded(_sample(catalog.statistics.visits()).values())
    waiting = samples.still_queued(catalog, _sample(queued_urls(catalog))) if status.queued else []
    per_record = catalog.pages.count() / max(1, len(records))
    per_queued = status.queued / max(1, len(waiting))
    # An excluded URL counts as queued until its turn comes, but it will not be fetched.
    rules = job.settings.rules()
    sample = records + [url for url in waiting if not rules.is_excluded(url.text)]

    def counts(group: Group) -> tuple[int, int]:
        queued = len(group.queued)
        return round(per_record * (len(group.urls) - queued)), round(per_queued * queued)

    def largest(groups: Iterable[Group], count: int) -> list[Group]:
        return sorted(groups, key=lambda group: -sum(counts(group)))[:count]

    judge = samples.judge_of(catalog, job.settings, sample)
    groups = largest(by_shape(sample), MAX_SHAPES) + largest(judge.parameters, MAX_PARAMETERS)
    verdicts = {group.regex: judge.verdict(group) for group in groups}
    if len(records) < catalog.pages.count():
        verdicts |= _wanted_after_all(catalog, [each for each in verdicts if verdicts[each].is_dispensable])
    return [_row(job, status, group, verdicts[group.regex], *counts(group)) for group in groups]


def _row(job: JobView, status: Status, group: Group, verdict: Verdict, records: int, queued: int) -> Pattern:
    example = (group.queued or group.urls)[0]
    return Pattern(
        kind=group.kind.value,
        pattern=group.pattern,
        records=records,
        queued=queued,
        example=example.text,
        verdict=verdict.value,
        exclude=None if verdict in (Verdict.ITEMS, Verdict.LEADS_TO_ITEMS) else group.regex,
        command=_command(job, status, group.regex) if queued and verdict.is_dispensable else None,
    )


def _command(job: JobView, status: Status, regex: str) -> str:
    if status.state == "running" and not job.commands.is_spider:
        return job.commands.on_job("steer", exclude=regex)
    return job.commands.run(exclude=(*job.settings.exclude, regex))


def _sample(items: Iterable[tuple[bytes, T]]) -> dict[bytes, T]:
    """Takes a fair sample, in which no URL counts twice: the keys, which are hashes, below a bound."""
    sample: dict[bytes, T] = {}
    bound = 1 << 128
    for key, item in items:
        if int.from_bytes(key) < bound:
            sample[key] = item
        if len(sample) > MAX_SAMPLE:
            bound //= 2
            sample = {key: item for key, item in sample.items() if int.from_bytes(key) < bound}
    return sample


def _wanted_after_all(catalog: Catalog, regexes: Sequence[str]) -> dict[str, Verdict]:
    """Finds the expressions that match a seed or a page with items, which the sample may have missed."""
    found: dict[str, Verdict] = {}
    if not regexes:
        return found
    rules = {regex: _core.Rules("any", (), [regex]) for regex in regexes}
    for _, visit in catalog.statistics.visits():
        if verdict := wanted_as(visit):
            found |= {regex: verdict for regex, each in rules.items() if each.is_excluded(visit.url)}
    return found
