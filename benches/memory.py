"""Peak memory of whole crawls: large files and pages, sitemaps, patterns, long queues and many domains."""

import argparse
import contextlib
import gzip
import random
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import fastcrawl
from harness import nginx, synthetic
from harness.measure import FASTCRAWL, machine, measure
from harness.race import TRANSPORTS


class Trials:
    def __init__(self, transport: str) -> None:
        self._transport = transport
        self._ten_pages = 0.0

    def ten(self) -> None:
        with synthetic.serving(synthetic.Shape(pages=10)) as web:
            self._ten_pages = self._crawl("10 pages", [web.url(0)], 10)

    def files(self) -> None:
        def write(folder: Path) -> None:
            block = random.Random(1).randbytes(10_000_000)
            for number in range(3):
                with open(folder / f"{number}.bin", "wb") as file:
                    file.writelines([bytes([number]), *[block] * 50])

        with _site(write) as url:
            seeds = [f"{url}/{number}.bin" for number in range(3)]
            self._above_ten("3 files of 500 MB", seeds, 3, "--content-type=*", "--max-size=1GB")

    def pages(self) -> None:
        def write(folder: Path) -> None:
            manual = b"".join(path.read_bytes() for path in sorted(nginx.PYTHON.glob("library/*.html")))
            body = manual.replace(b" href=", b" data-href=")[:9_000_000]
            for number in range(128):
                (folder / f"{number}.html").write_bytes(b"<title>%d</title>%b" % (number, body))

        with _site(write) as url:
            seeds = [f"{url}/{number}.html" for number in range(128)]
            self._above_ten("128 pages of 9 MB", seeds, 128)
            self._above_ten("the same, with --select", seeds, 128, "--select=title=title")

    def sitemaps(self) -> None:
        def write(folder: Path) -> None:
            for number in range(148):
                entries = "".join(
                    f"<url><loc>/products/{number}/a-title-of-some-length-{item}</loc>"
                    "<lastmod>2025-01-01</lastmod></url>"
                    for item in range(50_000)
                )
                packed = gzip.compress(f"<urlset>{entries}</urlset>".encode(), 1)
                (folder / f"{number}.xml.gz").write_bytes(packed)
            listed = "".join(f"<sitemap><loc>/{number}.xml.gz</loc></sitemap>" for number in range(148))
            (folder / "index.xml").write_text(f"<sitemapindex>{listed}</sitemapindex>")

        with _site(write) as url:
            # The sitemaps are queued before the pages that they list, so all are read before the limit.
            options = f"--sitemap={url}/index.xml", "--max-pages=2000"
            self._above_ten("148 sitemaps of 50,000 URLs", [], 2000, *options)

    def patterns(self) -> None:
        options = [rf"--exclude=/section-{number}/\w+/\d+\.html" for number in range(1000)]
        with synthetic.serving(synthetic.Shape(pages=2000)) as web:
            self._above_ten("1,000 patterns", [web.url(0)], 2000, *options)

    def links(self) -> None:
        """Each page has 1,000 new links."""
        with synthetic.serving(synthetic.Shape(pages=10**9, fanout=1000)) as web:
            seeds = list(map(web.url, range(10)))
            small, large = (
                self._crawl(f"{pages:,} pages of links", seeds, pages, f"--max-pages={pages}")
                for pages in (500, 5000)
            )
        print(f"The longer queue needs {large - small:+.0f} MB")

    def domains(self) -> None:
        with synthetic.serving(synthetic.Shape()) as web:
            small, large = (
                self._crawl(f"{count:,} domains", map(web.url, range(count)), count)
                for count in (20_000, 200_000)
            )
        print(f"The larger crawl needs {large - small:+.0f} MB")

    def _above_ten(self, label: str, seeds: Iterable[str], pages: int, *options: str) -> None:
        if not self._ten_pages:
            self.ten()
        print(f"{self._crawl(label, seeds, pages, *options) - self._ten_pages:+.0f} MB beside ten pages")

    def _crawl(self, label: str, seeds: Iterable[str], pages: int, *options: str) -> float:
        """Gives the peak in MB, less the seen set."""
        with tempfile.TemporaryDirectory() as folder:
            with open(Path(folder, "seeds.txt"), "w") as file:
                file.writelines(f"{url}\n" for url in seeds)
            command = [*FASTCRAWL, "run", "--seeds=seeds.txt", f"--transport={self._transport}", "--quiet"]
            command += ["--workers=64", "--per-domain=64", "--rate=inf", *options]
            cost = measure(command, folder, sample_every=0.1)
            status = fastcrawl.Job(Path(folder, "crawl")).status()
        if (status.fetched, status.failed) != (pages, 0):
            sys.exit(f"{label}: expected {pages} pages, and got {status.statuses} and {status.errors}")
        seen = status.dedup["nbytes"] / 1e6
        print(
            f"{label:28}{status.queued:12,} queued{cost.seconds:6.0f} s"
            f"{cost.megabytes:7.0f} MB, of which the seen set {seen:.0f}",
            flush=True,
        )
        return cost.megabytes - seen


@contextlib.contextmanager
def _site(write: Callable[[Path], None]) -> Iterator[str]:
    """Serves the files that `write` puts in a folder, and gives the site's origin."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        write(Path(name))
        with nginx.serving({"127.0.0.2": Path(name)}) as server:
            yield server.seeds[0].removesuffix("/index.html")


def main() -> None:
    names = [name for name in vars(Trials) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", nargs="+", choices=names, default=names)
    parser.add_argument("--only", nargs="+", choices=TRANSPORTS, default=TRANSPORTS)
    arguments = parser.parse_args()
    for transport in arguments.only:
        print(f"\n{transport}; {machine()}")
        trials = Trials(transport)
        for name in arguments.trials:
            getattr(trials, name)()


if __name__ == "__main__":
    main()
