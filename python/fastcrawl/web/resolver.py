"""Host names to addresses, remembered for a while. One Fetcher's threads share the answers."""

import ipaddress
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Collection

from fastcrawl import _core
from fastcrawl.settings.proxies import Proxies
from fastcrawl.web import guard

ANSWER_LIFE = 300.0
FAILURE_LIFE = 0.5
"""Just long enough for the request that follows the lookup."""
MOST_NAMES = 10_000


class Resolver:
    def __init__(self, ranges: Collection[str] = guard.ALL_RANGES, proxies: Proxies | None = None) -> None:
        self._ranges = {None, *ranges}
        self.proxies = proxies or Proxies()
        self._answers: OrderedDict[str, tuple[float, list[str] | Exception]] = OrderedDict()
        self._lock = threading.Lock()

    def addresses(self, host: str) -> list[str]:
        """In the order in which to try them. Raises as `socket.getaddrinfo` does."""
        answer = self._known(host) or self._ask(host)
        if isinstance(answer, Exception):
            raise type(answer)(*answer.args)
        return answer

    def allowed_addresses(self, host: str) -> list[str]:
        """The same, less those that the guard refuses. A connection goes to these, and never to a name."""
        kinds = {address: guard.range_of(ipaddress.ip_address(address)) for address in self.addresses(host)}
        if allowed := [address for address, kind in kinds.items() if kind in self._ranges]:
            return allowed
        raise guard.Refused(str(next(iter(kinds.values()))))

    def check_name(self, host: str) -> None:
        """All that the guard can do where a proxy makes the lookup."""
        if (kind := guard.evident_range(host)) not in self._ranges:
            raise guard.Refused(str(kind))

    def server_of(self, url: str) -> str:
        """One address that stands for a URL's server, or nothing if it has none. May take seconds."""
        host = _host(url)
        return _server(self._known(host) or self._ask(host))

    def known_server_of(self, url: str) -> str | None:
        """The same, if it needs no lookup."""
        if self.proxies.of(url):
            return ""
        answer = self._known(_host(url))
        return None if answer is None else _server(answer)

    def _known(self, host: str) -> list[str] | Exception | None:
        if host[-1:].isdigit() or ":" in host:
            try:
                return [str(ipaddress.ip_address(host))]
            except ValueError:
                pass
        expires_at, answer = self._answers.get(host, (0.0, None))
        return answer if time.monotonic() < expires_at else None

    def _ask(self, host: str) -> list[str] | Exception:
        answer: list[str] | Exception
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            answer, life = list(dict.fromkeys(str(each[4][0]) for each in found)), ANSWER_LIFE
        except (OSError, ValueError) as error:
            answer, life = error.with_traceback(None), FAILURE_LIFE
        with self._lock:
            self._answers[host] = time.monotonic() + life, answer
            self._answers.move_to_end(host)
            if len(self._answers) > MOST_NAMES:
                self._answers.popitem(last=False)
        return answer


def _host(url: str) -> str:
    return _core.host_of(url).strip("[]")


def _server(answer: list[str] | Exception) -> str:
    """The least address, because name servers rotate their order."""
    return "" if isinstance(answer, Exception) else min(answer, default="")
