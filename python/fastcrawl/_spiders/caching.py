"""Caches what Scrapy works out anew for each link, although most links are on many pages.

All these functions give the same result for the same arguments, so a spider sees no difference.
"""

import functools
import importlib
import urllib.parse
from collections.abc import Callable, Iterable
from typing import Any

import scrapy
from scrapy.crawler import Crawler
from scrapy.spidermiddlewares import referer
from scrapy.utils import request as requests
from scrapy.utils import url as urls
from w3lib.url import canonicalize_url, safe_url_string

MAX_ENTRIES = 8192
MAX_URL_CHARS = 500
"""A longer URL is not cached. It may hold a whole file."""


def cache_url_functions(crawler: Crawler) -> None:
    """Replaces functions in Scrapy's modules, for the whole process."""
    cached: dict[str, Callable[..., Any]] = {
        "safe_url_string": _cached(safe_url_string),
        "canonicalize_url": _cached(canonicalize_url),
        "urlparse": _urlparse,
        "urljoin": _urljoin,
        "strip_url": _cached(urls.strip_url),
        "url_has_any_extension": _has_any_extension,
    }
    for name in (
        "http.request", "http.response", "http.response.text", "linkextractors.lxmlhtml",
        "spidermiddlewares.referer", "utils.httpobj", "utils.request",
    ):  # fmt: skip
        functions = vars(importlib.import_module(f"scrapy.{name}"))
        functions.update({each: cached[each] for each in cached.keys() & functions.keys()})
    usual_policy: Any = referer.NoReferrerWhenDowngradePolicy
    usual_policy.stripped_referrer = _cached_for_class(usual_policy.stripped_referrer)
    if type(fingerprinter := crawler.request_fingerprinter) is requests.RequestFingerprinter:
        fingerprinter._fingerprint = _fingerprint  # type: ignore[assignment]


def _cached(function: Callable[..., Any]) -> Callable[..., Any]:
    with_cache = functools.lru_cache(MAX_ENTRIES)(function)

    def call(url: object, *args: object, **kwargs: object) -> Any:
        is_usual = type(url) is str and len(url) <= MAX_URL_CHARS
        return (with_cache if is_usual else function)(url, *args, **kwargs)

    return call


def _cached_for_class(method: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
    """Caches a method of Scrapy's default policy for referrers, which has no state."""
    of_default = _cached(functools.partial(method, referer.DefaultReferrerPolicy()))
    return lambda self, url: (
        of_default(url) if type(self) is referer.DefaultReferrerPolicy else method(self, url)
    )


_urlparse = _cached(urllib.parse.urlparse)
_joined = _cached(lambda url, base: urllib.parse.urljoin(base, url))


def _urljoin(base: str, url: str, allow_fragments: bool = True) -> str:
    """A link that begins with a slash or with a host needs only the origin of its page, which many share."""
    is_rooted = type(url) is str and url.startswith(("/", "http://", "https://"))
    if is_rooted and allow_fragments and type(base) is str and (origin := _origin(base)):
        parts = _urlparse(url)
        if parts.netloc or parts.path.startswith("/"):
            return str(_joined(url, origin))
    return urllib.parse.urljoin(base, url, allow_fragments)


@functools.lru_cache(64)
def _origin(url: str) -> str | None:
    parts = urllib.parse.urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/" if parts.scheme in ("http", "https") and parts.netloc else None


def _has_any_extension(url: Any, extensions: Iterable[str]) -> bool:
    path: str = (_urlparse(url) if isinstance(url, str) else url).path
    return path.lower().endswith(tuple(extensions))


_fingerprints: dict[str, bytes] = {}


def _fingerprint(request: scrapy.Request) -> bytes:
    url = request.url
    if (
        request.method != "GET"
        or request.body
        or len(url) > MAX_URL_CHARS
        or request.meta.get("verbatim_url")
    ):
        return requests.fingerprint(request)
    if (known := _fingerprints.get(url)) is None:
        if len(_fingerprints) >= 4 * MAX_ENTRIES:
            _fingerprints.clear()
        known = _fingerprints[url] = requests.fingerprint(request)
    return known
