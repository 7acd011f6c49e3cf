"""One request, and what its reply means for the task."""

import functools
import json
import re
import time

from fastcrawl import _core
from fastcrawl.policy.desk import Outcome
from fastcrawl.policy.messages import Answer, Lease, Page, Retry, Task
from fastcrawl.settings import Settings
from fastcrawl.settings.selection import Selection
from fastcrawl.web import headers
from fastcrawl.web.compression import decompress
from fastcrawl.web.document import Document, directives, is_html
from fastcrawl.web.extraction import select
from fastcrawl.web.transport import Reply, Transport

MAX_REDIRECTS = 20
OVERLOADED = frozenset((429, 503))
PASSING = OVERLOADED | {408, 500, 502, 504, 520, 521, 522, 523, 524}
"""Statuses that are worth another try."""
_TEXTUAL = re.compile(r"text/.*|.*[/+](xml|json)")


class Visitor:
    def __init__(self, settings: Settings, transport: Transport) -> None:
        self._settings = settings
        self._transport = transport
        # Scope is for the Store to judge: it alone knows where the seeds have redirected.
        self._rules = settings.rules("any")
        self._selections = [Selection.parse(text) for text in settings.select]
        self._agent = re.split(r"[^a-z_-]", settings.user_agent.lower())[0]
        self._robots = functools.lru_cache(64)(lambda body: _core.Robots(body, settings.user_agent))

    def visit(self, lease: Lease, task: Task) -> Outcome:
        url = task.location or task.url
        if lease.errand == "robots":
            most_bytes, wants_body = _core.MAX_ROBOTS_BYTES + 1, _is_success
        else:
            most_bytes, wants_body = self._settings.max_size, _is_text
        reply = decompress(self._transport.get(url, most_bytes, wants_body), most_bytes)
        status = reply.status or 0
        overloaded = status in OVERLOADED
        passing = status in PASSING or (reply.error is not None and not reply.lasting)
        result: Page | Retry | Answer | Task
        if not reply.sent:
            result = Retry(lease.id, task, reply.cause, "hopeless" if reply.lasting else "unreachable")
        elif lease.errand and not (passing or status >= 500 or reply.error == "compression"):
            result = _answer(lease, task, reply)
        elif lease.errand or (passing and task.attempts < self._settings.retries):
            cause = reply.cause or f"status {status}"
            result = Retry(lease.id, task, cause, "overload" if overloaded else "failure")
        else:
            result = self._record(lease, task, url, reply)
        retry_after = headers.retry_after(reply, time.time()) if overloaded else None
        return Outcome(result, reply.sent and not passing, overloaded, retry_after, reply.latency)

    def _record(self, lease: Lease, task: Task, url: str, reply: Reply) -> Page | Task:
        media_type, label = headers.content_type(reply)
        failed = reply.error is not None or reply.status in PASSING or (reply.status or 0) >= 500
        size = None if reply.body is None else len(reply.body)
        page = Page(task, time.time(), reply.status, reply.error, task.location, media_type, None, size)
        try:
            target = headers.location(reply, url)
        except ValueError:
            return page._replace(error="bad_redirect", failed=True)
        robots = self._robots(lease.robots) if lease.robots else None
        if target:
            return self._redirect(page, url, target, robots)
        try:
            return self._read(page._replace(failed=failed), url, reply, label, robots)
        except Exception:
            return page._replace(error="unreadable", failed=True)

    def _redirect(self, page: Page, url: str, target: str, robots: _core.Robots | None) -> Page | Task:
        task, page = page.task, page._replace(location=target)
        if task.hops >= MAX_REDIRECTS or target in (url, task.url):
            return page._replace(error="redirect_loop", failed=True)
        excluded = self._rules.excluding(target) is not None
        if self._rules.key(target) == task.key:
            if excluded or (robots and robots.forbidding(target)):
                return page
            return task._replace(location=target, hops=task.hops + 1)
        if task.depth == 0 and not excluded:
            # Where a seed leads is as good as a seed, whatever --include says.
            return page._replace(links=self._rules.pack([target]), redirects=True)
        return page._replace(links=self._rules.links(url, [target], robots=robots), redirects=True)

    def _read(
        self, page: Page, url: str, reply: Reply, label: str | None, robots: _core.Robots | None
    ) -> Page:
        tags = reply.headers.get("x-robots-tag", [])
        if not reply.body or not is_html(page.content_type, reply.body):
            encoding = _core.decode(reply.body, label, False)[1] if reply.body and page.content_type else None
            return page._replace(encoding=encoding, noindex="noindex" in directives(tags, self._agent))
        utf8, encoding = _core.decode(reply.body, label, True)
        document = Document(utf8, self._agent)
        asked = directives(tags + document.robots_tags, self._agent)
        links, data = b"", None
        if _is_success(reply) and self._settings.follow:
            plain, marked = document.links()
            if self._settings.ignore_robots:
                plain, marked = plain + marked, []
            elif "nofollow" in asked:
                plain, marked = [], plain + marked
            links = self._rules.links(url, plain, marked, document.base_href, encoding, robots)
        if _is_success(reply) and (item := select(document, url, self._selections)):
            data = json.dumps(item, ensure_ascii=False)
        return page._replace(
            encoding=encoding, title=document.title, data=data, noindex="noindex" in asked, links=links
        )


def _is_success(reply: Reply) -> bool:
    return 200 <= (reply.status or 0) < 300


def _is_text(reply: Reply) -> bool:
    if 300 <= (reply.status or 0) < 400 and "location" in reply.headers:
        return False
    media_type = headers.content_type(reply)[0]
    return media_type is None or bool(_TEXTUAL.fullmatch(media_type))


def _answer(lease: Lease, task: Task, reply: Reply) -> Answer:
    """RFC 9309, 2.3.1: a file that is not there allows everything."""
    try:
        target = headers.location(reply, task.url)
    except ValueError:
        target = None
    if lease.errand != "robots" or target:
        return Answer(lease.id, b"", target)
    return Answer(lease.id, reply.body or b"", None, task.referrer)
