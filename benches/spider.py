"""Runs one Scrapy spider on a generated shop with no rate limit, under Scrapy and under fastcrawl."""

import argparse
import compileall
import random
import statistics
import sys
import tempfile
from pathlib import Path

import fastcrawl
from harness import nginx
from harness.measure import FASTCRAWL, Cost, machine, measure
from harness.race import PEERS

CATEGORIES, PER_LIST = 20, 20
_WORDS = ["leaf", "roast", "bright", "malty", "garden", "harvest", "smoke", "cup", "of", "the", "with", "and"]
_MENU = "".join(f'<li><a href="/list/{each}-0.html">Category {each}</a></li>' for each in range(CATEGORIES))
_FOOTER = "".join(f'<li class="help"><a href="/help/{each}.html">Help {each}</a></li>' for each in range(20))


def write_page(path: Path, title: str, content: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        f'<!doctype html><html><head><meta charset="utf-8"><title>{title}</title></head><body>'
        f'<ul class="categories">{_MENU}</ul><main><h1>{title}</h1>{content}</main>'
        f"<footer><ul>{_FOOTER}</ul></footer></body></html>"
    )


def write_shop(root: Path, pages: int) -> int:
    """Writes a home page, lists and products, so many in all. Returns the number of products."""
    chance = random.Random(0)
    lists = -(-(pages - 1) // (PER_LIST + 1))
    products = pages - 1 - lists
    write_page(root / "index.html", "Shop", "")
    for number in range(lists):
        page, category = divmod(number, CATEGORIES)
        content = "".join(
            f'<article class="product"><h3><a href="/product/{each}.html">Blend {each}</a></h3></article>'
            for each in range(number * PER_LIST, min(products, (number + 1) * PER_LIST))
        )
        if number + CATEGORIES < lists:
            content += f'<a rel="next" href="{category}-{page + 1}.html">Next</a>'
        write_page(root / "list" / f"{category}-{page}.html", f"Category {category}", content)
    for number in range(products):
        description, reviews = (
            "".join(f"<p>{' '.join(chance.choices(_WORDS, k=60))}</p>" for _ in range(count))
            for count in (2, 12)
        )
        content = (
            f'<p class="price">£{chance.uniform(1, 99):.2f}</p><div class="description">{description}</div>'
            f'<table><tr><th>SKU</th><td>B-{number}</td></tr></table><div class="reviews">{reviews}</div>'
        )
        write_page(root / "product" / f"{number}.html", f"Blend {number}", content)
    return products


def commands(shop: str, concurrency: int) -> dict[str, list[str]]:
    """Both obey robots.txt, log at the level INFO, and have as many requests under way."""
    common = [str(PEERS / "shop_spider.py"), "-a", f"shop={shop}", "-O", "items.jsonl"]
    for setting in (
        f"CONCURRENT_REQUESTS={concurrency}",
        f"CONCURRENT_REQUESTS_PER_DOMAIN={concurrency}",
        "ROBOTSTXT_OBEY=1",
        "LOG_LEVEL=INFO",
        "LOG_FILE=spider.log",
    ):
        common += ["-s", setting]
    no_ports = ["-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0"]
    flat_out = ["--rate", "inf", "--per-domain", str(concurrency), "--per-address", str(concurrency)]
    return {
        "Scrapy": [sys.executable, "-m", "scrapy", "runspider", *common, *no_ports],
        "fastcrawl": [*FASTCRAWL, "spider", *common, *flat_out, "--job", "job", "--quiet"],
    }


def run(name: str, command: list[str], server: nginx.Nginx, pages: int) -> tuple[Cost, list[str]]:
    """Returns the cost and the sorted items."""
    with tempfile.TemporaryDirectory() as folder:
        cost = measure(command, folder)
        items = sorted(Path(folder, "items.jsonl").read_text().splitlines())
        if name == "fastcrawl":
            archived = sum(path.stat().st_size for path in Path(folder, "job", "warc").iterdir())
            records = sum(record.status == 200 for record in fastcrawl.Job(Path(folder, "job")).records())
            if records != pages or not archived:
                sys.exit(f"The job has {records} of {pages} pages, and {archived} bytes of WARC files.")
    if (fetched := sum(hit.is_page for hit in server.take_hits())) != pages:
        sys.exit(f"{name} fetched {fetched} of {pages} pages.")
    print(f"{name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU", file=sys.stderr)
    return cost, items


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000, help="at least 500")
    parser.add_argument("--runs", type=int, default=3, help="of each engine, in turns; medians are shown")
    parser.add_argument("--concurrency", type=int, default=16)
    arguments = parser.parse_args()
    if arguments.pages < 500:
        parser.error("--pages must be at least 500, so that each category has a list")
    # As an installation does, and as Scrapy's has.
    compileall.compile_dir(Path(fastcrawl.__file__).parent, quiet=1)
    costs: dict[str, list[Cost]] = {}
    expected: list[str] = []
    with tempfile.TemporaryDirectory() as root:
        # nginx's worker may run as another user.
        Path(root).chmod(0o755)
        products = write_shop(Path(root), arguments.pages)
        with nginx.serving({"127.0.0.1": Path(root)}) as server:
            for name, command in [*commands(server.seeds[0], arguments.concurrency).items()] * arguments.runs:
                cost, items = run(name, command, server, arguments.pages)
                expected = expected or items
                if items != expected or len(items) != products:
                    sys.exit(
                        f"{name} gave {len(items)} items, which are not those of the {products} products."
                    )
                costs.setdefault(name, []).append(cost)
    medians = {name: Cost(*map(statistics.median, zip(*each, strict=True))) for name, each in costs.items()}
    print(f"{arguments.pages:,} pages, {products:,} equal items; medians of {arguments.runs}; {machine()}\n")
    for name, cost in medians.items():
        print(f"{name:10}{cost.seconds:7.1f} s{cost.cpu_seconds:7.1f} s of CPU{cost.megabytes:6.0f} MB")
    theirs, ours = medians.values()
    print(
        f"\nfastcrawl against Scrapy: {ours.seconds / theirs.seconds:.2f}× the time, "
        f"{ours.cpu_seconds / theirs.cpu_seconds:.2f}× the CPU"
    )


if __name__ == "__main__":
    main()
