"""nginx on loopback, and its log."""

import contextlib
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

POSTGRESQL = Path("/usr/share/doc/postgresql-doc-15/html")
PYTHON = Path("/usr/share/doc/python3.11/html")
ECHO = "/usr/lib/nginx/modules/ngx_http_echo_module.so"

_CONFIG = """
daemon off; worker_processes 1; pid nginx.pid; error_log error.log; worker_rlimit_nofile 16384;
events {{ worker_connections 16384; }}
http {{
    types {{ text/html html; text/plain txt py; text/css css; image/svg+xml svg; image/png png; }}
    default_type application/octet-stream;
    log_format hits '$msec $scheme://$server_addr $status $request_uri $sent_http_content_type';
    access_log access.log hits;
    keepalive_requests 1000000; sendfile on; tcp_nopush on;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp;
    scgi_temp_path tmp;
    {servers}
}}
"""


class Hit(NamedTuple):
    at: float
    url: str
    is_page: bool


class Nginx(NamedTuple):
    seeds: list[str]
    log: Path
    port: int

    def take_hits(self) -> list[Hit]:
        """Empties the log."""
        time.sleep(0.1)
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        hits = []
        for at, host, status, target, media_type in (line.split(" ", 4) for line in lines):
            is_page = status == "200" and media_type == "text/html"
            hits.append(Hit(float(at), f"{host}:{self.port}{target}", is_page))
        return hits


def ten_hosts() -> dict[str, Path]:
    return {f"127.0.0.{2 + number}": POSTGRESQL if number < 8 else PYTHON for number in range(10)}


def is_installed() -> bool:
    return bool(_program()) and POSTGRESQL.is_dir() and PYTHON.is_dir()


def _program() -> str | None:
    return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def serving(roots: Mapping[str, Path]) -> contextlib.AbstractContextManager[Nginx]:
    """Serves each folder at its own address."""
    port = free_port()
    servers = "".join(f"server {{ listen {host}:{port}; root {root}; }}" for host, root in roots.items())
    return running(servers, [f"http://{host}:{port}/index.html" for host in roots], port)


@contextlib.contextmanager
def running(servers: str, seeds: list[str], port: int, modules: Sequence[str] = ()) -> Iterator[Nginx]:
    if not is_installed():
        sys.exit("This needs Debian's nginx-light, postgresql-doc-15 and python3.11-doc.")
    loads = "".join(f"load_module {module};" for module in modules)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(loads + _CONFIG.format(servers=servers))
        process = subprocess.Popen([str(_program()), "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
        try:
            for _ in range(500):
                with (
                    contextlib.suppress(OSError),
                    socket.create_connection((urlsplit(seeds[-1]).hostname, port)),
                ):
                    break
                time.sleep(0.01)
            yield Nginx(seeds, Path(folder, "access.log"), port)
        finally:
            process.terminate()
            process.wait()
