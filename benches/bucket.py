"""Crawls into a bucket from three nodes in network namespaces, while a node, the bucket and the head fail.

Run it as root, in a namespace that has only loopback.
"""

import io
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import AbstractContextManager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from obstore.store import S3Store
from warcio.archiveiterator import ArchiveIterator

import fastcrawl
from harness.measure import FASTCRAWL
from harness.namespaces import CLUSTER, OWN_ADDRESS, Node, cluster, kill_tree, ray_environment, site_address
from harness.servers import running

SITES, PAGES, LINKS, BODY_BYTES = 24, 500, 50, 100_000
BUCKET_DOWN_FOR = 30
KEYS = {"AWS_ACCESS_KEY_ID": "crawler", "AWS_SECRET_ACCESS_KEY": "of-this-trial"}
served: list[int] = []
"""The size of each body."""


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        body = b""
        if self.path != "/robots.txt":
            page = int(self.path[1:])
            body = "".join(f"<a href=/{(page + step) % PAGES}></a>" for step in range(1, LINKS + 1)).encode()
            body += random.randbytes((BODY_BYTES - len(body)) // 2).hex().encode()
            served.append(len(body))
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n" % len(body)
        self.wfile.write(head + body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def minio(folder: str) -> AbstractContextManager[None]:
    Path(folder, "data", "pages").mkdir(parents=True, exist_ok=True)
    variables = dict(zip(("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"), KEYS.values(), strict=True))
    command = f"minio server data --quiet --address {OWN_ADDRESS}:9000 --certs-dir certs"
    return running(
        command, (OWN_ADDRESS, 9000), folder, variables | {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    )


def start_crawl(head: Node, folder: str, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    seeds = [f"http://{site_address(site)}:8000/0" for site in range(SITES)]
    options = (
        f"--job {folder}/job --address {CLUSTER}.1:6379 --archive s3://pages/trial --rate 6 --limiters 1"
    )
    return subprocess.Popen([*head.within, *FASTCRAWL, "run", *seeds, *options.split()], env=environment)


def wait_for(share: float, command: subprocess.Popen[bytes], event: str) -> None:
    deadline = time.monotonic() + 300
    while len(served) < share * SITES * PAGES:
        if command.poll() is not None or time.monotonic() > deadline:
            sys.exit("The crawl failed.")
        time.sleep(0.1)
    print(f"After {len(served):,} requests: {event}", flush=True)


def archived_urls() -> tuple[Counter[str], int]:
    """As another project's reader finds them in the bucket, and the bytes of its objects."""
    store = S3Store("pages", client_options={"allow_http": True})
    urls: Counter[str] = Counter()
    objects = store.list().collect()
    for each in objects:
        records = ArchiveIterator(io.BytesIO(store.get(each["path"]).bytes()))
        urls.update(
            record.rec_headers["WARC-Target-URI"]
            for record in records
            if record.rec_type in ("response", "revisit")
        )
    return urls, sum(each["size"] for each in objects)


def trial(folder: str, nodes: list[Node], environment: dict[str, str]) -> None:
    head = nodes[0]
    with minio(folder):
        time.sleep(2)
        command = start_crawl(head, folder, environment)
        wait_for(0.2, command, "killing a node")
        nodes[2].kill_ray()
        wait_for(0.45, command, f"killing the bucket's server for {BUCKET_DOWN_FOR} s")
    before = len(served)
    time.sleep(BUCKET_DOWN_FOR)
    print(f"{len(served) - before:,} requests were made while the bucket was down.", flush=True)
    with minio(folder):
        wait_for(0.7, command, "killing the head, and so the cluster")
        kill_tree(command.pid)
        for node in nodes[:2]:
            node.kill_ray()
        for node in nodes:
            node.start_ray()
        if start_crawl(head, folder, environment).wait(600):
            sys.exit("The crawl failed.")
        received = head.bytes_received()
        subprocess.run([*FASTCRAWL, "verify", f"{folder}/job"], check=True)
        archived, archived_bytes = archived_urls()
    stored = Counter(
        record.url for record in fastcrawl.Job(f"{folder}/job").records() if record.status == 200
    )
    for name, urls in (("Records", stored), ("In the bucket", archived)):
        print(f"{name}: {len(urls):,} of {SITES * PAGES:,} pages, {urls.total() - len(urls)} twice")
    print(
        f"The bodies came to {sum(served) / 1e6:,.0f} MB, and the bucket has {archived_bytes / 1e6:,.0f} MB"
    )
    print(
        f"The head received {received / 1e6:.1f} MB in all: {received / sum(served):.1%} of the bodies' bytes"
    )


def main() -> None:
    os.environ.update(KEYS, AWS_ENDPOINT_URL=f"http://{OWN_ADDRESS}:9000")
    with tempfile.TemporaryDirectory(prefix="fc-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        environment = ray_environment(folder, Path(sys.executable))
        with cluster(environment, SITES) as nodes:
            server = ThreadingHTTPServer(("", 8000), Site)
            server.handle_error = lambda *_: None  # type: ignore[method-assign]
            threading.Thread(target=server.serve_forever, daemon=True).start()
            trial(folder, nodes, environment)


if __name__ == "__main__":
    main()
