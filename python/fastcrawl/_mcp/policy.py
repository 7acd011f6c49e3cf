"""What the server's command line allows: which URLs, what pace, and which of a job's saved options."""

import dataclasses

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._fetcher.http import guard
from fastcrawl._fetcher.http.resolver import Resolver, bare_host
from fastcrawl._files.folder import SPIDER_FILE
from fastcrawl._inputs.proxies import Proxies
from fastcrawl._inputs.seeds import fetch_url
from fastcrawl._jobs import credentials, saved_settings
from fastcrawl._mcp.answers import Refusal
from fastcrawl._settings import OPTIONS, Settings, flag
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._settings.values import without_userinfo

SERVER_OPTIONS = (
    "allow_private", "allow_address", "rate", "per_domain", "max_pages", "render", "browser", "documents",
    "contact", "user_agent", "proxy", "ca_bundle",
)  # fmt: skip
"""The options of `run` that the server's command line takes."""
DEFAULT_PAGES = 1000
DEFAULT_MAX_PAGES = 10_000
MAX_SITES = 100
"""The server runs no job with more sites than this, since it holds a lock for each."""
FETCH_SHARE = 0.25
"""The part of a domain's rate that `fetch` has. A crawl has the rest, so neither need know of the other."""
FETCH_BURST = 2
PRIVATE_ADDRESS = (
    "That URL is at, or redirects to, an address that is not public, and this server reaches only public "
    "ones. Only the user can allow it, by starting the server with --allow-address HOST:PORT."
)

_FOR_EVERY_RUN: GivenOptions = {
    "private_seeds": False,
    "autothrottle": True,
    "per_address": None,
    "engine": "embedded",
    "workers": Settings.workers,
    "fetchers": None,
}
PACE = ("rate", "burst", "per_domain", "autothrottle", "per_address", "engine", "workers", "fetchers")
"""The options that say how fast a run goes. A job does not save the server's."""
_REPLACED = (*PACE, "max_pages", "allow_private", "allow_address", "private_seeds")
_INHERITED = (
    "max_depth", "select", "each", "extract_on", "follow_sitemaps", "give_up_after", "checkpoint_every",
    "checkpoint_pages", "include", "exclude", "follow", "max_pages_per_domain", "delay", "hours", "timezone",
    "contact", "user_agent", "transport", "timeout", "stall_timeout", "retries", "backoff", "max_size",
    "content_type", "documents", "referer", "accept_cookies", "max_url_length", "max_repeats",
    "calendar_years", "max_chain", "max_variants", "min_interval", "max_interval", "dedup", "capacity",
    "error_rate", "drop_param", "keep_param", "keep_trailing_slash", "limiters", "bodies", "wait_for",
    "scroll", "render_timeout", "auto", "paginate", "purpose",
)  # fmt: skip
"""The saved options that give a run no further reach. Any option that is not listed is refused."""


class Policy:
    """The limits that the user has set for the model."""

    def __init__(self, given: GivenOptions) -> None:
        self._settings = settings = Settings(**given)
        self.max_pages = given.get("max_pages", DEFAULT_MAX_PAGES)
        """The most pages that a job may have. It is None if there is no limit."""
        # A proxy from the environment may hold a password, and hides from the guard where a name leads.
        self._options: GivenOptions = given | _FOR_EVERY_RUN
        self._options |= {
            "proxy": settings.proxy or ("none",),
            "allow_private": settings.allow_private,
            "allow_address": settings.allow_address,
        }

    def check_address(self, url: str) -> None:
        """Refuses a seed that the guard would refuse, before a job is made for it."""
        settings = Settings(**self._options)
        proxies = Proxies.read(settings.proxy)
        resolver = Resolver(guard.allowed_addresses(settings, (), proxies))
        origin = _core.origin_of(url)
        try:
            resolver.guard.check_name(origin)
            if not proxies.for_url(url):
                resolver.judge(origin, resolver.addresses(bare_host(url)))
        except guard.AddressRefused:
            raise Refusal(PRIVATE_ADDRESS) from None
        except (OSError, ValueError):
            raise Refusal("The URL's host name was not found. Check its spelling, or try later.") from None

    def for_fetch(self, url: str) -> Settings:
        rate = self._settings.requests_per_second * FETCH_SHARE
        return dataclasses.replace(
            Settings(**self._options),
            urls=(url,),
            rate=rate,
            burst=FETCH_BURST,
            per_domain=1,
            retries=1,
            timeout=60.0,
        )

    def for_crawl(self, saved: GivenOptions) -> GivenOptions:
        """The options of a run. A job that has saved a slower pace keeps that."""
        pace = {
            "rate": self._settings.requests_per_second * (1 - FETCH_SHARE),
            "burst": self._settings.burst - FETCH_BURST,
            "per_domain": max(1, self._settings.per_domain - 1),
        }
        return self._options | {name: min(value, saved.get(name) or value) for name, value in pace.items()}

    def page_limit(self, wanted: int | None, saved: int | None, pages: int) -> int:
        """The limit for a job that has so many pages. `wanted` is the model's, and `saved` is the job's."""
        if wanted and self.max_pages and wanted > self.max_pages:
            raise Refusal(
                f"This server allows a job at most {self.max_pages:,} pages, so give max_pages="
                f"{self.max_pages} or less. Only the user can raise that, with --max-pages."
            )
        limit = wanted or saved or pages + DEFAULT_PAGES
        return min(limit, self.max_pages or limit)

    def check_can_run(self, catalog: Catalog) -> None:
        """Refuses a job that could run only with more than the server has, or would be spoilt without it."""
        if catalog.folder.exists(SPIDER_FILE):
            raise Refusal(
                "This job was made by a Scrapy spider, so this server only reads it. The user can resume it "
                "with `fastcrawl spider`, or you can crawl the site under another job name."
            )
        if cause := self._why_not_run(catalog):
            raise Refusal(
                f"This job was made with {cause}, so this server only reads it. The user can update it with "
                "`fastcrawl recrawl`, or you can crawl the site under another job name."
            )

    def _why_not_run(self, catalog: Catalog) -> str | None:
        if credentials.were_given(catalog):
            return "credentials"
        if catalog.meta.get("extractor", None) or not catalog.request_options.is_empty():
            return "the user's own code or requests"
        if len(list(catalog.scope.root_urls(one_per_host=True, limit=MAX_SITES + 1))) > MAX_SITES:
            return f"more than {MAX_SITES} sites"
        refused = [
            name for name, value in saved_settings.load(catalog).items() if not self._allows(name, value)
        ]
        return ", ".join(map(flag, refused))

    def _allows(self, name: str, value: object) -> bool:
        if name in _REPLACED or name in _INHERITED or value == OPTIONS[name].default:
            return True
        if name == "scope":
            return value != "any"
        if name == "proxy":
            return value in (("none",), tuple(map(without_userinfo, self._settings.proxy)))
        if name == "render":
            return self._settings.may_render
        return bool(value == self._options.get(name, OPTIONS[name].default))


def web_url(text: str) -> str:
    """The fetch URL of an address that the model has given, with its route if it has one."""
    if not text.strip().lower().startswith(("http://", "https://")):
        raise Refusal("The url must begin with https:// or http://, as in https://example.com/docs/.")
    url = fetch_url(text.strip())
    if url != without_userinfo(url):
        raise Refusal("This server sends no credentials. Give the URL without the user name and password.")
    return url
