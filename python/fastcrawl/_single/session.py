"""The Session: the cookies, connections, robots.txt files and browser that a series of calls share."""

import atexit
import dataclasses
import functools
import logging
import math
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from fastcrawl import _core
from fastcrawl._fetcher.http.request_headers import SharedJar
from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._fetcher.http.transports import transport_for
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._inputs.access import Access, basic_authorization
from fastcrawl._inputs.addresses import AllowedAddresses
from fastcrawl._model.form_encoding import fields_in
from fastcrawl._model.request_options import PLAIN
from fastcrawl._model.routes import without_route
from fastcrawl._model.user_request import Request
from fastcrawl._politeness.politeness import Politeness
from fastcrawl._secrets import names
from fastcrawl._settings import Settings
from fastcrawl._settings.rendering import check_render_options
from fastcrawl._settings.values import url_of, without_userinfo
from fastcrawl._single.call import Call, Shared
from fastcrawl._single.downloads import Downloads
from fastcrawl._single.event_loop import EventLoop
from fastcrawl._single.robots_cache import RobotsCache
from fastcrawl.errors import FetchError, UsageError

if TYPE_CHECKING:
    from fastcrawl._single.browser import SessionBrowser

T = TypeVar("T")

RECENT_SITES = 64
"""A session keeps the pipelines and the parsed robots.txt of so many sites, and makes the others anew."""
CLOSE_TIMEOUT = 1.0
"""Closing waits no longer for a worker that cannot be interrupted, as in the system's DNS lookup."""

log = logging.getLogger("fastcrawl.fetcher")


class Session:
    """Takes calls from any thread, and runs them on a thread of its own, which the first one starts."""

    def __init__(
        self,
        settings: Settings,
        robots_cache: RobotsCache,
        warn: Callable[[str], None] = log.warning,
        max_wait: float = math.inf,
    ) -> None:
        """Raises UsageError if an option, or a file that one names, cannot be used."""
        if settings.may_render:
            from fastcrawl._render.installation import check_browser

            check_browser(settings.browser)
        check_render_options(settings, vars(settings))
        # A single page is kept in no archive, and is wanted whatever its type.
        self.settings = dataclasses.replace(settings, bodies=False, follow=False, content_type=("*",))
        self.access = Access.read(self.settings, warn)
        self.jar = SharedJar(self.access.cookies)
        self.has_logged_in = False
        """Whether a call has sent a credential, for which the jar may now have a session cookie."""
        self.robots_cache = robots_cache
        self.warn = warn
        self.max_wait = max_wait
        self._runner: _Runner | None = None
        self._is_closed = False
        self._lock = threading.RLock()
        _sessions.add(self)

    def submit(
        self,
        seed: str | Request,
        convert: Callable[[Body], T],
        is_abandoned: Callable[[], bool] | None = None,
    ) -> Future[T]:
        """Starts a call. `convert` makes its result, on the session's thread. See `EventLoop.submit`."""
        with self._lock:
            self.check_is_open()
            # A loop ends by itself only if its transport or its browser fails, as on a full disk.
            if not self._runner or self._runner.loop.has_ended:
                self._runner = _Runner(self)
            return self._runner.loop.submit(self._runner.fetch(seed, convert), is_abandoned)

    def check_is_open(self) -> None:
        if self._is_closed:
            raise UsageError("this client is closed; make a new one, or fetch inside its `with` block.")

    def stop(self) -> Future[None] | None:
        """Begins to close. If there is a thread, gives a future that is done when that is about to end."""
        with self._lock:
            self._is_closed = True
            if not self._runner:
                return None
            self._runner.loop.stop(FetchError("closed", "the client was closed before the page had arrived"))
            return self._runner.ended

    def close(self) -> None:
        """Fails the calls that are under way, and waits until the threads, sockets and browser are gone."""
        self.stop()
        if self._runner and self._runner.thread is not threading.current_thread():
            self._runner.thread.join()

    def after_fork(self) -> None:
        """Lets a child go on with a copy of the cookies. The connections and browser stay the parent's."""
        self._lock = threading.RLock()
        self.jar.after_fork()
        self.robots_cache.after_fork()
        if self._runner:
            _runners_of_parent.append(self._runner)
            self._runner = None


class _Runner:
    """A session's thread, and all that only lives as long as that does."""

    def __init__(self, session: Session) -> None:
        self._session = session
        settings, proxies = session.settings, session.access.proxies
        # Each call has a guard of its own, and gives the transport the addresses that it has allowed.
        self._resolver = Resolver(AllowedAddresses(), proxies)
        self.loop = EventLoop()
        self._shared = Shared(
            self.loop,
            Downloads(self.loop, settings, self._resolver, proxies),
            Politeness(settings),
            session.robots_cache,
            functools.lru_cache(RECENT_SITES)(lambda body: _core.Robots(body, settings.user_agent)),
            session.warn,
            session.max_wait,
        )
        self._pipeline_for = functools.lru_cache(RECENT_SITES)(self._new_pipeline)
        self._browser: SessionBrowser | None = None
        self.ended: Future[None] = Future()
        self.ended.set_running_or_notify_cancel()
        self.thread = threading.Thread(target=self._run, name="fastcrawl-client", daemon=True)
        self.thread.start()

    async def fetch(self, seed: str | Request, convert: Callable[[Body], T]) -> T:
        session, url = self._session, url_of(seed)
        pipeline = self._pipeline_for(_core.origin_of(url), basic_authorization(url), session.has_logged_in)
        if isinstance(seed, Request) and _has_credential(seed):
            session.has_logged_in = True
        url = without_userinfo(url if session.settings.may_render else without_route(url))
        call = Call(url, pipeline, self._shared)
        return convert(await call.run(PLAIN if isinstance(seed, str) else seed._options))

    def _new_pipeline(self, origin: str, authorization: str | None, has_logged_in: bool) -> Pipeline:
        """Makes the pipeline of the calls for one origin. It sends their headers and password to no other."""
        settings = self._session.settings
        access = dataclasses.replace(
            self._session.access,
            header_origins=frozenset([origin]),
            authorizations={origin: authorization} if authorization else {},
        )
        if has_logged_in or access.has_credentials(settings):
            settings = settings.with_credentials()
        if settings.may_render and not self._browser:
            from fastcrawl._single.browser import SessionBrowser

            self._browser = SessionBrowser(settings, self.loop, self._session.warn)
        stages = [self._browser.new_stage] if self._browser else []
        return Pipeline(settings, access, stages, jar=self._session.jar)

    def _run(self) -> None:
        settings, access = self._session.settings, self._session.access
        new_transport = functools.partial(
            transport_for, settings, settings.workers, self._resolver, access.certificates, access.identity
        )
        try:
            self.loop.run(new_transport, CLOSE_TIMEOUT)
        finally:
            if self._browser:
                self._browser.close()
            self.ended.set_result(None)


def result_of(call: Future[T]) -> T:
    """Blocks until a call has ended. An exception in this thread, such as that of Ctrl+C, cancels it."""
    try:
        return call.result()
    finally:
        call.cancel()


def _has_credential(request: Request) -> bool:
    headers = request.headers
    if request._password_fields or any(map(names.names_credential, headers)):
        return True
    fields = fields_in(headers.get("Content-Type", ""), request.body or b"")
    return any(names.names_password(name) for name, _ in fields)


def _close_all() -> None:
    for session in list(_sessions):
        session.close()


def _renew_all_after_fork() -> None:
    for session in _sessions:
        session.after_fork()


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()
_runners_of_parent: list[_Runner] = []
"""A child keeps these, since their destructors would act on what the parent still uses."""
atexit.register(_close_all)
os.register_at_fork(after_in_child=_renew_all_after_fork)
