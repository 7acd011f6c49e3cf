"""What the benchmarks of the ring's components share: made-up pages, and the cost of a Ray call."""

import itertools
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl._archive.exchanges import exchange_of
from fastcrawl._fetcher.http import timeouts
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result
from fastcrawl._settings import Settings

OWN_LINKS = (10, 20, 28, 36, 45, 55, 70, 95, 135, 356)
FOREIGN_LINKS = (2, 5, 8, 11, 13, 16, 19, 25, 35, 116)
"""How many links a page has within its site, and to other sites. Each number is as likely as the others.

They follow the deciles of the real pages of `bench-real`. The last ones make the means 85 and 25.
"""
LINKS = (sum(OWN_LINKS) + sum(FOREIGN_LINKS)) // 10
FIRST_PAGES = 300
TITLE = "a-title-of-some-length.html"
ROBOTS_TXT = b"User-agent: *\nDisallow: /x"
TIMEOUTS = timeouts.usual(Settings())
HEAD = [b"HTTP/1.1 200 OK", b"Content-Type: text/html"]


class Pages:
    """Pages with as many links as real ones, of the same length.

    Of the links within the site, one is new, half are a menu, and the others lead to earlier pages at random.
    Four in five of the links to other sites are new. Every fourth page also has a new `mailto:` link.
    """

    def __init__(self, rules: _core.Rules, other_sites: Sequence[str] = ()) -> None:
        """With `other_sites`, two of the random links go to pages of those."""
        self._other_sites = other_sites
        self._rules, self._chance = rules, random.Random(1)
        self._known: defaultdict[str, list[bytes]] = defaultdict(list)
        self._serials = itertools.count()

    def result_of(self, request: Request) -> Result:
        origin, chance = _core.origin_of(request.url), self._chance
        links = [*self._own_links(origin), self._foreign_links(origin)]
        if chance.random() < 0.25:
            links.append(self._rules.links(request.url, [f"mailto:?body={request.url}"])[0])
        body = chance.randbytes(2500).hex(" ", 4)[:5000].encode()
        page = Result(
            request, 1e9, 200, None, None, "text/html", "UTF-8", len(body), request.url, links=b"".join(links)
        )
        exchange = exchange_of(
            HttpRequest(request.url, {"Host": origin}, 0, bool, TIMEOUTS),
            HttpResponse(200, body=body, head_lines=HEAD),
            1e9,
        )
        return page._replace(exchange=exchange, fingerprint=_core.fingerprint(body, "html"), latency=0.1)

    def _own_links(self, origin: str) -> list[bytes]:
        known, chance = self._known[origin], self._chance
        for _ in range(1 if known else FIRST_PAGES):
            known.append(self._rules.pack([f"{origin}/articles/{len(known)}/{TITLE}"]))
        if len(known) == FIRST_PAGES:
            return known
        half = chance.choice(OWN_LINKS) // 2
        links = [known[-1], *known[:half], *chance.choices(known, k=half)]
        if self._other_sites:
            sites = chance.choices(self._other_sites, k=2)
            away = [f"{site}articles/{chance.randrange(FIRST_PAGES)}/{TITLE}" for site in sites]
            links[-2:] = [self._rules.pack(away)]
        return links

    def _foreign_links(self, origin: str) -> bytes:
        count = self._chance.choice(FOREIGN_LINKS)
        repeated = [f"https://social{number}.test/profiles/{origin[7:]}" for number in range(count // 5)]
        serials = itertools.islice(self._serials, count - len(repeated))
        new = [f"https://www.other{serial % 9973}.test/news/{serial}/{TITLE}" for serial in serials]
        return self._rules.pack(repeated + new)


def cost_of_a_call() -> float:
    """The CPU that an actor spends to get one call and to make one."""
    from fastcrawl._engine.ray import instance

    with tempfile.TemporaryDirectory(prefix="fc-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        instance.start(scratch, 2)
        import ray

        class Relay:
            def receive(self, bundle: bytes, other: "ray.actor.ActorHandle | None" = None) -> float:
                self.other = other or getattr(self, "other", None)
                if self.other:
                    self.other.receive.remote(bundle)
                return time.process_time()

        first, second = (ray.remote(Relay).remote() for _ in range(2))
        began = ray.get(first.receive.remote(b"", second))
        times = [ray.get(first.receive.remote(bytes(50_000))) for _ in range(1000)]
        ray.shutdown()
    return float(times[-1] - began) / len(times)
