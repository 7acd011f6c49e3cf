"""Downloads a file of 2 GB whose connection breaks five times, with one kill -9, and compares its hash."""

import argparse
import contextlib
import hashlib
import random
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.measure import FASTCRAWL, machine, measure
from kills import kill

BLOCK = random.Random(1).randbytes(1_000_000)
BLOCKS = 2000
SIZE = BLOCKS * len(BLOCK)


def blocks_from(start: int) -> Iterator[bytes]:
    """Each block begins with its number, so that one in the wrong place changes the hash."""
    first, offset = divmod(start, len(BLOCK))
    for number in range(first, BLOCKS):
        yield (number.to_bytes(8) + BLOCK[8:])[offset if number == first else 0 :]


class Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.sent = 0
        self.breaks = [SIZE * sixths // 6 for sixths in range(1, 6)]


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        if self.path != "/file":
            self.send_error(404)
            return
        match = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(match[1]) if match and self.headers["If-Range"] == '"one"' else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header("Content-Length", str(SIZE - start))
        self.send_header("ETag", '"one"')
        if start:
            self.send_header("Content-Range", f"bytes {start}-{SIZE - 1}/{SIZE}")
        self.end_headers()
        with contextlib.suppress(OSError):
            for block in blocks_from(start):
                self.server.sent += len(block)
                self.wfile.write(block)
                if self.server.breaks and self.server.sent > self.server.breaks[0]:
                    del self.server.breaks[0]
                    break

    def log_message(self, *_: object) -> None:
        pass


def trial(transport: str) -> None:
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/file"
        run = [*FASTCRAWL, "run", url, "--files", "--transport", transport, "--quiet"]
        command = subprocess.Popen(run, cwd=folder)
        while server.sent < 0.6 * SIZE and command.poll() is None:
            time.sleep(0.01)
        kill(command, "everything", random.Random(1))
        cost = measure(run, folder)
        server.shutdown()
        subprocess.run([*FASTCRAWL, "export", "--format", "files", "-o", "files"], cwd=folder, check=True)
        [path] = Path(folder, "files").glob("*/file")
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256")
    expected = hashlib.sha256()
    for block in blocks_from(0):
        expected.update(block)
    print(
        f"{transport}: the hash is {'right' if found.digest() == expected.digest() else 'WRONG'}; "
        f"{5 - len(server.breaks)} breaks, {server.sent / SIZE:.3f}× the bytes sent, "
        f"{cost.megabytes:.0f} MB of memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["requests", "native"], default=["requests", "native"])
    for transport in parser.parse_args().only:
        trial(transport)
    print(machine())


if __name__ == "__main__":
    main()
