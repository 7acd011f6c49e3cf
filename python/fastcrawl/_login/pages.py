"""The Fetcher's part in a login: it fills in the form, and tests responses for a session that has ended."""

from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._content.forms import Form, forms_in
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.document import instant_refresh_target
from fastcrawl._fetcher.parse.placeholders import looks_like_login
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._fetcher.stage import Page, Refusal, Stage, Verdict
from fastcrawl._login.records import NOT_LOGGED_IN, Doubt, InSession, LoginAnswer, SessionPage, Sign
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.lease import Lease
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result, Retry, Skip


class _Doubt(NamedTuple):
    cause: str
    """It completes a sentence that begins with the page's URL."""
    sign: Sign = Sign.LOGGED_OUT


class SessionStage(Stage):
    """Tests each page of a crawl that has --login or --logged-in, and reads the pages of the login itself."""

    kind = Kind.GATE_STEP

    def __init__(self, pipeline: Pipeline) -> None:
        self._login_url = pipeline.settings.login
        self._marker = pipeline.settings.logged_in
        self._fields = fields = pipeline.access.login_fields
        self._names = {name for name, _ in fields}
        self._logouts = _core.Rules("any", (), (), skip_logout=True, follow_actions=True)

    def process(self, page: Page) -> Verdict:
        if not page.lease.extra(InSession) or page.is_incomplete or not page.result.request.kind.has_record:
            return None
        verdict = self._judge(page)
        if isinstance(verdict, SessionPage):
            page.reports.append(verdict)
            return None
        return verdict

    def accepts_cookies(self, lease: Lease, request: Request, response: HttpResponse) -> bool:
        """Refuses those of a login page that a link leads to, since it often begins an anonymous session."""
        is_page = request.kind.has_record and request.method == "GET" and response.is_success
        return not (lease.extra(InSession) and is_page and looks_like_login(request.current_url))

    def on_refusal(self, lease: Lease, request: Request, refusal: Refusal) -> Retry | None:
        """Doubts the session, since an application's shell is served to anybody and only its API refuses."""
        session = lease.extra(InSession)
        if not self._login_url or not session or not request.is_repeatable:
            return None
        api = refusal.url.partition("?")[0]
        sign = Sign.TURNED_AWAY if refusal.is_forbidden else Sign.LOGGED_OUT
        if not session.known_refusals.isdisjoint((api, request.url, sign)):
            return None
        return Doubt(sign, api).retry(
            lease.id, request, f"has a script whose request failed: {refusal.cause}"
        )

    def answer(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        received: HttpResponse,
        response: HttpResponse,
    ) -> LoginAnswer:
        return self._read_answer(lease, request, response)

    def _judge(self, page: Page) -> SessionPage | Retry | Skip | None:
        """Tests a page for signs that the session has ended. None means that it shows nothing."""
        lease, result, body = page.lease, page.result, page.body
        request = result.request
        doubt = self._doubt(
            request.current_url, result.status, result.location if result.is_redirect else None, body
        )
        if doubt is None:
            return self._judge_by_links(lease, result, body) if result.is_success else None
        if body and looks_like_login(body.url) and any(form.password_fields for form in _forms(body)):
            return Skip(request, SkipReason.LOGIN_PAGE)
        if doubt.sign is Sign.LOGGED_OUT:
            result = Result(
                request,
                result.fetched_at,
                result.status,
                error=NOT_LOGGED_IN,
                failed=True,
                cause=f"it {doubt.cause}",
                latency=result.latency,
            )
        return Doubt(doubt.sign).retry(lease.id, request, doubt.cause, result)

    def _judge_by_links(self, lease: Lease, result: Result, body: Body | None) -> SessionPage | Retry:
        """Tests a page by its link to log out, since a site may show visitors a shorter page and no form."""
        request = result.request
        is_html = bool(body and body.document)
        has_logout_link = not self._marker and self._has_logout_link(body)
        may_be_doubted = (
            is_html
            and request.is_repeatable
            and request.kind is not Kind.ASSET
            and not request.uncounted_failures
        )
        session = lease.extra(InSession) or InSession()
        if session.expects_logout_link and may_be_doubted and not has_logout_link:
            return Doubt(Sign.NO_LOGOUT_LINK).retry(lease.id, request, "has no link to log out", result)
        url = request.current_url if request.is_repeatable else None
        return SessionPage(lease.id, request.key, url, bool(self._marker) and is_html, has_logout_link)

    def _read_answer(self, lease: Lease, request: Request, response: HttpResponse) -> LoginAnswer:
        """Reads the response to a request of the kind LOGIN."""
        answer = LoginAnswer(lease.id, response.status)
        body = Body(request.url, response)
        try:
            if target := response_headers.location(response, request.url):
                is_same_origin = _core.origin_of(target) == _core.origin_of(request.url)
                options = request.options.after_redirect(response.status, is_same_origin=is_same_origin)
                return answer._replace(
                    redirect=request._replace(url=target, hops=request.hops + 1).with_options(options)
                )
            has_marker = self._has_marker(body)
            answer = answer._replace(
                passes=response.is_success and not self._doubt(request.url, response.status, None, body),
                has_marker=has_marker,
                has_logout_link=not self._marker and self._has_logout_link(body),
            )
            if form := self._login_form(body):
                return answer._replace(submission=self._submission(form, body))
            refreshes = body.document.refresh_tags if body.document and not has_marker else ()
            if (href := instant_refresh_target(refreshes)) and (target := body.resolve([href])[0]):
                return answer._replace(redirect=_step(target, body.url)._replace(hops=request.hops + 1))
        except ValueError as error:
            return answer._replace(no_form=str(error))
        return answer._replace(no_form=self._why_no_form(body))

    def _doubt(self, url: str, status: int | None, target: str | None, body: Body | None) -> _Doubt | None:
        if status == 401:
            return _Doubt("gave status 401")
        if status == 403:
            return _Doubt("gave status 403", Sign.TURNED_AWAY)
        if target and not self._is_login_url(url):
            if _is_home(target):
                return None if _is_home(url) else _Doubt("redirected to the home page", Sign.TURNED_AWAY)
            if self._is_login_url(target):
                return _Doubt("redirected to the login")
        if not body or not body.document:
            return None
        if self._marker:
            return None if self._has_marker(body) else _Doubt("has nothing that --logged-in matches")
        form = self._login_form(body) if b"assword" in body.document.utf8 else None
        # A form to change a password has the same fields, and a second one for the password.
        return _Doubt("has the login form") if form and len(form.password_fields) == 1 else None

    def _is_login_url(self, url: str) -> bool:
        own = self._login_url
        return looks_like_login(url) or (own is not None and own in (url, url.partition("?")[0]))

    def _has_marker(self, body: Body) -> bool:
        return bool(self._marker and body.document and body.document.tree.css_first(self._marker))

    def _has_logout_link(self, body: Body | None) -> bool:
        if not body or not body.document:
            return False
        hrefs = [href for hrefs in body.document.links() for href in hrefs if href]
        hrefs += (form.attributes["action"] or "" for form in body.document.tree.css("form[action]"))
        return any(url and self._logouts.refusal(url) for url in body.resolve(hrefs))

    def _login_form(self, body: Body) -> Form | None:
        """Finds the smallest form that has all the fields. A larger one is a form to register."""
        fitting = [form for form in _forms(body) if self._names and self._names.issubset(form.names)]
        return min(fitting, key=lambda form: len(form.visible_names), default=None)

    def _submission(self, form: Form, body: Body) -> Request:
        sent = form.submission(self._fields, True, body.url, *body.link_context)
        if not sent.content_type:
            raise ValueError(
                "its form would put the password in a URL, so a script probably sends it; log in with a "
                "browser, and give its --cookies"
            )
        headers = ("Content-Type", sent.content_type), ("Origin", _core.origin_of(body.url))
        return _step(sent.url, body.url)._replace(method=sent.method, headers=headers, body=sent.body)

    def _why_no_form(self, body: Body) -> str:
        forms = sorted(_forms(body), key=lambda form: not form.password_fields)
        if not body.response.is_success:
            return body.response.cause or f"it gave status {body.response.status}"
        if not forms:
            return "the page has no form; if a script makes it, log in with a browser, and give its --cookies"
        missing = ", ".join(sorted(self._names.difference(forms[0].names)))
        return f"its form has no field {missing}; it has {', '.join(forms[0].visible_names) or 'none'}"


def _forms(body: Body) -> list[Form]:
    return forms_in(body.document.tree) if body.document else []


def _step(url: str, page: str) -> Request:
    """Makes the request for one step of a login. Its depth is 1, so that it has a Referer."""
    return Request(key=b"", url=url, depth=1, referrer=page, kind=Kind.GATE_STEP)


def _is_home(url: str) -> bool:
    return url.partition("?")[0] == f"{_core.origin_of(url)}/"
