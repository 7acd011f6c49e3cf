"""Submits a crawl to three nodes in network namespaces, and cuts one off from the others for a while.

The node that is cut off can still reach the sites. Run it as root, in a namespace that has only loopback.
"""

import argparse
import contextlib
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

import fastcrawl
from harness.measure import FASTCRAWL

CLUSTER, WEB = "10.77.0", "10.78.0"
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


def ip(words: str, within: list[str] | None = None) -> None:
    subprocess.run([*(within or []), "ip", *words.split()], check=True)


def start_node(number: int, environment: dict[str, str]) -> None:
    """Node 1 is the head."""
    holder = subprocess.Popen(["unshare", "--net", "sleep", "900"])
    time.sleep(0.3)
    within = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
    ip("link set lo up", within)
    for bridge, network in (("cluster", CLUSTER), ("web", WEB)):
        ip(f"link add {bridge}{number} master {bridge} up type veth peer name {bridge} netns {holder.pid}")
        ip(f"address add {network}.{number}/24 dev {bridge}", within)
        ip(f"link set {bridge} up", within)
    role = (
        "--head --num-cpus=0 --dashboard-host=0.0.0.0"
        if number == 1
        else f"--address={CLUSTER}.1:6379 --num-cpus=1"
    )
    options = f"{role} --node-ip-address={CLUSTER}.{number} --temp-dir={environment['HOME']}/{number}"
    command = [
        *within,
        "ray",
        "start",
        "--block",
        "--object-store-memory=100000000",
        '--resources={"TPU": 0}',
    ]
    subprocess.Popen(
        [*command, *options.split()], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def crawl(folder: str, python: Path, cut_for: float) -> tuple[float, float]:
    """Gives the times of the cut."""
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {"HOME": folder, "PATH": f"{python.parent}:{os.environ['PATH']}"}
    environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
    environment |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1", "RAY_USAGE_STATS_ENABLED": "0"}
    for bridge in ("cluster", "web"):
        ip(f"link add {bridge} up type bridge")
    ip(f"address add {CLUSTER}.100/24 dev cluster")
    for site in range(SITES):
        ip(f"address add {WEB}.{100 + site}/24 dev web")
    threading.Thread(target=ThreadingHTTPServer(("", 8000), Site).serve_forever, daemon=True).start()
    for number in (1, 2, 3):
        start_node(number, environment)
        time.sleep(12 if number == 1 else 3)
    seeds = [f"http://{WEB}.{100 + site}:8000/0" for site in range(SITES)]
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
    if any(each.isup for name, each in psutil.net_if_stats().items() if name != "lo"):
        sys.exit("Run this in a network namespace that has only loopback.")
    if not subprocess.run([arguments.python, "-c", "import fastcrawl"], capture_output=True).returncode:
        sys.exit(f"{arguments.python} has fastcrawl.")
    with tempfile.TemporaryDirectory(prefix="fc-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        try:
            cut, mended = crawl(folder, arguments.python, arguments.seconds)
        finally:
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
        stored = Counter(
            record.url for record in fastcrawl.Job(f"{folder}/job").records() if record.status == 200
        )
    times = defaultdict(list)
    for at, _, site, _ in hits:
        times[site].append(at)
    excess = max(
        last - first + 1 - RATE * (each[last] - each[first])
        for each in times.values()
        for last in range(len(each))
        for first in range(last)
    )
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
