"""`fastcrawl demo`: serves the generated bookshop, and crawls it for its products with no selectors."""

import sys
import threading

from fastcrawl._settings.sources import read_options
from fastcrawl.cli._parser import Parser
from fastcrawl.errors import UsageError

USER_AGENT = "fastcrawl-demo"
BOOKS_SHOWN = 8


def main(arguments: list[str]) -> int:
    parser = Parser(
        "demo", "[--job DIR | --serve PORT]", "Serves a generated bookshop on this machine, and crawls it."
    )
    parser.add_argument("--job", default="demo-crawl", metavar="DIR", help="the job's folder (./demo-crawl)")
    parser.add_argument("--serve", type=int, metavar="PORT", help="only serve it, until Ctrl+C")
    parsed = parser.read(arguments)
    if parsed.serve is not None:
        return _serve(parsed.serve)
    job = read_options({"job": parsed.job}, spell=lambda _: "--job")["job"]
    from fastcrawl._demo.server import serving
    from fastcrawl._jobs.commands import Commands
    from fastcrawl.cli._run import run_crawl

    _clear_earlier_demo(job)
    with serving() as url:
        options = {"job": job, "rate": "inf", "per_domain": 8, "auto": "product", "user_agent": USER_AGENT}
        if status := run_crawl(read_options({"urls": url, "proxy": "none", **options})):
            return status
    _show_books(job)
    print(f"\nAs a table: {Commands(job).on_job('export', '--items', '-o', 'books.csv')}", file=sys.stderr)
    print("For a shop of your choice: fastcrawl run URL --auto product --max-pages 100", file=sys.stderr)
    return 0


def _serve(port: int) -> int:
    from fastcrawl._demo.server import serving

    try:
        with serving(port) as url:
            print(f"The bookshop is at {url}", file=sys.stderr, flush=True)
            threading.Event().wait()
    except (OSError, OverflowError) as error:
        raise UsageError(f"cannot serve on port {port}: {getattr(error, 'strerror', error)}.") from None
    return 0


def _clear_earlier_demo(job: str) -> None:
    """Removes an earlier demo's job. It cannot be resumed, since the shop has a new port each time."""
    from fastcrawl._catalog import FILE, Catalog
    from fastcrawl._files.folder import Folder
    from fastcrawl._jobs import saved_settings
    from fastcrawl._jobs.takedown import remove_job

    folder = Folder(job)
    if folder.exists(FILE):
        with Catalog.reading(folder) as catalog:
            if saved_settings.load(catalog).get("user_agent") != USER_AGENT:
                raise UsageError(
                    f"{job} holds a job that is not the demo's; choose another folder with --job."
                )
        remove_job(folder)


def _show_books(job: str) -> None:
    from fastcrawl.job import Job

    books = sorted(
        (record.data for record in Job(job).records() if record.data), key=lambda book: float(book["price"])
    )
    print(f"\n{'name':44}{'price':>7}  currency")
    for book in books[:: max(1, len(books) // BOOKS_SHOWN)][:BOOKS_SHOWN]:
        print(f"{book['name']:44}{book['price']:>7}  {book['currency']}")
    print(f"... {len(books)} books in all", flush=True)
