"""Fetches one page in a session of its own, for `fastcrawl get` and the MCP server."""

import contextlib
import math
from collections.abc import Callable

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._settings import Settings
from fastcrawl._single import robots_cache
from fastcrawl._single.session import Session, log, result_of


def fetch_page(
    settings: Settings, warn: Callable[[str], None] = log.warning, max_wait: float = math.inf
) -> Body:
    """Gives the response that the seed's redirects end in, whatever its status, or raises FetchError.

    It also raises that if a domain's next turn is more than `max_wait` seconds away.
    """
    (seed,) = settings.urls
    with contextlib.closing(Session(settings, robots_cache.shared, warn, max_wait)) as session:
        return result_of(session.submit(seed, lambda body: body))
