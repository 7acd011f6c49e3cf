"""Gives each domain one of several proxies, and another only when that one is dead.

Each Fetcher finds out for itself which are dead. No status that a site answers with is a reason to change.
"""

import hashlib
import logging
import math
import threading
import time
import zlib
from collections import OrderedDict, defaultdict
from dataclasses import dataclass

from fastcrawl import _core
from fastcrawl._fetcher.http.failures import PROXY_WANTS_CREDENTIALS
from fastcrawl._inputs.proxies import Proxies
from fastcrawl._model.http import HttpResponse
from fastcrawl._settings.values import without_userinfo

FIRST_REST = 30.0
MAX_REST = 600.0
"""A proxy's rest doubles each time that it is found dead again."""
MAX_MOVED_DOMAINS = 100_000

log = logging.getLogger("fastcrawl.fetcher")


@dataclass
class _Health:
    answered_at: float = -math.inf
    rests_until: float = -math.inf
    rest: float = 0.0


class ProxyPool:
    def __init__(self, proxies: Proxies) -> None:
        self._proxies = proxies
        self._health: defaultdict[str, _Health] = defaultdict(_Health)
        self._moved: OrderedDict[str, str] = OrderedDict()
        """The domains that have left their first proxy, each with its present one."""
        self._lock = threading.Lock()

    def choose(self, url: str) -> str | None:
        """Gives None for a URL that is fetched directly. If all proxies rest, it gives the next due."""
        if len(proxies := self._proxies.for_url(url)) < 2:
            return proxies[0] if proxies else None
        domain, now = _core.domain_of(url), time.monotonic()
        with self._lock:
            proxy = self._moved.get(domain) or proxies[zlib.crc32(domain.encode()) % len(proxies)]
            if self._health[proxy].rests_until <= now:
                return proxy
            # The hash makes all Fetchers choose the same one, and spreads a dead proxy's domains evenly.
            proxy = self._moved[domain] = min(
                proxies,
                key=lambda each: (
                    max(now, self._health[each].rests_until),
                    hashlib.blake2b(f"{domain} {each}".encode()).digest(),
                ),
            )
            if len(self._moved) > MAX_MOVED_DOMAINS:
                self._moved.popitem(last=False)
            return proxy

    def report(self, url: str, proxy: str | None, response: HttpResponse) -> HttpResponse | None:
        """Notes how a proxy has done. Gives None if the request should go through another one at once."""
        if proxy is None or len(proxies := self._proxies.for_url(url)) < 2:
            return response
        now = time.monotonic()
        is_dead = response.error == "proxy" and response.is_local
        with self._lock:
            health = self._health[proxy]
            if response.status or response.error == "tls" or "tunnel" in response.cause:
                self._health[proxy] = _Health(answered_at=now)
                return response
            if not is_dead and not _is_suspect(health, response, now):
                return response
            if health.rests_until <= now:
                health.rest = min(max(FIRST_REST, 2 * health.rest), MAX_REST)
                health.rests_until = now + health.rest
                log.info("%s rests for %d seconds: %s", without_userinfo(proxy), health.rest, response.cause)
            if all(self._health[each].rests_until > now for each in proxies):
                return response
        # A request that may have reached the site waits for its turn. A 407 to plain HTTP may be the site's.
        may_have_arrived = not is_dead or (response is PROXY_WANTS_CREDENTIALS and url.startswith("http:"))
        return response._replace(has_other_proxy=True) if may_have_arrived else None


def _is_suspect(health: _Health, response: HttpResponse, now: float) -> bool:
    """Whether a failure is held against a proxy. Silence is only if it has answered nothing else either."""
    if response.cause.endswith("timed out"):
        return health.answered_at < now - response.latency
    return health.answered_at == -math.inf
