"""Ten named HTTPS hosts that each serve the same real pages, gzipped, with a robots.txt like a real one.

The pages are public data and not part of the project; CONTRIBUTING.md says where they come from.
"""

import contextlib
import ctypes
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import trustme

from harness import labelled, nginx

ROOT = Path(__file__).parents[2]
PAGES = labelled.FOLDER / "mixed"
BUILT = ROOT / "target" / "real-web"
HOSTS = {f"www.site{number}.test": f"127.0.0.{2 + number}" for number in range(10)}

_CLONE_NEWNS, _CLONE_NEWNET = 0x20000, 0x40000000
_OWN_HOST = b"own-host.invalid"
_UNKNOWN_URL = "https://unknown.invalid/"
_ATTRIBUTE = re.compile(rb"""([\s/]*+([^\s/>][^\s/>=]*+))(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s>]*+))?+""")
_TAG = re.compile(
    rb"<!--.*?-->|<script[\s>].*?</script|<(?P<name>[a-z][^\s/>]*+)(?P<attributes>(?:%b)*+)[\s/]*+>"
    % _ATTRIBUTE.pattern,
    re.IGNORECASE | re.DOTALL,
)
_SERVER = """server {{
    listen {address}:443 ssl; ssl_certificate {pem}; ssl_certificate_key {pem}; ssl_protocols TLSv1.3;
    root {root}; location ~ html$ {{ gzip_static always; }}
}}"""
_CLOSED_PATHS = """
    /admin/ /wp-admin/ /cgi-bin/ /cart /checkout /account /orders /login /search /api/ /private/ /tmp/ /feed/
    /trackback/ /xmlrpc.php /*?s= /*?replytocom= /*?*sort_by= /*?*filter= /*&limit= /*/print$ /*.json$
    /*/comments/feed /*?*preview= /collections/*+* /recommendations/ /cdn-cgi/ /*sessionid= /tag/*/page/
"""
ROBOTS = "".join(
    f"User-agent: {agent}\n" + "".join(f"Disallow: {path}\n" for path in paths) + "\n"
    for agent, paths in (
        ("*", _CLOSED_PATHS.split()),
        ("AdsBot", _CLOSED_PATHS.split()),
        ("ArchiveBot", _CLOSED_PATHS.split()),
        ("BadBot", ["/"]),
    )
)


def path_of(number: int) -> str:
    return f"/articles/a-title-of-the-usual-length-{number}.html" if number else "/index.html"


def relinked(html: bytes, url: str, count: int) -> bytes:
    """Points a page's links within its site at other pages. All else leads outside, as it did."""
    site = (urlsplit(url).hostname or "").removeprefix("www.")

    def new_target(tag: bytes, written: bytes) -> bytes:
        href = written.decode("latin-1").strip()
        with contextlib.suppress(ValueError):
            target = urlsplit(urljoin(url, href))
            if href.startswith("#") or target.scheme not in ("http", "https"):
                return written
            if tag not in (b"a", b"area") or (target.hostname or "").removeprefix("www.") != site:
                return written if "//" in href[:8] else target.geturl().encode("latin-1")
            path = path_of(zlib.crc32(f"{site}{target.path}?{target.query}".encode()) % count).encode()
            return b"https://" + _OWN_HOST + path if "//" in href[:8] else path
        return written

    def new_tag(tag: re.Match[bytes]) -> bytes:
        def new_attribute(found: re.Match[bytes]) -> bytes:
            if not found[3] or found[2].lower() not in (b"href", b"src", b"action"):
                return found[0]
            quote = b"'" if found[3].startswith(b"'") else b'"'
            return found[1] + b"=" + quote + new_target(name, found[3].strip(quote)) + quote

        if not (name := (tag["name"] or b"").lower()):
            return tag[0]
        attributes = _ATTRIBUTE.sub(new_attribute, tag["attributes"])
        return b"" if name == b"base" else tag[0].replace(tag["attributes"], attributes, 1)

    return _TAG.sub(new_tag, html)


def _write_page(number: int, name: str, url: str, count: int) -> None:
    html = relinked(gzip.decompress((PAGES / f"{name}.html.gz").read_bytes()), url, count)
    for host in HOSTS:
        own = html.replace(_OWN_HOST, host.encode()) + f"<!-- {host} {number} -->".encode()
        (BUILT / f"{host}{path_of(number)}.gz").write_bytes(gzip.compress(own, 6))


def build() -> None:
    """Writes the hosts' files, unless this version of the script has already done so."""
    stamp, version = BUILT / "version", str(zlib.crc32(Path(__file__).read_bytes()))
    if stamp.exists() and stamp.read_text() == version:
        return
    if not PAGES.is_dir():
        sys.exit(f"This needs the real pages in {PAGES}; set FASTCRAWL_PAGES to the folder above them.")
    truth = json.loads(gzip.decompress((PAGES / "truth.json.gz").read_bytes()))
    for host in HOSTS:
        (BUILT / host / "articles").mkdir(parents=True, exist_ok=True)
        (BUILT / host / "robots.txt").write_text(ROBOTS)
    with ProcessPoolExecutor() as pool:
        writes = [
            pool.submit(_write_page, number, name, page["url"] or _UNKNOWN_URL, len(truth))
            for number, (name, page) in enumerate(truth.items())
        ]
        for write in writes:
            write.result()
    stamp.write_text(version)


def _enter_own_network(hosts_file: Path) -> None:
    """Gives this process a network that has only loopback, and in which the hosts' names resolve."""
    if ctypes.CDLL(None).unshare(_CLONE_NEWNS | _CLONE_NEWNET):
        sys.exit("This makes a network namespace, so it needs root.")
    names = {"localhost": "127.0.0.1", os.uname().nodename: "127.0.0.1"} | HOSTS
    hosts_file.write_text("".join(f"{address} {name}\n" for name, address in names.items()))
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--bind", hosts_file, "/etc/hosts"], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@contextlib.contextmanager
def serving() -> Iterator[tuple[nginx.Nginx, Path]]:
    """Gives the server, and the file of the authority that signed its certificates."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _enter_own_network(folder / "hosts")
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        servers = ""
        for host, address in HOSTS.items():
            pem = folder / f"{host}.pem"
            authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(pem)
            servers += _SERVER.format(address=address, pem=pem, root=BUILT / host)
        with nginx.running(servers, [f"https://{host}/index.html" for host in HOSTS], 443) as server:
            yield server, folder / "ca.pem"
