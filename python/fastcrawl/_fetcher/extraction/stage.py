"""The stage that adds a page's items, and the requests that the user's function makes from it."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from fastcrawl import _core
from fastcrawl._fetcher.extraction.items import Extraction, ExtractorOutput, Failed, Items
from fastcrawl._fetcher.extraction.pool import Call, ExtractorPool
from fastcrawl._fetcher.outcome import is_for_errback, is_in_doubt
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.parser import MAX_LINKS
from fastcrawl._fetcher.stage import Host, Later, Page, Resume, Stage, Verdict
from fastcrawl._model.reasons import ListNote
from fastcrawl._model.request import RENEWAL_PRIORITY
from fastcrawl._model.request_options import PLAIN, RepeatIds
from fastcrawl._model.result import Result
from fastcrawl._secrets.request_secrets import Concealer, has_password

if TYPE_CHECKING:
    from fastcrawl._fetcher.pipeline import Pipeline

LinkContext = tuple[str | None, str]
_WITHOUT_PAGE: LinkContext = (None, "utf-8")


class ExtractStage(Stage):
    """Applies the selectors at once, and leaves the user's function to threads of its own."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline
        self.extraction = Extraction(pipeline.settings)

    def start(self, host: Host) -> None:
        settings = self._pipeline.settings
        self._pool = ExtractorPool(self.extraction, settings, settings.workers, host.start_thread)
        self._pool_for_large_pages = ExtractorPool(self.extraction, settings, 1, host.start_thread)

    def tick(self) -> None:
        self._pool.give_up_late_calls()
        self._pool_for_large_pages.give_up_late_calls()

    def stop(self, timeout: float) -> None:
        self._pool.close()
        self._pool_for_large_pages.close()

    def process(self, page: Page) -> Verdict:
        url = page.result.request.current_url
        if is_for_errback(page) and self.extraction.has_code:
            if is_in_doubt(page.result, page.response):
                # The Scheduler sends it back for its errback if the failure turns out to be final.
                return None
            failed = Failed(url, page.result.status, page.result.error)
            return Later(functools.partial(self._call_function, page, lambda: failed, Items(), _WITHOUT_PAGE))
        if (body := page.body) is None:
            return None
        try:
            selected = self.extraction.select(body, page.result.request.kind)
            if selected.error:
                page.result = page.result._replace(extract_error=selected.error)
            if not self.extraction.has_function_for(body.url, page.result.request.handler):
                if selected.items:
                    page.result = page.result._replace(data=selected.to_json())
                return None
            link_context = body.link_context
        except Exception as error:
            page.set_unreadable(error)
            return self.process(page)
        # A large page is parsed again when its turn comes. So is one from which secrets were taken.
        if page.response.is_large or body.response is not page.response:
            page.body = None

        def given() -> Body:
            return page.body or Body(url, page.response)

        return Later(functools.partial(self._call_function, page, given, selected, link_context))

    def _call_function(
        self,
        page: Page,
        given: Callable[[], Body | Failed],
        selected: Items,
        link_context: LinkContext,
        resume: Resume,
    ) -> None:
        secrets, request = self._pipeline.secrets, page.result.request

        def on_output(output: ExtractorOutput) -> None:
            add_output = functools.partial(self._with_output, page, selected, link_context, output)
            try:
                page.result = secrets.with_items(page.lease, request, add_output)
            except Exception as error:
                page.set_unreadable(error)
            resume(None)

        call = Call(
            given=given,
            options=secrets.revealed(page.lease, request).options,
            must_be_isolated=page.lease.isolates_extractor,
            on_output=on_output,
        )
        (self._pool_for_large_pages if page.response.is_large else self._pool).submit(call)

    def _with_output(
        self,
        page: Page,
        selected: Items,
        link_context: LinkContext,
        output: ExtractorOutput,
        concealer: Concealer,
    ) -> Result:
        """Gives the result with its items, and with the links that the extractor asked to follow."""
        result, rules = page.result, self._pipeline.rules
        asked = [concealer.conceal(*follow) for follow in output.follows[:MAX_LINKS]]
        if result.request.priority == RENEWAL_PRIORITY:
            asked = [
                (href, options._replace(priority=RENEWAL_PRIORITY) if has_password(options) else options)
                for href, options in asked
            ]
        page_url, robots = result.request.current_url, self._pipeline.robots(page.lease.robots_txt)
        urls = _core.resolve_all(page_url, [href for href, _ in asked], *link_context) if asked else []
        follows, repeat_ids = [], RepeatIds(result.request.key)
        for url, (href, asked_options) in zip(urls, asked, strict=True):
            options = repeat_ids.assign(url or href, asked_options)
            link, _ = rules.links(
                page_url, [url or href], robots=robots, space=options.key_space, is_requested=True
            )
            follows.append((link, None if options == PLAIN else options))
        own_cause = None if isinstance(result.cause, ListNote) else result.cause
        result = result._replace(
            data=selected.plus(output.items).to_json(),
            extractor_called=True,
            follows=tuple(follows),
            secrets=concealer.values or None,
            extract_error=output.error or result.extract_error,
            cause=own_cause or output.traceback or result.cause,
        )
        return result.with_links(result.links, are_all=len(asked) == len(output.follows))
