"""A real HTTP server on loopback that writes whatever bytes it is told to, and logs what it is asked."""

import contextlib
import selectors
import socket
import ssl
import threading
import time
from collections import Counter
from dataclasses import dataclass

import trustme


@dataclass
class Hit:
    domain: str
    target: str
    headers: dict
    arrived: float
    ended: float = float("inf")
    method: str = "GET"
    body: bytes = b""


def reply(body=b"", status=200, type="text/html", **headers):
    """A whole response. `content_length=None` leaves that header out."""
    body = body.encode() if isinstance(body, str) else body
    headers = {"content_type": type, "content_length": len(body)} | headers
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items() if value is not None]
    return f"HTTP/1.1 {status} X\r\n{''.join(lines)}\r\n".encode("latin-1") + body


def links(*hrefs, head=""):
    return reply(head + "".join(f'<a href="{href}">x</a>' for href in hrefs))


def redirect(location, status=302, **headers):
    return reply(status=status, location=location, **headers)


def by_path(job):
    return {"/" + record.url.split("/", 3)[3]: record for record in job.records()}


def certified(*names):
    """A server's TLS context. Its authority is written to ca.pem."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*names).configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    return context


def in_turn(*responses):
    """A route that gives each response once, and then stays with the last."""
    waiting = list(responses)
    return lambda hit: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def tree(pages, latency=0.0, fanout=4):
    """A site of / and /1 to /`pages - 1`, in which each page also links back."""

    def route(hit):
        time.sleep(latency)
        if hit.target == "/robots.txt":
            return reply(status=404)
        number = int(hit.target[1:] or 0)
        children = range(number * fanout + 1, min(pages, number * fanout + fanout + 1))
        return links("/", *(f"/{child}" for child in children), head=f"<title>Page {number}</title>")

    return route


class Server:
    """`routes` is a function of the hit, or a dict by target of responses or such functions.

    A response is bytes, or an iterable of bytes and pauses after which the connection is closed.
    """

    def __init__(self, routes, hosts=1, tls=None, port=0, ipv6=False):
        self.routes, self.hits, self.connections = routes, [], 0
        self._tls, self._closed, self._open = tls, threading.Event(), set()
        self._selector = selectors.DefaultSelector()
        self.urls = []
        for number in range(hosts):
            address = "[::1]" if ipv6 else f"127.0.{number // 250}.{number % 250 + 1}"
            family = socket.AF_INET6 if ipv6 else socket.AF_INET
            listener = socket.create_server((address.strip("[]"), port), family=family, backlog=256)
            self._selector.register(listener, selectors.EVENT_READ)
            self.urls.append(f"{'https' if tls else 'http'}://{address}:{listener.getsockname()[1]}")
        self.url = self.urls[0]
        self.port = int(self.url.rpartition(":")[2])
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    @property
    def targets(self):
        return [hit.target for hit in self.hits]

    @property
    def pages(self):
        return [target for target in self.targets if target != "/robots.txt"]

    def repeats(self):
        counts = Counter((hit.domain, hit.target) for hit in self.hits if hit.target != "/robots.txt")
        return counts.total() - len(counts)

    def close(self):
        if not self._closed.is_set():
            self._closed.set()
            self._acceptor.join()
            for key in list(self._selector.get_map().values()):
                key.fileobj.close()
            self._selector.close()
            for connection in list(self._open):
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while not self._closed.is_set():
            for key, _ in self._selector.select(0.02):
                self.connections += 1
                threading.Thread(target=self._serve, args=(key.fileobj.accept()[0],), daemon=True).start()

    def _serve(self, connection):
        with contextlib.suppress(OSError), connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection = self._tls.wrap_socket(connection, server_side=True) if self._tls else connection
            self._open.add(connection)
            with connection:
                self._converse(connection)
        self._open.discard(connection)

    def _converse(self, connection):
        with connection.makefile("rb") as reader:
            # Anything that does not begin with a method, such as a TLS handshake, ends the connection.
            while (
                reader.peek()[:1].isupper()
                and (line := reader.readline())
                and self._answer(connection, line, reader)
            ):
                pass

    def _answer(self, connection, line, reader):
        method, target, *_ = line.decode("latin-1").split(" ")
        hit = Hit(connection.getsockname()[0], target, {}, time.monotonic(), method=method)
        while header := reader.readline().decode("latin-1").strip():
            name, _, value = header.partition(":")
            hit.headers[name.lower()] = value.strip()
        hit.body = reader.read(int(hit.headers.get("content-length", 0)))
        self.hits.append(hit)
        route = self.routes if callable(self.routes) else self.routes.get(hit.target, reply(status=404))
        response = route(hit) if callable(route) else route
        if isinstance(response, bytes):
            hit.ended = time.monotonic()
            connection.sendall(response)
            return True
        try:
            for piece in response:
                if isinstance(piece, bytes):
                    connection.sendall(piece)
                elif self._closed.wait(piece):
                    break
        finally:
            hit.ended = time.monotonic()
        return False
