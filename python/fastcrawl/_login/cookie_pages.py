"""The Fetcher's part in watching a session that has neither --login nor --logged-in.

It only reports the signs. `_login/cookie_session.py` decides whether the session has ended.
"""

import contextlib

from fastcrawl import _core
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.placeholders import looks_like_login, placeholder_in
from fastcrawl._fetcher.stage import Page
from fastcrawl._login.pages import SessionStage
from fastcrawl._login.records import Doubt, InSession, LoginAnswer, SessionPage, Sign
from fastcrawl._model.http import LARGE_BODY_BYTES, HttpResponse
from fastcrawl._model.lease import Lease
from fastcrawl._model.reasons import Placeholder
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Retry


class CookieSessionStage(SessionStage):
    """Tests each page of a crawl whose session the user has given as cookies or as a header."""

    def _judge(self, page: Page) -> SessionPage | Retry | None:
        lease, result, body = page.lease, page.result, page.body
        request = result.request
        if request.kind is Kind.ASSET or not request.is_repeatable:
            return None
        is_html = bool(body and body.document)
        has_logout_link = self._has_logout_link(body)
        asks_for_login = result.status == 401 or result.placeholder is Placeholder.LOGIN
        target = result.location if result.is_redirect else None
        is_refused = self._doubt(request.current_url, result.status, target, None) is not None
        session = lease.extra(InSession) or InSession()
        lacks_link = session.expects_logout_link and (is_html or is_refused)
        if (asks_for_login or lacks_link) and not has_logout_link and not request.uncounted_failures:
            return Doubt(Sign.LOGGED_OUT).retry(lease.id, request, "looks logged out", result)
        if not result.is_success:
            return None
        url = request.current_url if _may_be_control(page) else None
        return SessionPage(lease.id, request.key, url, has_marker=False, has_logout_link=has_logout_link)

    def _read_answer(self, lease: Lease, request: Request, response: HttpResponse) -> LoginAnswer:
        """Reads the response of a control page. It passes unless it asks for a login."""
        body = Body(request.url, response)
        target = None
        with contextlib.suppress(ValueError):
            target = response_headers.location(response, request.url)
        has_logout_link = self._has_logout_link(body)
        asks_for_login = response.status == 401 or looks_like_login(target or "") or _is_login_page(body)
        is_sent_home = target and self._doubt(request.url, response.status, target, None)
        return LoginAnswer(
            lease.id,
            response.status,
            redirect=request._replace(url=target) if target and is_sent_home else None,
            passes=has_logout_link or not asks_for_login,
            has_logout_link=has_logout_link,
        )


def _may_be_control(page: Page) -> bool:
    """Whether a page can serve as a control, which gets no browser and no headers of the user's code."""
    result, request = page.result, page.result.request
    is_login = result.placeholder is Placeholder.LOGIN or looks_like_login(request.current_url)
    is_small = result.size is not None and result.size <= LARGE_BODY_BYTES
    return is_small and not (page.has_new_body or is_login or request.headers)


def _is_login_page(body: Body) -> bool:
    if not body.response.is_success or not body.document:
        return False
    fingerprint = _core.fingerprint(body.document.utf8, "html", _core.FINGERPRINT_VERSION)
    return placeholder_in(body, fingerprint) is Placeholder.LOGIN
