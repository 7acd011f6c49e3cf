"""A synthetic web: every loopback address is a site of numbered pages. Linux only.

It runs in a process of its own, and logs each request when it has answered it.
"""

import asyncio
import contextlib
import multiprocessing
import random
import socket
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TextIO

_FILLER = "<p>Some words, to give the page a size.</p>" * 50


class Shape(NamedTuple):
    pages: int = 1
    """Of each site. Page n links to the next `fanout` that no other page links to, and back to the first."""
    fanout: int = 8
    latency: float = 0.0
    troubles: Mapping[str, str] | None = None
    """By address: "stall" never answers for a page, "mute" never answers, and "pause" asks for a rest."""
    linked_sites: int = 0
    """Each page also links to two of the first so many sites."""


class Hit(NamedTuple):
    domain: str
    target: str
    arrived: float
    """On the monotonic clock."""
    ended: float


class Web(NamedTuple):
    port: int
    log: TextIO

    def url(self, site: int, page: int = 0) -> str:
        return f"http://{address(site)}:{self.port}/{page}"

    def new_hits(self) -> list[Hit]:
        """Since the last call."""
        rows = [line.split() for line in self.log.readlines()]
        return [Hit(domain, target, float(arrived), float(ended)) for domain, target, arrived, ended in rows]


def address(site: int) -> str:
    return f"127.{1 + site // 62500}.{site // 250 % 250}.{1 + site % 250}"


class _Site(asyncio.Protocol):
    def __init__(self, shape: Shape, log: TextIO) -> None:
        self._shape, self._log, self._received = shape, log, b""

    def connection_made(self, transport: Any) -> None:
        self._transport, self._domain = transport, transport.get_extra_info("sockname")[0]

    def data_received(self, data: bytes) -> None:
        self._received += data
        if not self._received.endswith(b"\r\n\r\n"):
            return
        target, self._received = self._received.split(b" ", 2)[1].decode(), b""
        if not target.startswith("/"):
            # A request to a proxy has the whole URL.
            target = target[target.index("/", 8) :]
        trouble = (self._shape.troubles or {}).get(self._domain)
        if trouble == "mute":
            return
        trouble = None if target == "/robots.txt" else trouble
        if trouble != "stall" or target == "/0":
            pauses = trouble == "pause" and target != "/0"
            asyncio.get_running_loop().call_later(
                self._shape.latency, self._answer, target, time.monotonic(), pauses
            )

    def _answer(self, target: str, arrived: float, pauses: bool) -> None:
        status, body = "429 Slow Down\r\nRetry-After: 3600" if pauses else "404 Not Found", ""
        if target[1:].isdecimal() and not pauses:
            first = int(target[1:]) * self._shape.fanout + 1
            linked = [0, *range(first, min(first + self._shape.fanout, self._shape.pages))]
            status, body = "200 OK", _FILLER + "".join(f'<a href="/{page}">{page}</a>' for page in linked)
            body += self._links_to_other_sites(target)
        self._log.write(f"{self._domain} {target} {arrived} {time.monotonic()}\n")
        head = f"HTTP/1.1 {status}\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: {len(body)}"
        if not self._transport.is_closing():
            self._transport.write(f"{head}\r\n\r\n{body}".encode())

    def _links_to_other_sites(self, target: str) -> str:
        if not (sites := self._shape.linked_sites):
            return ""
        chance, port = random.Random(self._domain + target), self._transport.get_extra_info("sockname")[1]
        return "".join(
            f'<a href="http://{address(chance.randrange(sites))}:{port}/0">x</a>' for _ in range(2)
        )


async def _serve(listener: socket.socket, shape: Shape, path: Path) -> None:
    with open(path, "a", buffering=1) as log:
        server = await asyncio.get_running_loop().create_server(
            lambda: _Site(shape, log), sock=listener, backlog=4096
        )
        await server.serve_forever()


@contextlib.contextmanager
def serving(shape: Shape) -> Iterator[Web]:
    with socket.socket() as listener, tempfile.NamedTemporaryFile("r") as log:
        # Any address, but only through the loopback device.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        listener.bind(("", 0))
        listener.listen(4096)
        work = lambda: asyncio.run(_serve(listener, shape, Path(log.name)))  # noqa: E731
        process = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        process.start()
        try:
            yield Web(listener.getsockname()[1], log.file)
        finally:
            process.kill()
            process.join()
