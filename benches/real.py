"""Crawls real pages on ten HTTPS hosts, beside four peers. It needs root, for a network of its own."""

import argparse
import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from isal import isal_zlib

import fastcrawl
from harness import real_web
from harness.race import CRAWLERS, OURS, Result, build_spider, print_ratios, print_table, race

SIGNED = "+sign"


def print_floor() -> None:
    """One core's time to decrypt each page, inflate it, and search it for one byte, with fast libraries."""
    cipher, nonce = AESGCM(bytes(32)), bytes(12)
    seconds = 0.0
    pages = sent_bytes = plain_bytes = 0
    for path in real_web.BUILT.glob("**/*.html.gz"):
        encrypted = cipher.encrypt(nonce, path.read_bytes(), None)
        began = time.process_time()
        html = isal_zlib.decompress(cipher.decrypt(nonce, encrypted, None), wbits=31)
        html.find(b"\0")
        seconds += time.process_time() - began
        pages += 1
        sent_bytes += len(encrypted)
        plain_bytes += len(html)
    print(
        f"Floor: {seconds:.1f} s of one core, or {1000 * seconds / pages:.2f} ms a page, to decrypt, inflate "
        f"and scan {sent_bytes / 1e6:,.0f} MB that inflate to {plain_bytes / 1e6:,.0f} MB"
    )


def with_signed(commands: Mapping[str, Sequence[str]], folder: Path) -> dict[str, Sequence[str]]:
    """Puts a signed twin after each of our crawls. The key is made in `folder`."""
    fastcrawl.keys(folder / "key.pem", output=folder / "directory")
    signing = ["--sign", str(folder / "key.pem"), "--signature-agent", "https://bot.example.com"]
    paired: dict[str, Sequence[str]] = {}
    for name, command in commands.items():
        paired[name] = command
        if name in OURS:
            paired[name + SIGNED] = [*command, *signing]
    return paired


def print_cost_of_signing(results: Mapping[str, Result]) -> None:
    for name in OURS:
        if signed := results.get(name + SIGNED):
            plain = results[name]
            print(
                f"{OURS[name]}, signed against unsigned: {signed.seconds / plain.seconds:.3f}× the time, "
                f"{signed.cpu_ms / plain.cpu_ms:.3f}× the CPU"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each crawler, in turns; medians are shown")
    parser.add_argument("--only", nargs="+", choices=CRAWLERS, default=list(CRAWLERS))
    parser.add_argument("--signed", action="store_true", help="also run each of our crawls with --sign")
    arguments = parser.parse_args()
    if "spider" in arguments.only:
        build_spider()
    real_web.build()
    with real_web.serving() as (server, authority), tempfile.TemporaryDirectory() as folder:
        os.environ["SSL_CERT_FILE"] = os.environ["REQUESTS_CA_BUNDLE"] = str(authority)
        wget2 = [*CRAWLERS["wget2"], "--compression=gzip", "--delete-after", f"--ca-certificate={authority}"]
        # Otherwise it would also ask for what styles and attributes such as `icon` name.
        wget2 += ["--filter-urls", r"--accept-regex=/(a-title-[^/]*|index\.html|robots\.txt)$"]
        commands: Mapping[str, Sequence[str]]
        commands = {name: wget2 if name == "wget2" else CRAWLERS[name] for name in arguments.only}
        if arguments.signed:
            commands = with_signed(commands, Path(folder))
        results = race(server, commands, server.seeds, arguments.runs)
    print_table(results, arguments.runs)
    print_ratios({name: results[name] for name in arguments.only})
    print_cost_of_signing(results)
    print_floor()


if __name__ == "__main__":
    main()
