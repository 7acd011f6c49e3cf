"""The Stage of --purpose: ends the pages that refuse it, before they are extracted from or archived."""

import functools
from typing import TYPE_CHECKING

from fastcrawl._fetcher.stage import Page, Stage, Verdict
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.lease import Lease
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Retry, SiteCheck, Skip
from fastcrawl._purpose.judge import Judge, SiteFiles
from fastcrawl._signals.tdmrep import TdmrepFile

if TYPE_CHECKING:
    from fastcrawl._fetcher.pipeline import Pipeline

PARSED_SITES = 64
_BEFORE_JSON = b"\xef\xbb\xbf \t\r\n"
"""A byte order mark and white space."""


class PurposeStage(Stage):
    """It also reads the responses to the gate's requests for tdmrep.json."""

    kind = Kind.TDMREP

    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline
        self._judge = Judge(pipeline.settings)
        self._parse = functools.lru_cache(PARSED_SITES)(self._judge.parse)

    def process(self, page: Page) -> Verdict:
        return self._judge.refused_by_page(page.result)

    def screen_redirect(self, lease: Lease, request: Request) -> Skip | None:
        files = lease.extra(SiteFiles)
        return self._judge.refused_by_site(self._parse(files), request) if files else None

    def answer(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        received: HttpResponse,
        response: HttpResponse,
    ) -> SiteCheck | Retry:
        check = self._pipeline.site_check(lease, request, sent, response)
        if response.error == "too_large" and check.body.lstrip(_BEFORE_JSON).startswith(b"["):
            # The part that was not read may hold a refusal.
            return Retry(lease.id, request, "it is too large to be read")
        # A body without rules is no file. Many sites answer every path with a page of HTML.
        return check if TdmrepFile(check.body) else check._replace(body=b"")
