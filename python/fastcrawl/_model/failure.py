"""`fastcrawl.Failure`: what an errback is given."""

from functools import cached_property
from typing import Any, Unpack

from fastcrawl._model.data import FindClass, decode
from fastcrawl._model.user_request import Request, RequestKeywords, request_to_follow


class Failure:
    """A request that has failed for good. Its errback may give items and requests, as a handler does.

    Example:
        def missing(failure: fastcrawl.Failure):
            return {"sku": failure.data["sku"], "status": failure.status}

        page.follow("/item/7", handler=detail, errback=missing, data={"sku": 7})
    """

    url: str
    """The URL that has failed, after any redirect."""
    status: int | None
    """The HTTP status, or None if no response came."""
    error: str | None
    """The record's error, such as `timeout` or `robots`. It is None if the status says it all."""

    def __init__(
        self,
        url: str,
        status: int | None,
        error: str | None,
        data: str | None,
        find_class: FindClass | None = None,
    ) -> None:
        self.url = url
        self.status = status
        self.error = error
        self._stored_data = data
        self._find_class = find_class
        self._follows: list[Request] = []

    def __repr__(self) -> str:
        return f"<Failure {self.error or self.status} {self.url}>"

    @cached_property
    def data(self) -> Any:
        """The `data` of the request, or None."""
        return decode(self._stored_data, self._find_class)

    def follow(self, url: str | Request, data: object = None, **keywords: Unpack[RequestKeywords]) -> None:
        """Queues a request, as `FetchedPage.follow` does. The URL may be relative to the one that failed."""
        self._follows.append(request_to_follow(url, data, keywords))
