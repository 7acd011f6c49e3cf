"""Decides whether a URL or a downloaded page is refused for the crawl's purpose."""

from typing import NamedTuple

from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result, Skip
from fastcrawl._model.signals import fields_of
from fastcrawl._settings import Settings
from fastcrawl._signals.statements import Purpose
from fastcrawl._signals.usage import SiteSignals


class SiteFiles(NamedTuple):
    """The two files of a site. A lease has them if they say anything about the use of its pages."""

    robots_txt: bytes
    tdmrep: bytes


class Judge:
    """Gives the Skip for what is refused, with the line that refuses it. The gate and the stage share it."""

    def __init__(self, settings: Settings) -> None:
        assert settings.purpose
        self._purpose = Purpose(settings.purpose)
        self._user_agent = settings.user_agent
        self._site_without_files = SiteSignals(settings.user_agent)

    def parse(self, files: SiteFiles) -> SiteSignals:
        return SiteSignals(self._user_agent, *files)

    def refused_by_site(self, site: SiteSignals, request: Request) -> Skip | None:
        """Judges a request before it is sent. Sitemaps and link checks keep no content, and always pass."""
        url = request.current_url
        if request.kind.has_record and (refusal := site.usage(url).refusal(self._purpose)):
            return Skip(request, SkipReason.OPTED_OUT, refusal.quote(url))
        return None

    def refused_by_page(self, result: Result) -> Skip | None:
        """Judges a response by its own headers and meta tags, since its site's files have let it pass."""
        status = result.status or 0
        is_content = 200 <= status < 300 or status == 304
        if not result.signals or not is_content or not result.request.kind.has_record:
            return None
        url, (headers, meta) = result.request.current_url, fields_of(result.signals)
        usage = self._site_without_files.usage(url, headers, meta, result.content_type)
        if refusal := usage.refusal(self._purpose):
            return Skip(result.request, SkipReason.OPTED_OUT, refusal.quote(url), _only_links(result))
        return None


def _only_links(result: Result) -> Result | None:
    """What a refused page leads to, if anything. Its assets are a part of it, and are left out."""
    if not result.links and not result.list_links:
        return None
    return Result(
        result.request,
        result.fetched_at,
        result.status,
        location=result.location,
        links=result.links,
        is_redirect=result.is_redirect,
        list_links=result.list_links,
    )
