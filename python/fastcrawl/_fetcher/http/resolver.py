"""Host names to addresses, remembered for a while. One Fetcher's threads share the answers."""

import functools
import ipaddress
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Collection

from fastcrawl import _core
from fastcrawl._fetcher.http import guard
from fastcrawl._inputs.proxies import Proxies

ANSWER_LIFE = 300.0
FAILURE_LIFE = 0.5
"""Just long enough for the request that follows the lookup."""
MOST_NAMES = 10_000

Found = list[str] | Exception
"""Addresses in the order in which to try them, or what `socket.getaddrinfo` would raise."""


class Resolver:
    def __init__(self, ranges: Collection[str] = guard.ALL_RANGES, proxies: Proxies | None = None) -> None:
        self._ranges = {None, *ranges}
        self._range_of = functools.lru_cache(MOST_NAMES)(_range_of)
        self.proxies = proxies or Proxies()
        self._answers: OrderedDict[str, tuple[float, Found]] = OrderedDict()
        self._lock = threading.Lock()

    def addresses(self, host: str) -> list[str]:
        answer = self.known(host) or self._ask(host)
        if isinstance(answer, Exception):
            raise type(answer)(*answer.args)
        return answer

    def allowed_addresses(self, host: str) -> list[str]:
        return self.allowed(self.addresses(host))

    def allowed(self, addresses: list[str]) -> list[str]:
        """Less those that the guard refuses. A connection goes to these, and never to a name."""
        if allowed := [address for address in addresses if self._range_of(address) in self._ranges]:
            return allowed
        raise guard.Refused(str(_range_of(addresses[0])))

    def check_name(self, host: str) -> None:
        """All that the guard can do where a proxy makes the lookup."""
        if (kind := guard.evident_range(host)) not in self._ranges:
            raise guard.Refused(str(kind))

    def server_of(self, url: str) -> str:
        """One address that stands for a URL's server, or nothing if it has none. May take seconds."""
        host = bare_host(url)
        return server_among(self.known(host) or self._ask(host))

    def known_server_of(self, url: str) -> str | None:
        """The same, if it needs no lookup."""
        if self.proxies.of(url):
            return ""
        answer = self.known(bare_host(url))
        return None if answer is None else server_among(answer)

    def known(self, host: str) -> Found | None:
        if (host[-1:].isdigit() or ":" in host) and (address := _literal(host)):
            return [address]
        expires_at, answer = self._answers.get(host, (0.0, None))
        return answer if time.monotonic() < expires_at else None

    def learn(self, host: str, answer: Found) -> Found:
        life = FAILURE_LIFE if isinstance(answer, Exception) else ANSWER_LIFE
        with self._lock:
            self._answers[host] = time.monotonic() + life, answer
            self._answers.move_to_end(host)
            if len(self._answers) > MOST_NAMES:
                self._answers.popitem(last=False)
        return answer

    def _ask(self, host: str) -> Found:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, ValueError) as error:
            return self.learn(host, error.with_traceback(None))
        return self.learn(host, list(dict.fromkeys(str(each[4][0]) for each in found)))


def bare_host(url: str) -> str:
    return _core.host_of(url).strip("[]")


def server_among(answer: Found) -> str:
    """The least address, because name servers rotate their order."""
    return "" if isinstance(answer, Exception) else min(answer, default="")


def kind_of_miss(error: BaseException) -> str:
    return "no_answer" if getattr(error, "errno", None) == socket.EAI_AGAIN else "no_such_name"


@functools.lru_cache(MOST_NAMES)
def _literal(host: str) -> str | None:
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return None


def _range_of(address: str) -> str | None:
    return guard.range_of(ipaddress.ip_address(address))
