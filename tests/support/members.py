"""A site behind a login with a CSRF token, whose sessions end after so many requests."""

import secrets
import threading
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl

from support.server import redirect, reply

PASSWORD = "open sesame&1"
FIELDS = {"user": "ada", "password": PASSWORD}
MARKER = "<a id=logout href=/logout>Log out</a>"


class Members:
    """`ending` is how it answers once a session has ended. `own` has the routes of special pages."""

    def __init__(self, pages=250, lifetime=40, ending="redirect", own=None):
        self.pages, self.lifetime, self.ending, self.own = pages, lifetime, ending, own or {}
        self.attempts = 0
        self.requests_left = {}
        self._lock = threading.Lock()

    def __call__(self, hit):
        with self._lock:
            cookies = SimpleCookie(hit.headers.get("cookie", ""))
            session = cookies["session"].value if "session" in cookies else None
            path = hit.target.partition("?")[0]
            if path == "/robots.txt":
                return self.own.get(path, reply(status=404))
            if path == "/login":
                return self._log_in(hit, session) if hit.method == "POST" else self.form()
            if self.requests_left.get(session, 0) <= 0:
                return self._logged_out(path)
            self.requests_left[session] -= 1
            if path in ("/logout", "/leave"):
                self.requests_left[session] = 0
                return self._logged_out(path)
            return self.own.get(path) or self._page(path)

    def form(self):
        token = self._new_session(0)
        markup = (
            "<title>Sign in</title><form action=/find><input name=q></form><form method=post action=/login>"
            f"<input type=hidden name=csrf value={token[::-1]}><input name=user>"
            "<input type=password name=password><button>Sign in</button></form>"
        )
        return reply(markup, set_cookie=f"session={token}; Path=/")

    def _new_session(self, requests):
        token = secrets.token_hex(12)
        self.requests_left[token] = requests
        return token

    def _log_in(self, hit, session):
        self.attempts += 1
        if dict(parse_qsl(hit.body.decode())) != {"csrf": (session or "")[::-1], **FIELDS}:
            return self.own.get("refusal") or self.form()
        return redirect("/", 303, set_cookie=f"session={self._new_session(self.lifetime)}; Path=/")

    def _logged_out(self, path):
        if self.ending == "form":
            return self.form()
        if self.ending == "teaser" or (self.ending == "home" and path == "/"):
            return reply("<title>Sign in</title><p>This is for members.")
        anonymous = {"set_cookie": f"session={self._new_session(0)}; Path=/"}
        if self.ending in ("redirect", "home"):
            return redirect(f"/login?next={path}" if self.ending == "redirect" else "/", **anonymous)
        return reply("{}", self.ending, "application/json", **anonymous)

    def _page(self, path):
        number = int(path[1:] or 0)
        hrefs = [f"/{child}" for child in range(5 * number + 1, min(self.pages, 5 * number + 6))]
        hrefs += ["/login", *(path for path in self.own if path.startswith("/") and "." not in path)]
        return reply(
            f"<title>Page {number}</title>{MARKER}" + "".join(f"<a href={href}>x</a>" for href in hrefs)
        )
