"""The Spec: all that the user's code can ask of a request besides its URL."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, Self

_BODY_HEADERS = ("content-type", "content-encoding", "content-language", "content-location", "origin")
_FOR_ANY_ORIGIN = ("accept", "accept-language", "content-type", "user-agent", "x-requested-with")
"""Any other header may hold a credential, so it does not follow a redirect to another origin."""


class Spec(NamedTuple):
    """`Request` has the same fields, and describes them. Jobs store it as a list."""

    data: str | None = None
    method: str = "GET"
    headers: Sequence[tuple[str, str]] = ()
    body: bytes | None = None
    handler: str | None = None
    priority: int = 0
    retry: bool = True

    @property
    def key_space(self) -> str:
        """The namespace of the request's key. A GET has that of plain links."""
        if self.method == "GET":
            return ""
        return f"{self.method}:{hashlib.blake2b(self.body or b'', digest_size=16).hexdigest()}"

    def gives_same_items(self, other: "Spec") -> bool:
        """Whether a page that was fetched for one of two specs with the same key does for the other too."""
        is_same_call = (self.data, self.handler) == (other.data, other.handler)
        return is_same_call and list(map(tuple, self.headers)) == list(map(tuple, other.headers))

    def after_redirect(self, status: int | None, *, is_same_origin: bool = True) -> Self:
        """The spec of a redirect's target. The method changes as in the Fetch standard, section 4.4."""
        spec = self
        if not is_same_origin:
            headers = tuple(each for each in spec.headers if each[0].lower() in _FOR_ANY_ORIGIN)
            spec = spec._replace(headers=headers)
        is_kept = status in (307, 308) or (status in (301, 302) and spec.method != "POST")
        if is_kept or spec.method in ("GET", "HEAD"):
            return spec
        headers = tuple(each for each in spec.headers if each[0].lower() not in _BODY_HEADERS)
        return spec._replace(method="GET", headers=headers, body=None, retry=True)


PLAIN = Spec()
"""The spec of a seed or a link."""
