"""A rendered page's cookies and Web Storage: what it starts with, and what its scripts change."""

import asyncio
import contextlib
import json
import math
import time
from collections.abc import Iterable
from typing import Any

from playwright.async_api import CDPSession, Error

from fastcrawl import _core
from fastcrawl._fetcher.http.history_cookies import is_named_like_history
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._model.cookies import Cookie
from fastcrawl._render.scripts import WORLD

_FILL_STORAGE = """
for (const [name, value] of Object.entries(%s[location.origin] ?? {})) {
  if (localStorage.getItem(name) === null) localStorage.setItem(name, value);
}"""


class PageState:
    """A cookie that a script sets goes into the crawl's jar, like one that a response sets."""

    def __init__(
        self, session: CDPSession, url: str, headers: RequestHeaders, *, keeps_cookies: bool
    ) -> None:
        self._session = session
        self._url = url
        self._headers = headers
        self._keeps_cookies = keeps_cookies
        self._known: dict[tuple[str, str, str], Cookie] = {}
        """The browser's cookies when they were last looked at."""
        self._last_header = ""
        self._looking = asyncio.Lock()
        self.storage_script: str | None = None
        """The id of a script that the tab must remove before its next page."""
        self.new_cookies: dict[tuple[str, str, str], Cookie] = {}

    async def restore(self) -> None:
        cookies = self._headers.cookies_for_scripts(self._url, time.time())
        await asyncio.gather(*map(self._set_cookie, cookies))
        if storage := self._headers.local_storage_for(self._url):
            await self._session.send("Page.enable")
            options = {"source": _FILL_STORAGE % json.dumps(storage), "worldName": WORLD}
            added = await self._session.send("Page.addScriptToEvaluateOnNewDocument", options)
            self.storage_script = added["identifier"]

    async def before_request(self, cookie_header: str) -> None:
        """Brings the jar up to date, since a request gets its cookies from there."""
        async with self._looking:
            if cookie_header != self._last_header:
                self._last_header = cookie_header
                await self.collect_cookies()

    def on_response(self, cookies: Iterable[Cookie]) -> None:
        """Gives the page the cookies of a response. The jar has them already, or newer ones."""
        self._known |= {cookie.identity: cookie for cookie in cookies}

    async def collect_cookies(self) -> None:
        """Puts what scripts have set or deleted since the last call into the jar."""
        before, now = dict(self._known), time.time()
        in_browser = map(_cookie_of, (await self._session.send("Network.getAllCookies"))["cookies"])
        domain = _core.domain_of(self._url)
        present = {
            each.identity: each for each in in_browser if _core.domain_of(f"http://{each.host}/") == domain
        }
        changed = [
            each
            for key, each in present.items()
            if key not in self._known or self._known[key].value != each.value
        ]
        # The browser may have refused a cookie of a response, which alone have a time.
        deleted = [
            each._replace(expires_at=0.0)
            for key, each in before.items()
            if key not in present and not each.set_at and self._known.get(key) is each
        ]
        for cookie in deleted:
            del self._known[cookie.identity]
        for key, cookie in present.items():
            if self._known.get(key) is before.get(key):
                self._known[key] = cookie
        # The browser lacks the jar's HttpOnly cookies, so it could not keep a script from replacing them.
        protected = {each.identity for each in self._headers.cookies_of(domain) if each.is_http_only}
        news = [
            each._replace(set_at=now)
            for each in (*changed, *deleted)
            if not each.is_http_only and each.identity not in protected and not is_named_like_history(each)
        ]
        if self._keeps_cookies:
            self._headers.remember_cookies(self._url, news)
            self.new_cookies |= {cookie.identity: cookie for cookie in news}

    @property
    def cookie_values(self) -> dict[tuple[str, str, str], str]:
        return {identity: cookie.value for identity, cookie in self._known.items()}

    async def _set_cookie(self, cookie: Cookie) -> None:
        # The browser refuses some cookies that a server may set. They are sent all the same.
        with contextlib.suppress(Error, UnicodeError):
            fields = {
                "domain": f".{cookie.host}" if cookie.for_subdomains else cookie.host,
                "name": cookie.name.encode("latin-1").decode(),
                "value": cookie.value.encode("latin-1").decode(),
                "path": cookie.path,
                "secure": cookie.secure,
            }
            if (await self._session.send("Network.setCookie", fields)).get("success", True):
                self._known[cookie.identity] = cookie._replace(set_at=0.0)


def _cookie_of(fields: dict[str, Any]) -> Cookie:
    name, value = (fields[key].encode(errors="replace").decode("latin-1") for key in ("name", "value"))
    return Cookie(
        host=fields["domain"].removeprefix("."),
        path=fields["path"],
        name=name,
        value=value,
        for_subdomains=fields["domain"].startswith("."),
        secure=fields["secure"],
        expires_at=math.inf if fields["session"] else fields["expires"],
        is_http_only=fields["httpOnly"],
    )
