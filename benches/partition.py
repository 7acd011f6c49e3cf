"""Submits a crawl to three nodes in network namespaces, and cuts one off from the others for a while.

The node that is cut off can still reach the sites. Run it as root, in a namespace that has only loopback.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fastcrawl
from harness.measure import FASTCRAWL, greatest_burst
from harness.namespaces import CLUSTER, WEB, cluster, ip, ray_environment, site_address

SITES, PAGES, RATE, BURST = 12, 200, 2, 5
hits: list[tuple[float, str, str, str]] = []
"""The time, the node, the site and the target."""


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        hits.append((time.monotonic(), self.client_address[0], self.connection.getsockname()[0], self.path))
        body = "".join(f"<a href=/{page}></a>" for page in range(PAGES)).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    def log_message(self, format: str, *args: object) -> None:
        pass


def crawl(folder: str, environment: dict[str, str], cut_for: float) -> tuple[float, float]:
    """Gives the times of the cut."""
    threading.Thread(target=ThreadingHTTPServer(("", 8000), Site).serve_forever, daemon=True).start()
    seeds = [f"http://{site_address(site)}:8000/0" for site in range(SITES)]
    submit = [*FASTCRAWL, "submit", "--address", f"{CLUSTER}.1:8265", "--", *seeds, "--job", f"{folder}/job"]
    command = subprocess.Popen(submit, env=environment)
    while len(hits) < 200 and command.poll() is None:
        time.sleep(0.1)
    ip("link set cluster3 nomaster")
    began = time.monotonic()
    time.sleep(cut_for)
    ip("link set cluster3 master cluster")
    if command.wait(500):
        sys.exit("The crawl failed.")
    return began, began + cut_for


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="of an environment that has ray[default], and no fastcrawl")
    parser.add_argument("--seconds", type=float, default=25, help="of the cut")
    arguments = parser.parse_args()
    if not subprocess.run([arguments.python, "-c", "import fastcrawl"], capture_output=True).returncode:
        sys.exit(f"{arguments.python} has fastcrawl.")
    with tempfile.TemporaryDirectory(prefix="fc-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        environment = ray_environment(folder, arguments.python)
        with cluster(environment, SITES):
            cut, mended = crawl(folder, environment, arguments.seconds)
        stored = Counter(
            record.url for record in fastcrawl.Job(f"{folder}/job").records() if record.status == 200
        )
    excess = greatest_burst(((site, at) for at, _, site, _ in hits), RATE)
    own = [at for at, node, _, _ in hits if node == f"{WEB}.3"]
    print(
        f"Stored {len(stored)} of {SITES * PAGES} pages, {stored.total() - len(stored)} twice, "
        f"with {len(hits)} requests."
    )
    print(f"The greatest burst above the rate: {excess:.2f}, of {BURST} allowed.")
    print(
        f"The node's last request in the cut came after {max(at for at in own if at < mended) - cut:.1f} s."
    )
    print(f"It made {sum(at > mended for at in own)} requests once it was back.")


if __name__ == "__main__":
    main()
