"""Time and peak memory of `fastcrawl export`, at ten times the records."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from fastcrawl._fetcher.archive import exchange_of
from fastcrawl._fetcher.http import timeouts
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import opening
from fastcrawl._model.batch import Poll
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result, ResultBatch
from fastcrawl._settings.sources import read_options
from fastcrawl._store.bodies.capture_writer import CaptureWriter
from fastcrawl._store.store import Store
from harness.measure import FASTCRAWL, machine, measure

EXPORTS = {
    "JSON Lines": "-o out.jsonl",
    "CSV of items": "--items -o out.csv",
    "Parquet": "-o out.parquet",
    "CDXJ": "-o out.cdxj",
    "--select anew": "--items --select name=h1 -o out.jsonl",
}
HEAD = [b"HTTP/1.1 200 OK", b"Content-Type: text/html"]


def make_job(path: Path, records: int) -> None:
    """Through the real Store, with no crawl."""
    folder = Folder(path)
    with opening.open_job(folder, read_options({"urls": "http://shop.example/"}), print) as opened:
        store, rules = Store(folder, opened.settings), opened.settings.rules()
        writer, usual = CaptureWriter(folder), timeouts.usual(opened.settings)
        for first in range(0, records, 2000):
            results = ResultBatch()
            for number in range(first, min(first + 2000, records)):
                url, title = f"http://shop.example/item/{number}", f"Item {number}"
                body = f"<h1>{title}</h1>{'<p>Some words, to give the page a size.' * 25}".encode()
                page = Result(Request(rules.key(url), url, 1, url), 1e9, 200, size=len(body), title=title)
                exchange = exchange_of(
                    HttpRequest(url, {}, 0, bool, usual), HttpResponse(200, body=body, head_lines=HEAD), 1e9
                )
                results.add(
                    page._replace(data=f'{{"name": "{title}", "price": {number % 997}}}', exchange=exchange)
                )
            assert writer.is_ready(0.0)
            ((_, commits),) = store.receive([writer.write(results)], 1e9)
            store.receive([Poll(cursor=commits.head, trim=commits.head, idle=False)], 1e9)
        store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000, help="in the larger job")
    sizes = (records := parser.parse_args().records) // 10, records
    print(
        f"{machine()}\n{'':16}"
        + "".join(f"{f'{size:,} records':>24}" for size in sizes)
        + "   time for a record"
    )
    with tempfile.TemporaryDirectory() as folder:
        for size in sizes:
            make_job(Path(folder, str(size)), size)
        for name, options in EXPORTS.items():
            command = f"exec {subprocess.list2cmdline(FASTCRAWL)} export $0 {options} 2>/dev/null"
            small, large = (measure(["sh", "-c", command, str(size)], folder) for size in sizes)
            costs = "".join(f"{cost.seconds:14.1f} s{cost.megabytes:5.0f} MB" for cost in (small, large))
            print(f"{name:16}{costs}   x{large.seconds / small.seconds / 10:.2f}", flush=True)


if __name__ == "__main__":
    main()
