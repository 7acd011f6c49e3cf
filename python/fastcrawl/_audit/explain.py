"""`fastcrawl explain`: works out what became of one URL in a job, and why."""

import dataclasses
import mimetypes
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._display import formatting
from fastcrawl._inputs.addresses import Server
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.features import features
from fastcrawl._jobs.status import read_status
from fastcrawl._jobs.steering import file as steering_file
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.signals import SiteFile
from fastcrawl._model.spelling import alias_key
from fastcrawl._scheduler.disk.stored_values import UNKNOWN_DEPTH, find_queued
from fastcrawl._settings import flag, media_types
from fastcrawl._settings.refusal import refusal
from fastcrawl._settings.sources import as_flags
from fastcrawl._signals.usage import SiteSignals, Usage
from fastcrawl._store.admission.links import rules_with_scope
from fastcrawl._store.admission.removed import RemovedUrls
from fastcrawl._store.admission.traps import OPTION_FOR_TRAP

MAX_PATH_STEPS = 1000

# In the text for a trap, {limit} is the value of the option that detects it.
_REASONS: dict[str, str] = {
    SkipReason.URL_TOO_LONG: "it is longer than {limit} bytes",
    SkipReason.TRAP_REPEATS: "it holds one path segment or parameter more than {limit} times",
    SkipReason.TRAP_CALENDAR: "it steps through a calendar past {limit} years back, or a tenth as many ahead",
    SkipReason.TRAP_CHAIN: "it only changes a number, more than {limit} links from a seed",
    SkipReason.TRAP_GROWTH: "the site's URLs grow from link to link, and {limit} such were followed",
    SkipReason.TRAP_PARAMETERS: (
        "it only mixes the filters of its page anew, and {limit} such mixes were followed"
    ),
    SkipReason.TRAP_SESSION: "it differs only in a session id from a link that was followed",
    SkipReason.NO_HTTPS: "the seed had no scheme and https failed, so http was tried",
    SkipReason.MAX_PAGES: "a recrawl met it with the job at --max-pages",
    SkipReason.MAX_PAGES_PER_DOMAIN: "a recrawl met it with its domain at --max-pages-per-domain",
    SkipReason.CLAIMED: "another job has claimed it in --redis",
    SkipReason.NO_ASSETS: "it is an asset, and --assets is off",
    SkipReason.TOO_NESTED: "it is an asset more than five steps from a page",
    SkipReason.SITE_DOWN: "its site kept failing",
    SkipReason.OUT_OF_SCOPE: "it is outside --scope {settings.scope}, judged from the seeds",
    SkipReason.MAX_DEPTH: "it is {depth} links from a seed, beyond --max-depth {settings.max_depth}",
    SkipReason.NO_FOLLOW: "--no-follow fetches only the seeds",
    SkipReason.NOFOLLOW: "the link or its page is marked nofollow; --ignore-nofollow follows it",
}

_MARKED_BY_PAGE = "its page gives it a method, a confirmation or the session's token"

_BODIES = {
    "partial": "only a part of it is stored",
    "content_type": "not downloaded, because of its type; --content-type can ask for it",
    "no_bodies": "not kept, because of --no-bodies",
}


class _Finding(NamedTuple):
    outcome: str
    why: str | None = None
    request: Request | None = None
    """It is None if the job has never met the URL."""


_REMOVED = _Finding("removed", "it matches a pattern that `fastcrawl remove` was given, so no run fetches it")


class Explainer:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._settings = saved_settings.settings_of(catalog)
        self._rules = rules_with_scope(catalog, self._settings)
        self._status = read_status(catalog)
        self._steering = steering_file.read_if_whole(catalog.folder)

    def lines(self, url: str) -> Iterator[tuple[str, str]]:
        """The label and the text of each line of the explanation of a fetch URL."""
        url = self._settings.page_url(url)
        key, finding = self._find_page(url)
        finding = finding or self._find(url, self._catalog.key_of(self._rules, url, Kind.SITEMAP))
        other_methods = self._catalog.pages.other_methods(url)
        if other_methods and not finding:
            finding = self._find(url, other_methods[0][2])
        outcome, why, request = finding or self._never_met(url, key)
        yield "URL", url
        yield "Key", self._settings.normalize(url)
        if request and request.url != url:
            yield "Met as", f"{request.url}, which has the same key"
        for method, count, _ in other_methods:
            yield (
                "Method",
                f"{count:,} of the records for this URL {'is' if count == 1 else 'are'} of a {method}",
            )
        yield "Outcome", outcome
        yield from _labelled("Why", (why or "").splitlines())
        if page := self._catalog.pages.get(key):
            yield from _facts_of(self._catalog, page)
        if url_and_usage := self._catalog.exports.usage_of(key):
            yield from _labelled("Usage", _describe_usage(*url_and_usage))
        if check := self._catalog.checks.get(self._catalog.key_of(self._rules, url, Kind.CHECK)):
            yield "Checked", _describe_result(check.status, check.error)
        if request and request.depth != UNKNOWN_DEPTH:
            start, *steps = self._path_to(request)
            role = "names sitemaps" if start.endswith("/robots.txt") else "a seed"
            yield "Path", f"{start} ({role})" if len(steps) < MAX_PATH_STEPS else f"... {start}"
            yield from (("", f"-> {step}") for step in steps)

    def _find_page(self, url: str) -> tuple[bytes, _Finding | None]:
        """Looks for the URL's own spelling, then for it as an alias in the queue, and then for its twin."""
        keys = [self._catalog.exact_key_of(self._rules, url)]
        if keys[0] != (usual_key := self._rules.key(url)):
            keys += [alias_key(self._rules, usual_key, url), usual_key]
        for key in keys:
            if finding := self._find(url, key):
                return key, finding
        if link := self._catalog.out_of_scope.find(self._rules, url):
            reason = SkipReason.OUT_OF_SCOPE
            return usual_key, _Finding(f"skipped as {reason}", self._describe_reason(link, reason), link)
        return usual_key, None

    def _find(self, url: str, key: bytes) -> _Finding | None:
        catalog = self._catalog
        if page := catalog.pages.get(key):
            verb = "failed" if page.failed else "fetched"
            redirect = f"; it redirects to {page.location}" if page.location else ""
            result = _describe_result(page.status, page.error)
            return _Finding(f"{verb} at {page.fetched_at}: {result}{redirect}", page.cause, page.request)
        if sitemap := catalog.sitemaps.get(key):
            result = _describe_result(sitemap.status, sitemap.error)
            request = Request(key, sitemap.url, depth=0, referrer=sitemap.referrer)
            return _Finding(
                f"read as a sitemap of {sitemap.urls or 0:,} URLs: {result}", sitemap.cause, request
            )
        skipped = catalog.skipped.get(key)
        may_be_queued = self._status.state != "finished" and not (skipped and skipped.was_queued)
        if may_be_queued and (
            queued := catalog.journal.find_link(key) or find_queued(catalog.folder, key, url)
        ):
            return _Finding("queued", self._describe_wait(queued.url), queued)
        if skipped and skipped.reason == SkipReason.REMOVED:
            return _REMOVED
        if skipped:
            why = self._describe_reason(skipped.request, skipped.reason)
            if skipped.detail:
                why += f"\n{skipped.detail}"
            return _Finding(f"skipped as {skipped.reason}", why, skipped.request)
        return None

    def _never_met(self, url: str, key: bytes) -> _Finding:
        if RemovedUrls.of(self._catalog).matches(url):
            return _REMOVED
        for feature in features():
            if absence := feature.explain_absence(self._settings, url):
                return _Finding(*absence)
        settings = self._settings
        why = "no page that was fetched links to it"
        if not settings.follow and not settings.check_links:
            why = "it is no seed, and the links of pages were not read"
        if not settings.assets and media_types.is_asset(mimetypes.guess_type(url.partition("?")[0])[0] or ""):
            why += "; images, stylesheets and scripts are looked for only with --assets"
        if errors := self._status.dedup.get("expected_errors"):
            why += f", unless it is one of the about {errors:,.2f} URLs that the Bloom filter took for seen"
        link = Request(key, url, depth=1, referrer=None)
        reason = refusal(self._settings, self._rules, link)
        if reason or self._robots_rule(url):
            why += f"; a link would be skipped: {self._describe_reason(link, reason or SkipReason.ROBOTS)}"
        elif line := self._refusing_line(url):
            why += f"; a link would be skipped: it is refused for {settings.purpose} by {line}"
        return _Finding("never met", why)

    def _refusing_line(self, url: str) -> str | None:
        """The line of the site's latest files that refuses the URL for the job's --purpose."""
        if not (purpose := self._settings.purpose):
            return None
        origin, files = _core.origin_of(url), self._catalog.site_files
        site = SiteSignals(
            self._settings.user_agent, files.latest(origin), files.latest(origin, SiteFile.TDMREP)
        )
        statement = site.usage(url).refusal(purpose)
        return statement.quote(url) if statement else None

    def _describe_reason(self, request: Request, reason: str) -> str:
        settings = self._settings
        if reason == SkipReason.ROBOTS:
            return self._robots_rule(request.url) or "robots.txt forbade it then, and has changed since"
        if reason == SkipReason.EXCLUDED and (exclusion := self._describe_exclusion(request.url)):
            return exclusion
        if reason == SkipReason.PRIVATE_ADDRESS:
            return f"its address is not public, and no seed has it; {Server.of(request.url).flag} allows it"
        if reason == SkipReason.ACTION:
            evidence = dataclasses.replace(settings, follow_actions=False).rules().action(request.url)
            return (
                f"it looks as if it changes something: {evidence or _MARKED_BY_PAGE}\n"
                "if it only reads, give it as a seed"
            )
        if reason == SkipReason.ALIAS:
            twin = self._catalog.pages.url_of(self._rules.key(request.url)) or "a URL with the same key"
            return f"it was taken for another spelling of {twin}\nif it is another page, give it as a seed"
        if reason == SkipReason.NOFOLLOW and (other := self._other_refusal(request)):
            return f"the link or its page is marked nofollow, and {other}"
        if reason == SkipReason.NOT_INCLUDED:
            return f"it does not match {as_flags({'include': settings.include})}"
        if option := OPTION_FOR_TRAP.get(reason):
            return (
                f"{_REASONS[reason].format(limit=getattr(settings, option))}; {flag(option)} none lifts that"
            )
        texts = _REASONS | {name: text for each in features() for name, text in each.skip_reasons.items()}
        return texts.get(reason, reason).format(settings=settings, depth=request.depth)

    def _other_refusal(self, request: Request) -> str | None:
        """What would still stop a link under --ignore-nofollow."""
        if reason := refusal(self._settings, self._rules, request):
            return self._describe_reason(request, reason)
        rule = self._robots_rule(request.url)
        return rule and f"it is forbidden by {rule}"

    def _robots_rule(self, url: str) -> str | None:
        origin = _core.origin_of(url)
        body = b"" if self._settings.ignore_robots else self._catalog.site_files.latest(origin)
        rule = _core.Robots(body, self._settings.user_agent).disallowing_rule(url)
        return rule and f"{origin}/robots.txt, line {rule[0]}: {rule[1]}"

    def _describe_exclusion(self, url: str) -> str | None:
        if (index := self._rules.matching_exclude(url)) is None:
            return None
        pattern = self._settings.exclude[index]
        is_steered = pattern in self._steering.exclude
        return f"it matches {as_flags({'exclude': pattern})}" + (
            " of `fastcrawl steer`" if is_steered else ""
        )

    def _describe_wait(self, url: str) -> str:
        status = self._status
        if self._steering.excludes(url):
            return f"it will be skipped, since {self._describe_exclusion(url)}"
        if cause := status.parked.get(_core.origin_of(url)):
            return f"its site is parked: {cause}"
        for domain in status.domains:
            if domain["domain"] == _core.domain_of(url) and (wait := formatting.waiting(domain)):
                return f"its domain waits for {wait}"
        if status.stop_reason:
            return f"the job is not running ({formatting.state(status)})"
        return "its turn has not come"

    def _path_to(self, request: Request) -> list[str]:
        """The URLs by which the crawl got from a seed to this request."""
        path = [request.url]
        referrer = request.referrer
        while referrer and referrer not in path and len(path) <= MAX_PATH_STEPS:
            path.append(referrer)
            referrer = self._referrer_of(referrer)
        return path[::-1]

    def _referrer_of(self, url: str) -> str | None:
        catalog = self._catalog
        key = catalog.key_of(self._rules, url)
        if source := catalog.pages.get(key) or catalog.sitemaps.get(self._rules.key(url, Kind.SITEMAP)):
            return source.referrer
        # The links of a page that opted out are followed, although it has no record.
        skipped = catalog.skipped.get(key)
        return skipped.request.referrer if skipped and skipped.reason == SkipReason.OPTED_OUT else None


def _facts_of(catalog: Catalog, page: StoredPage) -> Iterator[tuple[str, str]]:
    if page.kind == Kind.ASSET:
        yield "Kind", "an asset, which a page needs in order to display"
    if page.body in _BODIES:
        yield "Body", _BODIES[page.body]
    yield from filter(None, (feature.explain_page(catalog, page) for feature in features()))
    facts = {"Copy of": page.duplicate_of, "Changed": page.changed_at, "Due": page.due_at}
    yield from ((label, fact) for label, fact in facts.items() if fact)


def _describe_usage(url: str, usage: Usage) -> Iterator[str]:
    """The lines that refuse a purpose, then those that allow one, and then those that decide nothing."""
    for answer, verb in ((False, "refused"), (True, "allowed")):
        for statement in usage.statements:
            if decided := [each for each in statement.purposes(answer) if usage.allows(each) is answer]:
                yield f"{', '.join(decided)} {verb} by {statement.quote(url)}"
    for statement in usage.statements:
        if not statement.has_answers:
            yield f"nothing decided by {statement.quote(url)}"


def _labelled(label: str, lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The lines of one entry, of which only the first shows the label."""
    for number, line in enumerate(lines):
        yield "" if number else label, line


def _describe_result(status: int | None, error: str | None) -> str:
    parts = {"status": status, "error": error}
    return ", ".join(f"{name} {value}" for name, value in parts.items() if value)
