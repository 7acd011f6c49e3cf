"""RequestOptions: all that the user's code can ask of a request besides its URL."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

_BODY_HEADERS = ("content-type", "content-encoding", "content-language", "content-location", "origin")
_FOR_ANY_ORIGIN = ("accept", "accept-language", "content-type", "user-agent", "x-requested-with")
"""Any other header may hold a credential, so it does not follow a redirect to another origin."""


class RequestOptions(NamedTuple):
    """`Request` has the same fields, and describes them. Jobs store it as a list."""

    data: str | None = None
    method: str = "GET"
    headers: Sequence[tuple[str, str]] = ()
    body: bytes | None = None
    handler: str | None = None
    priority: int = 0
    retry: bool = True
    is_form: bool = False
    errback: str | None = None
    repeat_id: str | None = None

    @property
    def key_space(self) -> str:
        """The namespace of the request's key. A GET has that of plain links, unless it is a repeat."""
        repeat = f" repeat {self.repeat_id}" if self.repeat_id else ""
        if self.method == "GET":
            return repeat
        return f"{self.method}:{hashlib.blake2b(self.body or b'', digest_size=16).hexdigest()}{repeat}"

    def gives_same_items(self, other: "RequestOptions") -> bool:
        """Whether a page that was fetched for one of two options with the same key does for the other too."""
        is_same_call = (self.data, self.handler, self.errback) == (other.data, other.handler, other.errback)
        return is_same_call and list(map(tuple, self.headers)) == list(map(tuple, other.headers))

    def after_redirect(self, status: int | None, *, is_same_origin: bool = True) -> Self:
        """The options of a redirect's target. The method changes as in the Fetch standard, section 4.4."""
        options = self
        if not is_same_origin:
            headers = tuple(each for each in options.headers if each[0].lower() in _FOR_ANY_ORIGIN)
            options = options._replace(headers=headers)
        is_kept = status in (307, 308) or (status in (301, 302) and options.method != "POST")
        if is_kept or options.method in ("GET", "HEAD"):
            return options
        headers = tuple(each for each in options.headers if each[0].lower() not in _BODY_HEADERS)
        return options._replace(method="GET", headers=headers, body=None, retry=True)


PLAIN = RequestOptions()
"""The options of a seed or a link."""
NEW_REPEAT = "new"
"""The `repeat_id` of a repeat that has yet to pass through `RepeatIds`."""


class RepeatIds:
    """Gives the repeats that one page asks for, or those among the seeds, their ids.

    The same requests from the same source get the same ids. So no repeat is added when a page is processed
    again, or when a resumed job is given its seeds again.
    """

    def __init__(self, source: bytes = b"") -> None:
        """`source` is the key of the page."""
        self._source = source
        self._counts: Counter[str] = Counter()

    def assign(self, url: str, options: RequestOptions) -> RequestOptions:
        if options.repeat_id != NEW_REPEAT:
            return options
        name = f"{url} {options.key_space}"
        self._counts[name] += 1
        text = f"{name} {self._counts[name]}".encode(errors="replace")
        return options._replace(repeat_id=hashlib.blake2b(text, key=self._source, digest_size=16).hexdigest())
