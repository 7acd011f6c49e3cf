"""One request, and what its reply means for the task."""

import fnmatch
import functools
import re
import time

from fastcrawl import _core
from fastcrawl._fetcher.archive import capture
from fastcrawl._fetcher.http import response_headers as headers
from fastcrawl._fetcher.http.compression import decompress
from fastcrawl._fetcher.http.request_headers import Identity
from fastcrawl._fetcher.parse.parser import Reader
from fastcrawl._fetcher.queue import Outcome
from fastcrawl._inputs.access import Access
from fastcrawl._model import ASSET, CHECK, MAX_REDIRECTS, SITEMAP, Answer, Lease, Page, Retry, Task
from fastcrawl._model.http import Order, Reply, Transport
from fastcrawl._settings import Settings

OVERLOADED = frozenset((429, 503))
PASSING = OVERLOADED | {408, 500, 502, 504, 520, 521, 522, 523, 524}
"""Statuses that are worth another try."""
_DISPLAYED = re.compile(r"(image|font|audio|video)/.*|text/css|.*(javascript|ecmascript|font|wasm).*")


class Visitor:
    def __init__(self, settings: Settings, transport: Transport, access: Access | None = None) -> None:
        self._settings = settings
        self._transport = transport
        self._identity = Identity(settings, access or Access())
        # Scope is for the Store to judge: it alone knows where the seeds have redirected.
        self._rules = settings.rules("any")
        self._offsite_rules = settings.offsite_rules()
        self._reader = Reader(settings, self._rules)
        self._globs = [glob for globs in settings.content_type for glob in globs.split(",")]
        self._robots = functools.lru_cache(64)(lambda body: _core.Robots(body, settings.user_agent))

    def visit(self, lease: Lease, task: Task) -> Outcome:
        order = self.order(lease, task)
        return self.outcome(lease, task, order, self._transport.get(*order[:4]))

    def order(self, lease: Lease, task: Task) -> Order:
        url = task.location or task.url
        self._identity.remember(url, lease.cookies)
        sent = self._identity.headers(url, time.time())
        if task.validators:
            sent |= headers.conditions(*task.validators)
        if task.kind == SITEMAP:
            # It stays compressed, to be read as a stream.
            return Order(url, _core.MAX_SITEMAP_BYTES, _is_success, sent)
        if lease.errand == "robots":
            return Order(url, _core.MAX_ROBOTS_BYTES + 1, _is_success, sent, True)
        return Order(url, self._settings.max_size, functools.partial(self._wants_body, task), sent, True)

    def outcome(self, lease: Lease, task: Task, order: Order, raw: Reply) -> Outcome:
        url, reply = order.url, decompress(raw, order.most_bytes) if order.decodes else raw
        cookies = headers.cookies(reply, url, time.time())
        self._identity.remember(url, cookies)
        status = reply.status or 0
        overloaded = status in OVERLOADED
        passing = status in PASSING or (reply.error is not None and not reply.lasting)
        result: Page | Retry | Answer | Task
        if not reply.sent:
            result = Retry(
                lease.id, task, reply.cause, "hopeless" if reply.lasting else "unreachable", reply.error
            )
        elif lease.errand and 0 < status < 500 and not passing and reply.error != "compression":
            result = _answer(lease, task, reply)
        elif lease.errand or (passing and task.attempts < self._retries(task, status)):
            cause = reply.cause or f"status {status}"
            result = Retry(lease.id, task, cause, "overload" if overloaded else "failure", reply.error)
        else:
            result = self._record(lease, task, url, reply)
        hop = None
        if self._settings.bodies and isinstance(result, Page | Task) and task.kind not in (SITEMAP, CHECK):
            hop = capture(url, order.headers, raw, time.time())
            if isinstance(result, Page):
                result, hop = result._replace(capture=hop), None
        retry_after = headers.retry_after(reply, time.time()) if overloaded else None
        return Outcome(
            result, reply.sent and not passing, overloaded, retry_after, reply.latency, cookies, hop
        )

    def _retries(self, task: Task, status: int) -> int:
        """A site that is only linked to, and says that it has had enough, is not asked again."""
        return 0 if task.kind == CHECK and status == 429 else self._settings.retries

    def _wants_body(self, task: Task, reply: Reply) -> bool:
        if task.kind == CHECK or reply.is_redirect:
            return False
        if (media_type := headers.content_type(reply)[0]) is None or task.kind == ASSET:
            return True
        if self._settings.assets and _DISPLAYED.fullmatch(media_type):
            # A link may have come to it before a page that displays it.
            return True
        if self._globs:
            return any(fnmatch.fnmatchcase(media_type, glob) for glob in self._globs)
        return headers.is_text(media_type)

    def _record(self, lease: Lease, task: Task, url: str, reply: Reply) -> Page | Task:
        failed = reply.error is not None or reply.status in PASSING or (reply.status or 0) >= 500
        page = Page(
            *(task, time.time(), reply.status, reply.error, task.location, headers.content_type(reply)[0]),
            size=None if reply.body is None else len(reply.body),
            failed=failed,
            cause=reply.cause or None,
            latency=reply.latency,
            validators=headers.validators(reply),
            age=headers.age(reply, time.time()),
        )
        if reply.status == 304 and any(task.validators or ()):
            return page
        try:
            target = headers.location(reply, url)
        except ValueError:
            return page._replace(error="bad_redirect", failed=True)
        robots = self._robots(lease.robots) if lease.robots else None
        if target:
            return self._redirect(page, url, target, "set-cookie" in reply.headers, robots)
        read = self._reader.sitemap if task.kind == SITEMAP else self._reader.page
        try:
            return read(page, url, reply, robots)
        except Exception as error:
            return page._replace(error="unreadable", cause=repr(error), failed=True)

    def _redirect(
        self, page: Page, url: str, target: str, sets_cookie: bool, robots: _core.Robots | None
    ) -> Page | Task:
        task = page.task
        page = page._replace(
            location=target, has_cookies="Cookie" in self._identity.headers(target, time.time())
        )
        # A site may send a visitor back with a cookie, to see whether it takes them.
        is_loop = target in (url, task.url) and not (page.has_cookies and (sets_cookie or target != url))
        if task.hops >= MAX_REDIRECTS or is_loop:
            return page._replace(error="redirect_loop", failed=True)
        excluded = self._rules.excluding(target) is not None
        if self._rules.key(target) == self._rules.key(task.url):
            if target != task.url and (excluded or (robots and robots.forbidding(target))):
                return page
            return task._replace(location=target, hops=task.hops + 1)
        if task.kind == SITEMAP:
            return page._replace(sitemaps=(target,))
        if task.is_seed and not excluded:
            # Where a seed leads is as good as a seed, whatever --include says.
            return page._replace(links=self._rules.pack([target]), redirects=True)
        rules = self._offsite_rules if task.kind in (ASSET, CHECK) else self._rules
        return page._replace(links=rules.links(url, [target], robots=robots), redirects=True)


def _is_success(reply: Reply) -> bool:
    return reply.is_success


def _answer(lease: Lease, task: Task, reply: Reply) -> Answer:
    """RFC 9309, 2.3.1: a file that is not there allows everything."""
    try:
        target = headers.location(reply, task.url)
    except ValueError:
        target = None
    if lease.errand != "robots" or target:
        return Answer(lease.id, b"", target)
    return Answer(lease.id, reply.body or b"", None, task.referrer)
