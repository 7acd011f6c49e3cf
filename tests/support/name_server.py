"""A name server on loopback, for the native transport. It answers from a function and asks no one."""

import contextlib
import ipaddress
import socket
import struct
import threading

A, AAAA = 1, 28
SERVER_FAILURE, NO_SUCH_NAME = 2, 3


class NameServer:
    """`addresses_of(name)` gives a list, or raises as getaddrinfo does. It is asked once for each lookup."""

    def __init__(self, addresses_of):
        self._addresses_of, self._first_of_pair = addresses_of, {}
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self._socket.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self):
        self._socket.sendto(b"", self._socket.getsockname())

    def _serve(self):
        with self._socket, contextlib.suppress(OSError):
            while (asked := self._socket.recvfrom(512))[0]:
                self._socket.sendto(self._answer(asked[0]), asked[1])

    def _answer(self, query):
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        kind, (code, addresses) = int.from_bytes(query[at + 1 : at + 3]), self._look_up(".".join(labels))
        packed = [each.packed for each in addresses if {4: A, 6: AAAA}[each.version] == kind]
        records = [struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(each)) + each for each in packed]
        head = query[:2] + struct.pack("!5H", 0x8180 | code, 1, len(records), 0, 0)
        return head + query[12 : at + 5] + b"".join(records)

    def _look_up(self, name):
        if name in self._first_of_pair:
            return self._first_of_pair.pop(name)
        try:
            found = 0, list(map(ipaddress.ip_address, self._addresses_of(name)))
        except socket.gaierror as error:
            return (SERVER_FAILURE if error.errno == socket.EAI_AGAIN else NO_SUCH_NAME), []
        return self._first_of_pair.setdefault(name, found)
