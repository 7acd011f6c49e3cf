"""Time and peak memory of `fastcrawl import`, on wget's WARC of the Python manual and on larger files."""

import argparse
import gzip
import subprocess
import tempfile
from pathlib import Path

import fastcrawl
from harness import nginx
from harness.measure import FASTCRAWL, machine, measure


def header(url: str, length: int) -> bytes:
    fields = f"WARC-Type: response\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2026-01-01T00:00:00Z"
    return f"WARC/1.1\r\n{fields}\r\nContent-Length: {length}\r\n\r\n".encode()


def write_manual(path: Path) -> None:
    with nginx.serving({"127.0.0.2": nginx.PYTHON}) as server:
        options = ["-q", "-r", "-p", "-l", "inf", "--no-proxy", "--delete-after", "--no-warc-keep-log"]
        name = path.name.removesuffix(".warc.gz")
        subprocess.run(["wget", *options, f"--warc-file={name}", *server.seeds], cwd=path.parent)


def write_small_pages(path: Path, pages: int) -> None:
    with path.open("wb") as file:
        for number in range(pages):
            page = f'<title>Page {number}</title><p>Text {number}</p><a href="/{number // 2}">Up</a>'
            block = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{page}".encode()
            record = header(f"https://site.example/{number}", len(block)) + block + b"\r\n\r\n"
            file.write(gzip.compress(record, 1))


def write_huge_record(path: Path, megabytes: int) -> None:
    head = b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n"
    with gzip.open(path, "wb", 1) as file:
        file.write(header("https://site.example/film", len(head) + megabytes * 10**6) + head)
        for _ in range(megabytes):
            file.write(bytes(10**6))
        file.write(b"\r\n\r\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=20_000, help="in the file of small pages")
    parser.add_argument("--megabytes", type=int, default=500, help="of the huge record")
    parsed = parser.parse_args()
    print(machine())
    cases = {
        "Python manual": write_manual,
        "small pages": lambda path: write_small_pages(path, parsed.pages),
        "huge record": lambda path: write_huge_record(path, parsed.megabytes),
    }
    for name, write in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "input.warc.gz"))
            cost = measure([*FASTCRAWL, "import", "input.warc.gz", "--quiet"], folder, sample_every=0.05)
            sizes = [record.size or 0 for record in fastcrawl.Job(Path(folder, "crawl")).records()]
            print(
                f"{name:14} {len(sizes):7,} URLs {sum(sizes) / 1e6:6.1f} MB of bodies: "
                f"{cost.cpu_seconds:5.1f} s of CPU, {cost.megabytes:4.0f} MB"
            )


if __name__ == "__main__":
    main()
