"""Draws docs/live.svg: crawls five invented sites, and saves one picture of the live display.

The sites are served by a proxy on loopback, so that they can have names and need no network.
"""

import argparse
import contextlib
import io
import os
import pty
import re
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.measure import FASTCRAWL

PICTURE = Path(__file__).parent.parent / "docs/live.svg"
SITES = ("wiki", "shop", "docs", "news", "library")
COLUMNS = 100
SECONDS = 11
NEWS_PAGES = 8
"""The news site asks for a pause after so many pages."""
TOPICS = ("tides", "buoys", "knots", "charts", "anchors", "sails", "ferries", "pilots", "locks", "gales")
OPTIONS = '[domains."library.example"]\ndelay = 3\n'
ERASE_LINE = "\x1b[2K"


def links_of(site: str, path: str) -> list[str]:
    if path == "/":
        return [f"/{topic}" for topic in TOPICS]
    if "?" in path:
        return []
    if site == "wiki":
        return [f"{path}?oldid={number}" for number in range(4100, 4160)]
    return [f"{path}/{topic}" for topic in TOPICS[:4]]


class Sites(BaseHTTPRequestHandler):
    news_requests = 0

    def do_GET(self) -> None:
        host, _, rest = self.path.removeprefix("http://").partition("/")
        site, path = host.partition(".")[0], f"/{rest}"
        Sites.news_requests += site == "news"
        is_busy = site == "news" and Sites.news_requests > NEWS_PAGES
        self.send_response(404 if path == "/robots.txt" else 429 if is_busy else 200)
        self.send_header("Content-Type", "text/html")
        if is_busy:
            self.send_header("Retry-After", "110")
        self.end_headers()
        self.wfile.write("".join(f'<a href="{link}">x</a>' for link in links_of(site, path)).encode())

    def log_message(self, *_: object) -> None:
        pass


def terminal_output(port: int, folder: str) -> str:
    """Runs the crawl on a terminal, and gives all that it has written there."""
    Path(folder, "fastcrawl.toml").write_text(OPTIONS)
    seeds = [f"http://{site}.example/" for site in SITES]
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "COLUMNS": str(COLUMNS), "LINES": "30"}
    command = [*FASTCRAWL, "run", *seeds, "--proxy", f"http://127.0.0.1:{port}"]
    output = b""
    with subprocess.Popen(command, cwd=folder, stderr=theirs, env=variables) as crawl:
        threading.Timer(SECONDS, crawl.terminate).start()
        os.close(theirs)
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                output += chunk
    return output.decode().replace("\r", "")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with ThreadingHTTPServer(("127.0.0.1", 0), Sites) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        output = terminal_output(server.server_port, folder)
        server.shutdown()
    running = output.partition("Saving.")[0]
    frames = [frame for frame in running.split(ERASE_LINE) if "waiting for" in frame and "steer" in frame]
    frame = re.sub(r"\x1b\[[0-9?]*[Ahl]", "", frames[-1]).rstrip()
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.from_ansi(frame))
    print(console.export_text(clear=False))
    svg = console.export_svg(title="", unique_id="t")
    # The picture must need no font from the network.
    svg = re.sub(r"\s*(@font-face \{.*?\}|<!--.*?-->)", "", svg, flags=re.DOTALL)
    PICTURE.write_text(svg.replace("Fira Code,", "DejaVu Sans Mono, Menlo, Consolas,"))


if __name__ == "__main__":
    main()
