"""Works out what a job lacks for a cause that the user did not choose, and how each gap can be mended.

A limit, a filter, robots.txt, a trap and a page that does not exist leave a job complete.
"""

from collections.abc import Iterable, Iterator
from typing import TypedDict

from fastcrawl._archive.archive import short_files
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.gaps import Failures, Gap, Lack
from fastcrawl._catalog.lost_fields import Offer
from fastcrawl._inputs.addresses import Server
from fastcrawl._jobs import credentials
from fastcrawl._jobs.features import MANY_PAGES, Found, JobView, features
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._jobs.steering import file as steering_file
from fastcrawl._model.payment import ASKS_FOR_PAYMENT
from fastcrawl._model.reasons import ProblemKind, SkipReason, StopReason, VisitOutcome
from fastcrawl._settings import Settings, media_types
from fastcrawl._settings.selection import Selection

LIMITS = (
    StopReason.MAX_PAGES,
    StopReason.MAX_PAGES_PER_DOMAIN,
    StopReason.MAX_TIME,
    StopReason.SPIDER_CLOSED,
)
_REFUSED_TARGETS = {
    SkipReason.EXCLUDED: "give an --exclude that does not match it",
    SkipReason.ACTION: "if it changes nothing, give it as a seed",
}
TIMEOUT_FACTOR = 4
_MAIN_AUTO_FIELDS = ("name", "title", "price")
"""The other fields of --auto come and go, as a regular price does with a sale."""

BEYOND_LIMIT = "it is beyond a limit that no option lifts"
_PERMANENT = {
    "redirect_loop": "it redirects in a loop, which only the site can end",
    "bad_redirect": "it redirects to what is not an http(s) URL, which only the site can change",
    "too_many_links": BEYOND_LIMIT,
    "too_deep": BEYOND_LIMIT,
    "too_many_attributes": BEYOND_LIMIT,
    "headers_too_large": BEYOND_LIMIT,
    "too_large": BEYOND_LIMIT,
    "unreadable": "fastcrawl cannot parse it",
}
"""The errors that another attempt would meet again, whatever its options."""
_PRECONDITIONS = {
    "dns": "its host name does not exist; check the spelling, or once it does",
    "challenge": "the site bars crawlers; ask its owner for access, and then",
    "not_a_sitemap": "the site has no sitemap there; give another with --sitemap, or once it has",
}
"""The errors for which another attempt helps only after something else has changed."""


class Problem(TypedDict):
    """One way in which a job is incomplete."""

    kind: str
    count: int
    example: str | None
    """A URL, a file or a selector."""
    remedy: str
    """A command that mends it, or advice where no command does."""


def find_problems(catalog: Catalog, report: RunReport) -> list[Problem]:
    job = JobView.of(catalog, report)
    found = [*_in_queue(job, report), *_in_seeds(job, report), *_in_sitemaps(job), *_in_failures(job)]
    for feature in features():
        found += feature.problems(job, report)
    return [
        Problem(kind=kind.value, count=gap.urls, example=gap.example, remedy=remedy)
        for kind, gap, remedy in [*found, *_in_items(job), *_in_bodies(job)]
        if gap.urls or kind is ProblemKind.UNFINISHED
    ]


def _in_queue(job: JobView, report: RunReport) -> Iterator[Found]:
    catalog, go_on = job.catalog, job.go_on()
    if not report.engine and catalog.imports.state():
        # The last run was an import, which queues nothing.
        return
    parked = report.held.get(StopReason.PARKED, 0)
    yield Found(ProblemKind.PARKED, Gap(parked, next(reversed(report.parked), None)), go_on)
    timed_out_in_outage = report.stop_reason == StopReason.MAX_TIME and report.in_outage
    if report.stop_reason is None:
        yield Found(ProblemKind.UNFINISHED, Gap(report.queued - parked, None), "wait for the run to end")
    elif report.stop_reason == StopReason.PARKED or timed_out_in_outage:
        yield Found(ProblemKind.NETWORK, Gap(report.queued - sum(report.held.values()), None), go_on)
    elif report.stop_reason not in (StopReason.FINISHED, *LIMITS):
        yield Found(ProblemKind.UNFINISHED, Gap(report.queued - parked, None), go_on)
    if job.settings.shared_set == "bloom":
        claims = catalog.pages.count() + catalog.skipped.counts().get(SkipReason.CLAIMED, 0)
        wrongly_claimed = Gap(round(claims * job.settings.error_rate), None)
        yield Found(ProblemKind.BLOOM_FILTER, wrongly_claimed, "crawl into new jobs with --redis-set exact")
    wrongly_seen = Gap(round(report.dedup.get("expected_errors", 0)), None)
    yield Found(ProblemKind.BLOOM_FILTER, wrongly_seen, "crawl into a new job with --dedup exact")


def _in_seeds(job: JobView, report: RunReport) -> Iterator[Found]:
    gaps = job.catalog.gaps
    if job.settings.scope == "prefix" and (redirects := gaps.out_of_scope_redirects()):
        seed, target = redirects[0]
        gap = Gap(len(redirects), f"{seed} -> {target}")
        yield Found(ProblemKind.SEED_REDIRECTED, gap, job.commands.run(target, add_seeds=True))
    for reason in (SkipReason.ROBOTS, SkipReason.PRIVATE_ADDRESS):
        if url := (skipped := gaps.skipped_seeds(reason)).example:
            yield Found(ProblemKind.SEED_SKIPPED, skipped, _for_skip(job, reason, url))
    for reason, advice in _REFUSED_TARGETS.items():
        if not _is_steered_away(job, skipped := gaps.skipped_seeds(reason)):
            yield Found(ProblemKind.SEED_SKIPPED, skipped, f"a seed redirects to it; {advice}")
    if job.settings.follow and job.settings.max_depth != 0:
        yield Found(ProblemKind.SEED_NOFOLLOW, _nofollow_seeds(job, report), _for_nofollow(job))


def _is_steered_away(job: JobView, gap: Gap) -> bool:
    """Whether the user has excluded these seeds or sitemaps with `steer`, and so does not miss them."""
    return bool(gap.example and steering_file.read_if_whole(job.catalog.folder).excludes(gap.example))


def _nofollow_seeds(job: JobView, report: RunReport) -> Gap:
    """The seeds whose links are nofollow. A few such links count only if the crawl has had no others."""
    gaps, rules = job.catalog.gaps, job.settings.rules("any")
    has_ended_soon = report.stop_reason == StopReason.FINISHED and job.count_pages() < MANY_PAGES
    is_dead_end = has_ended_soon and not gaps.has_followed_a_link()
    links = gaps.nofollow_links(of_whole_pages=not is_dead_end)
    seeds = {seed for seed, url in links if not rules.refusal(url)}
    return Gap(len(seeds), min(seeds, default=None))


def _in_sitemaps(job: JobView) -> Iterator[Found]:
    yield from _by_remedy(job, ProblemKind.SITEMAPS, job.catalog.gaps.failed_sitemaps())
    for reason, gap in job.catalog.gaps.skipped_sitemaps().items():
        if not _is_steered_away(job, gap):
            yield Found(ProblemKind.SITEMAPS, gap, _for_skip(job, reason, gap.example or ""))


def _in_failures(job: JobView) -> Iterator[Found]:
    gaps, commands = job.catalog.gaps, job.commands
    failed = gaps.failed()
    yield from _by_remedy(job, ProblemKind.FAILED, (each for each in failed if not each.is_asset))
    yield from _by_remedy(job, ProblemKind.FAILED_ASSETS, (each for each in failed if each.is_asset))
    advice = "see at the site whether they took effect"
    yield Found(ProblemKind.NOT_RETRIED, gaps.of(Lack.FAILED_AND_SPENT), advice)
    yield Found(ProblemKind.OLD_TLS, gaps.of(Lack.OLD_TLS), commands.retry(legacy_tls=True))
    yield Found(ProblemKind.SITE_DOWN, gaps.of(Lack.SITE_DOWN), commands.retry())
    yield Found(ProblemKind.FAILED_VISITS, gaps.visits(VisitOutcome.FAILED), commands.recrawl(all=True))
    if url := (unpaid := gaps.of(Lack.PAYMENT_REQUIRED)).example:
        page = job.catalog.pages.get(job.catalog.key_of(job.settings.rules(), url))
        cause = (page and page.cause) or ASKS_FOR_PAYMENT
        remedy = f"{cause}, and fastcrawl never pays; ask its owner for access, or for a feed or an API"
        yield Found(ProblemKind.PAYMENT_REQUIRED, unpaid, remedy)


def _in_items(job: JobView) -> Iterator[Found]:
    gaps = job.catalog.gaps
    errors = gaps.of(Lack.EXTRACTOR_ERROR)
    remedy = f"mend the extractor, and then: {job.commands.retry()}"
    if (job.settings.auto or job.settings.paginate) and not (
        job.settings.extract or job.commands.needs_python
    ):
        remedy = for_permanent(job, "fastcrawl cannot read its items", errors.example or "")
    yield Found(ProblemKind.EXTRACTOR_ERRORS, errors, remedy)
    remedy = "retry=False forbids sending it again; mend the extractor, and give it to export --extract"
    yield Found(ProblemKind.EXTRACTOR_ERRORS, gaps.of(Lack.EXTRACTOR_ERROR_AND_SPENT), remedy)
    if job.catalog.statistics.has_success():
        yield from _in_fields(job)


def _in_fields(job: JobView) -> Iterator[Found]:
    catalog, recrawl = job.catalog, job.commands.recrawl(all=True)
    selections = {Selection.parse(each).name: each for each in job.settings.select}
    unmatched = {name: each for name, each in selections.items() if not catalog.gaps.has_field(name)}
    changed_at = catalog.meta.get("extraction_since", "")
    offer = catalog.lost_fields.offer() or Offer()
    if offered := [each for name, each in unmatched.items() if name in offer.fields]:
        yield Found(ProblemKind.UNMATCHED_SELECTORS, Gap(len(offered), offered[0]), _for_offer(job, offer))
    if others := [each for name, each in unmatched.items() if name not in offer.fields]:
        remedy = _for_selector(job)
        if changed_at and not catalog.statistics.has_fetched_since(changed_at):
            remedy = f"the pages were fetched before it was given: {recrawl}"
        yield Found(ProblemKind.UNMATCHED_SELECTORS, Gap(len(others), others[0]), remedy)
    # If the values are still on the pages, they are missing however few those pages are.
    still_shown = {name: catalog.lost_fields.gap(name) for name in offer.fields}
    for name, gap in (catalog.gaps.lost_fields(changed_at) | still_shown).items():
        if name in unmatched or (job.settings.auto and name not in (*selections, *_MAIN_AUTO_FIELDS)):
            continue
        if name in offer.fields:
            remedy = _for_offer(job, offer)
        elif name in selections or job.settings.auto:
            remedy = _for_selector(job)
        else:
            remedy = f"mend the extractor, and then: {recrawl}"
        example = f"{selections.get(name, name)} on {gap.example}"
        yield Found(ProblemKind.LOST_FIELDS, Gap(gap.urls, example), remedy)


def _in_bodies(job: JobView) -> Iterator[Found]:
    gaps, commands, settings = job.catalog.gaps, job.commands, job.settings
    yield from _by_remedy(job, ProblemKind.CUT_BODIES, gaps.cut_bodies())
    yield Found(ProblemKind.TOO_LARGE, gaps.of(Lack.TOO_LARGE), commands.run(max_size=larger_size(job)))
    wanted = [gap for name, gap in gaps.left_out().items() if media_types.is_wanted(settings, name)]
    if missing := [gap for gap in (gaps.of(Lack.LOST_BODY), *wanted) if gap.urls and settings.bodies]:
        total = Gap(sum(gap.urls for gap in missing), missing[0].example)
        yield Found(ProblemKind.MISSING_BODIES, total, commands.run())
    advice = "retry=False forbids sending it again, so only a backup of the job has it"
    yield Found(ProblemKind.MISSING_BODIES, gaps.of(Lack.LOST_BODY_AND_SPENT), advice)
    if short := short_files(job.catalog):
        repair = commands.on_job("verify", "--repair")
        yield Found(ProblemKind.DAMAGED_ARCHIVE, Gap(len(short), short[0].location), repair)


def _by_remedy(job: JobView, kind: ProblemKind, failures: Iterable[Failures]) -> Iterator[Found]:
    """Makes one problem of all the failures that have the same remedy."""
    gaps: dict[str, Gap] = {}
    for each in failures:
        remedy = _for_failures(job, each)
        count, example = gaps.get(remedy, Gap(0, each.gap.example))
        gaps[remedy] = Gap(count + each.gap.urls, example)
    return (Found(kind, gap, remedy) for remedy, gap in gaps.items())


def _for_failures(job: JobView, failures: Failures) -> str:
    retry, error, example = job.commands.retry, failures.error or "", failures.gap.example or ""
    for feature in features():
        if remedy := feature.remedy(job, error, example):
            return remedy
    if error == "redirect_loop" and not job.settings.accept_cookies:
        return f"the site may be testing for cookies: {retry(accept_cookies=True)}"
    if error in _PERMANENT:
        return for_permanent(job, _PERMANENT[error], example)
    if error in _PRECONDITIONS:
        return f"{_PRECONDITIONS[error]}: {retry()}"
    if failures.is_certificate:
        command = retry(ca_bundle="ca.pem")
        return f"its certificate was refused; if you trust the issuer, save that as ca.pem: {command}"
    if error == "timeout":
        return retry(**_longer_timeouts(job.settings))
    if error == "secret_missing":
        return f"let your code find the secret again: {job.commands.recrawl(all=True)}"
    return retry()


def for_permanent(job: JobView, cause: str, url: str) -> str:
    return f"{cause}; to see how the crawl came there: {job.commands.on_job('explain', url)}"


def _for_skip(job: JobView, reason: str, url: str) -> str:
    """Says what lets a seed or a sitemap be fetched that was skipped."""
    if reason == SkipReason.ROBOTS:
        # --ignore-robots also holds for all the pages that a credential opens.
        if _has_several_sites(job) or credentials.were_given(job.catalog):
            return "robots.txt forbids it; if the site is yours, allow the page there"
        return f"robots.txt forbids it; if the site is yours: {job.commands.run(ignore_robots=True)}"
    if reason == SkipReason.PRIVATE_ADDRESS:
        command = job.commands.run(allow_address=(*job.settings.allow_address, str(Server.of(url))))
        return f"its address is not public; if that server is yours: {command}"
    return f"it was skipped as {reason}; to see the rule: {job.commands.on_job('explain', url)}"


def _for_nofollow(job: JobView) -> str:
    if _has_several_sites(job):
        return "if you may follow them, crawl that site in a job of its own, with --ignore-nofollow"
    return f"if you may follow them: {job.commands.run(ignore_nofollow=True)}"


def _for_selector(job: JobView) -> str:
    """Says how to try another selector in the place of one that matches nothing."""
    commands = job.commands
    if job.catalog.captures.last_id():
        return f"try another on the stored pages: {commands.on_job('export', '--items')} --select NAME=CSS"
    apply = f"{commands.recrawl(all=True)} --select NAME=CSS"
    if commands.needs_python:
        apply = commands.recrawl(all=True, select={"NAME": "CSS"})
    return f"fetch the pages again with another, and with the selectors that work: {apply}"


def _for_offer(job: JobView, offer: Offer) -> str:
    """Says how to take the selectors that a recrawl has learnt, and how well they match."""
    counts = ", ".join(
        f"{name} on {matched:,} of {checked:,} pages" for name, (matched, checked) in offer.fields.items()
    )
    options = {"select": tuple(offer.select)} | ({"each": offer.each} if offer.each else {})
    command = job.commands.without("--select", "--each").recrawl(all=True, **options)
    return f"the layout has changed; selectors learnt from the earlier values find {counts}: {command}"


def larger_size(job: JobView) -> str:
    """A size that has room for most files that --max-size had not. It is at least the default."""
    return f"{max(Settings.max_size, 10 * job.settings.max_size) // 1_000_000}MB"


def _longer_timeouts(settings: Settings) -> dict[str, float]:
    given = {name: getattr(settings, name) for name in ("timeout", "stall_timeout")}
    limits = {name: value for name, value in given.items() if value}
    limits = limits or {"stall_timeout": settings.max_silence}
    return {name: TIMEOUT_FACTOR * value for name, value in limits.items()}


def _has_several_sites(job: JobView) -> bool:
    """Whether a switch, which holds for every site of a job, would be wider than one site's problem."""
    return len(list(job.catalog.scope.root_urls(one_per_host=True, limit=2))) > 1
