"""The test server in HTTP/2. Routes give the same bytes as for HTTP/1.1, or a function of the connection."""

import contextlib
import time

import h2.config
import h2.connection
import h2.events
import h2.exceptions

from support.server import Hit, Server, reply


class Http2Server(Server):
    def __init__(self, routes, tls):
        tls.set_alpn_protocols(["h2", "http/1.1"])
        super().__init__(routes, tls=tls)

    def _converse(self, connection):
        if connection.selected_alpn_protocol() != "h2":
            return super()._converse(connection)
        peer = h2.connection.H2Connection(h2.config.H2Configuration(False, header_encoding="latin-1"))
        peer.initiate_connection()
        with contextlib.suppress(h2.exceptions.ProtocolError):
            while data := connection.recv(65536):
                for event in peer.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        self._respond(peer, event, connection.getsockname()[0])
                connection.sendall(peer.data_to_send())
        return None

    def _respond(self, peer, event, address):
        headers = dict(event.headers)
        self.hits.append(hit := Hit(address, headers[":path"], headers, time.monotonic()))
        route = self.routes if callable(self.routes) else self.routes.get(hit.target, reply(status=404))
        response = route(hit) if callable(route) else route
        hit.ended = time.monotonic()
        if callable(response):
            return response(peer, event.stream_id)
        head, _, body = response.partition(b"\r\n\r\n")
        first, *lines = head.split(b"\r\n")
        peer.send_headers(
            event.stream_id, [(b":status", first.split()[1]), *(each.split(b": ", 1) for each in lines)]
        )
        for start in range(0, len(body), 16384):
            peer.send_data(event.stream_id, body[start : start + 16384])
        return peer.end_stream(event.stream_id)
