"""What a job keeps of a spider besides its requests: `spider.state`, and the cookies that are no secret."""

import contextlib
import copy
import http.cookiejar
from collections.abc import Callable
from typing import Any

import scrapy
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware

from fastcrawl._secrets import names
from fastcrawl._spiders import values
from fastcrawl._spiders.secrets import Secrets
from fastcrawl._spiders.units import running_unit
from fastcrawl._spiders.values import Unstorable

STATE_ID = -1
COOKIES_ID = -2
"""The ids of the two among the stored values."""
MAX_RENEWALS = 3
"""A session's cookie that gets a new value more often than this does so on every page, and not at a login."""

_COOKIE_FIELDS = (
    "version", "name", "value", "port", "port_specified", "domain", "domain_specified", "domain_initial_dot",
    "path", "path_specified", "secure", "expires", "discard", "comment", "comment_url",
)  # fmt: skip


class SpiderState:
    """Keeps `spider.state`. A replay sees another, so that what it has counted once is not counted again."""

    def __init__(
        self, spider: Any, stored: bytes | None, secrets: Secrets, warn: Callable[[str], None]
    ) -> None:
        self._spider = spider
        self._warn = warn
        self._secrets = secrets
        self.has_stored = False
        self._left_out: set[object] = set()
        self._in_replay = first = getattr(spider, "state", {})
        if not isinstance(first, dict):
            # The spider means something else by the name, such as a part of a country.
            return
        spider.state = first
        if stored is not None:
            self._in_replay = copy.deepcopy(first)
            spider.state, left_out = values.unpack(stored, is_item=True)
            self._left_out, self.has_stored = set(left_out), bool(spider.state)
            self._real = spider.state
            type(spider).state = property(self._get, self._set)

    def after_replay(self) -> None:
        """Takes from a replay the entries that could not be stored."""
        if isinstance(self._in_replay, dict) and isinstance(state := self._spider.state, dict):
            state.update({key: self._in_replay[key] for key in self._left_out & self._in_replay.keys()})

    def pack(self) -> bytes | None:
        """The stored form, without the entries that have a secret or a value that cannot be stored."""
        state = getattr(self._spider, "state", None)
        if not isinstance(state, dict):
            return None
        if self._can_store(state):
            return values.pack([state, list(self._left_out - state.keys())])
        left_out = [key for key, value in state.items() if not self._can_store({key: value})]
        for key in set(left_out) - self._left_out:
            self._warn(f"spider.state[{key!r}] is not saved: it has a secret, or an object that is not data.")
        self._left_out.update(left_out)
        kept = {key: value for key, value in state.items() if key not in left_out}
        return values.pack([kept, list(self._left_out - kept.keys())], is_item=True)

    def _can_store(self, table: dict[Any, Any]) -> bool:
        try:
            return not self._secrets.are_in(table, values.pack(table))
        except Unstorable:
            return False

    def _get(self, _: object) -> object:
        unit = running_unit()
        return self._in_replay if unit and unit.is_replay else self._real

    def _set(self, _: object, value: Any) -> None:
        if (unit := running_unit()) and unit.is_replay:
            self._in_replay = value
        else:
            self._real = value


class Cookies:
    """Watches the jars of Scrapy's middleware."""

    def __init__(self, middleware: CookiesMiddleware | None, stored: bytes | None, secrets: Secrets) -> None:
        self._jars = middleware.jars if middleware else None
        self._secrets = secrets
        self._sessions: dict[tuple[object, str, str], tuple[str, int]] = {}
        """For each jar, domain and name of a session's cookie: its value, and how many values it has had."""
        self._stored: dict[object, bytes] = {}
        self.has_changed = False
        if self._jars is not None and stored:
            for jar in values.unpack(stored):
                key, cookies = values.unpack(jar)
                self._stored[key] = jar
                for fields in cookies:
                    named = dict(zip(_COOKIE_FIELDS, fields, strict=True))
                    self._jars[key].set_cookie(http.cookiejar.Cookie(**named, rest={}))

    def note_change(self, request: scrapy.Request) -> bool:
        """Looks at the jar of a request that may have changed it. Returns whether a session has begun."""
        if self._jars is None:
            return False
        key = request.meta.get("cookiejar")
        harmless, has_begun = [], False
        for cookie in self._jars[key]:
            if not names.is_credential(cookie.name, value := cookie.value or ""):
                harmless.append([getattr(cookie, name) for name in _COOKIE_FIELDS])
                continue
            earlier, count = self._sessions.get((key, cookie.domain, cookie.name), (None, 0))
            if value != earlier:
                self._secrets.learn([(cookie.name, value)])
                self._sessions[key, cookie.domain, cookie.name] = value, count + 1
                has_begun |= count < MAX_RENEWALS
        with contextlib.suppress(Unstorable):
            if (stored := values.pack([key, harmless])) != self._stored.get(key):
                self._stored[key], self.has_changed = stored, True
        return has_begun

    def pack(self) -> bytes:
        self.has_changed = False
        redact = self._secrets.redactor.redact
        return values.pack([jar for jar in self._stored.values() if redact(jar) is jar])
