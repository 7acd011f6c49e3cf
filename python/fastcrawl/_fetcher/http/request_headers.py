"""What a request says of the crawler: its name, and the credentials that are meant for its origin."""

import threading
from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl._inputs.access import Access, basic_login
from fastcrawl._inputs.cookies import Cookie
from fastcrawl._model.cookies import Jar
from fastcrawl._settings import Settings


def _common_headers(settings: Settings) -> dict[str, str]:
    headers = {
        "User-Agent": settings.user_agent,
        "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
        "Accept-Encoding": "gzip, deflate",
    }
    if contact := settings.contact:
        is_mail = "://" not in contact
        headers["User-Agent"] += f" (+{'mailto:' * is_mail}{contact})"
        if is_mail:
            headers["From"] = contact
    return headers


class Identity:
    """One Fetcher's threads share it."""

    def __init__(self, settings: Settings, access: Access) -> None:
        self._access = access
        self._common = _common_headers(settings)
        self._typed = dict(line.split(": ", 1) for line in settings.header)
        self._by_domain = {name: table.get("headers", {}) for name, table in (settings.domains or {}).items()}
        self._jar = Jar(access.cookies)
        self._lock = threading.Lock()

    def headers(self, url: str, now: float) -> dict[str, str]:
        origin = _core.origin_of(url)
        headers = {"Host": origin.partition("//")[2], **self._common}
        if origin in self._access.origins:
            headers |= self._typed
        if self._by_domain:
            headers |= self._by_domain.get(_core.domain_of(url), {})
        if login := ("@" in url and basic_login(url)) or self._access.logins.get(origin):
            headers["Authorization"] = login
        with self._lock:
            cookies = self._jar.header(url, now)
        if cookies:
            names = {pair.partition("=")[0] for pair in cookies.split("; ")}
            typed = (pair.strip() for pair in headers.get("Cookie", "").split(";"))
            kept = [pair for pair in typed if pair and pair.partition("=")[0] not in names]
            headers["Cookie"] = "; ".join([*kept, cookies])
        return headers

    def remember(self, url: str, cookies: Sequence[Cookie]) -> None:
        if cookies:
            with self._lock:
                self._jar.add(_core.domain_of(url), cookies)
