"""A broad crawl: 2,000 hosts over HTTPS that take 100 ms to answer, with fastcrawl's default politeness."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import trustme

from fastcrawl._settings.open_files import max_open_files
from harness import nginx
from harness.race import PEERS, TRANSPORTS, ours, print_table, race
from harness.synthetic import address

PAGES, HOSTS_FOR_A_CERTIFICATE = 8, 100
SERVER = """server {{
    {listeners} ssl_certificate {pem}; ssl_certificate_key {pem}; ssl_protocols TLSv1.2 TLSv1.3; root {root};
    location / {{ echo_sleep 0.1; echo_exec @file; }}
    location @file {{ sub_filter HOST $server_addr; }}
}}"""


def write_site(root: Path) -> None:
    """Pages of the PostgreSQL manual that are near its mean size, with links only to one another."""
    paths = sorted(
        nginx.POSTGRESQL.glob("*.html"), key=lambda path: (abs(path.stat().st_size - 13_000), path)
    )
    names = ["index.html", *(f"{number}.html" for number in range(1, PAGES))]
    menu = "".join(f'<a href="{name}">HOST</a>' for name in names)
    for name, path in zip(names, paths, strict=False):
        (root / name).write_text(
            re.sub(r' href="[^"]*"', "", path.read_text()).replace("</body>", f"{menu}</body>")
        )


def servers(folder: Path, hosts: list[str], port: int) -> str:
    authority, blocks = trustme.CA(key_type=trustme.KeyType.RSA), []
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for first in range(0, len(hosts), HOSTS_FOR_A_CERTIFICATE):
        own, pem = hosts[first : first + HOSTS_FOR_A_CERTIFICATE], folder / f"{first}.pem"
        issued = authority.issue_cert(*own, key_type=trustme.KeyType.RSA)
        issued.private_key_and_cert_chain_pem.write_to_path(pem)
        listeners = "".join(f"listen {host}:{port} ssl http2;" for host in own)
        blocks.append(SERVER.format(listeners=listeners, pem=pem, root=folder))
    return "\n".join(blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each crawler, in turns; medians are shown")
    parser.add_argument("--hosts", type=int, default=2000)
    parser.add_argument("--only", nargs="+", choices=[*TRANSPORTS, "Scrapy"], default=[*TRANSPORTS, "Scrapy"])
    arguments = parser.parse_args()
    hosts, port = list(map(address, range(arguments.hosts))), nginx.free_port()
    max_open_files()
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        write_site(folder)
        commands = ours("--workers", "512", "--ca-bundle", str(folder / "ca.pem"))
        commands["Scrapy"] = [sys.executable, str(PEERS / "scrapy_crawl.py"), "--broad"]
        seeds = [f"https://{host}:{port}/index.html" for host in hosts]
        with nginx.running(servers(folder, hosts, port), seeds, port, modules=[nginx.ECHO]) as server:
            results = race(server, {name: commands[name] for name in arguments.only}, seeds, arguments.runs)
    print_table(results, arguments.runs)
    for name, own in results.items():
        peer = results.get("Scrapy", own)
        print(
            f"{name}: {own.pages / own.seconds:,.0f} pages/s in all, {peer.seconds / own.seconds:.2f}× "
            f"Scrapy's; steady {own.steady / peer.steady:.2f}×"
        )


if __name__ == "__main__":
    main()
