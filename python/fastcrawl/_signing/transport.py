"""The Transport that signs. All requests pass it last, so no other part of a crawl ever has a signature."""

import time
from collections.abc import Callable

from fastcrawl._model.http import HttpRequest, HttpResponse, Transport
from fastcrawl._settings.signing import SIGNATURE_HEADERS
from fastcrawl._signing.signatures import Identity, RequestSigner


class SigningTransport:
    """A `Transport` that signs each request as it starts, and leaves all else to the one that it wraps."""

    def __init__(self, inner: Transport, identity: Identity) -> None:
        self._inner = inner
        self._signer = RequestSigner(identity)

    def start(self, request: HttpRequest, callback: Callable[[HttpResponse], None]) -> None:
        """Sends a signed copy. The caller's request, which goes to the archive, stays without a signature."""
        # A page's script or the user's code may have set these headers, in any spelling.
        headers = {
            name: value for name, value in request.headers.items() if name.lower() not in SIGNATURE_HEADERS
        }
        headers |= self._signer.headers_for(request.method, request.url, time.time())
        self._inner.start(request._replace(headers=headers), callback)

    def look_up(self, host: str, callback: Callable[[list[str] | Exception], None]) -> None:
        self._inner.look_up(host, callback)

    def run_callbacks(self, timeout: float) -> None:
        self._inner.run_callbacks(timeout)

    def wake(self) -> None:
        self._inner.wake()

    def close(self) -> None:
        self._inner.close()

    def join(self, timeout: float) -> None:
        self._inner.join(timeout)
