"""What the benchmarks of the ring's components share: made-up pages, and the cost of a Ray call."""

import functools
import random
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence

from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._fetcher.archive import exchange_of
from fastcrawl._fetcher.http import timeouts
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result
from fastcrawl._settings import Settings
from harness import labelled

LINKS = 50
TITLE = "a-title-of-some-length.html"
ROBOTS_TXT = b"User-agent: *\nDisallow: /x"
TIMEOUTS = timeouts.usual(Settings())
HEAD = [b"HTTP/1.1 200 OK", b"Content-Type: text/html"]


class Pages:
    """A page has one new link, and 49 to earlier pages of its site: 25 as in a menu, and 24 at random."""

    def __init__(self, rules: _core.Rules, other_sites: Sequence[str] = ()) -> None:
        """With `other_sites`, two of the random links go to pages of those."""
        self._other_sites = other_sites
        self._rules, self._chance = rules, random.Random(1)
        self._known: defaultdict[str, list[bytes]] = defaultdict(list)

    def result_of(self, request: Request) -> Result:
        origin, chance = _core.origin_of(request.url), self._chance
        known = self._known[origin]
        for _ in range(1 if known else 300):
            known.append(self._rules.pack([f"{origin}/articles/{len(known)}/{TITLE}"]))
        links = (
            known
            if len(known) == 300
            else [known[-1], *self._menu(origin), *chance.choices(known, k=LINKS - 26)]
        )
        if self._other_sites:
            away = [
                f"{site}articles/{chance.randrange(300)}/{TITLE}"
                for site in chance.choices(self._other_sites, k=2)
            ]
            links = [*links[:-2], self._rules.pack(away)]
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

    def _menu(self, origin: str) -> list[bytes]:
        return self._known[origin][:25]


class PagesWithRealLinks(Pages):
    """In the place of the menu, the pages of a site have all the links of one real page."""

    def __init__(self, rules: _core.Rules, other_sites: Sequence[str]) -> None:
        super().__init__(rules, other_sites)
        self._real = _real_links()
        self._menus: dict[str, list[bytes]] = {}

    def _menu(self, origin: str) -> list[bytes]:
        if origin not in self._menus:
            hrefs = self._chance.choice(self._real)
            self._menus[origin] = [Settings().rules("any").links(f"{origin}/", hrefs)[0]]
        return self._menus[origin]


@functools.cache
def _real_links() -> list[list[str]]:
    """The hrefs of each real page. Those within its site are made relative."""
    pages = []
    for page in labelled.load():
        own_site = re.compile(rf"^(https?:)?//(www\.)?{re.escape(page.site)}")
        anchors = LexborHTMLParser(page.html).css("a[href]")
        pages.append([own_site.sub("", anchor.attributes["href"] or "") for anchor in anchors])
    return pages


def cost_of_a_call() -> float:
    """The CPU that an actor spends to get one call and to make one."""
    from fastcrawl._runtime.ray import instance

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
