"""How well and how fast the main content and the metadata are found, beside trafilatura and resiliparse."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import trafilatura
from resiliparse.extract.html2text import extract_plain_text

import fastcrawl
from harness import labelled, marked_manuals, nginx
from harness.labelled import Page
from harness.measure import FASTCRAWL, machine


class Found(NamedTuple):
    text: str
    title: str | None = None
    author: str | None = None
    publish_date: str | None = None


def with_fastcrawl(page: Page) -> Found:
    content = fastcrawl.read(page.html, page.url or None)
    return Found(content.text, content.headline, content.author, content.published)


def with_trafilatura(page: Page) -> Found:
    return Found(trafilatura.extract(page.html, url=page.url, include_comments=page.set == "mixed") or "")


def with_trafilatura_and_metadata(page: Page) -> Found:
    metadata = trafilatura.extract_metadata(page.html, page.url)
    return Found(with_trafilatura(page).text, metadata.title, metadata.author, metadata.date)


def with_resiliparse(page: Page) -> Found:
    return Found(extract_plain_text(page.html, main_content=True, list_bullets=False, alt_texts=False))


EXTRACTORS = {
    "fastcrawl": with_fastcrawl,
    "trafilatura": with_trafilatura,
    "+ metadata": with_trafilatura_and_metadata,
    "resiliparse": with_resiliparse,
}
Results = list[tuple[Page, Found, float]]
"""Each page, what was found in it, and the seconds of CPU that it took."""


def f1(results: Results) -> str:
    return f"{labelled.f1([(page, found.text) for page, found, _ in results]):.3f}"


def milliseconds(results: Results) -> str:
    return f"{1000 * statistics.mean(seconds for _, _, seconds in results):.2f}"


def share_right(field: str) -> Callable[[Results], str]:
    def is_right(found: str, truth: str) -> bool:
        return found[:10] == truth[:10] if field == "publish_date" else labelled.word_f1(found, truth) >= 0.8

    def measure(results: Results) -> str:
        pairs = [(getattr(found, field) or "", getattr(page, field)) for page, found, _ in results]
        return f"{statistics.mean(is_right(*pair) for pair in pairs if pair[1]):.1%}"

    return measure


def labelled_pages(names: list[str]) -> None:
    """The extractors take turns on each page, so that the machine's drift affects all alike."""
    pages = labelled.load()
    results: dict[str, Results] = defaultdict(list)
    for page in pages:
        for name in names:
            began = time.process_time()
            found = EXTRACTORS[name](page)
            results[name].append((page, found, time.process_time() - began))

    def print_row(label: str, measure: Callable[[Results], str], **wanted: object) -> None:
        def chosen(name: str) -> Results:
            return [
                each for each in results[name] if all(getattr(each[0], k) == v for k, v in wanted.items())
            ]

        print(
            f"{label:32}{len(chosen(names[0])):6}" + "".join(f"{measure(chosen(name)):>13}" for name in names)
        )

    print(f"{machine()}\n{'':32}{'pages':>6}" + "".join(f"{name:>13}" for name in names))
    for name in labelled.SETS:
        print_row(f"F1, {name}", f1, set=name)
        print_row("  trained on", f1, set=name, is_set_aside=False)
        print_row("  set aside", f1, set=name, is_set_aside=True)
    for kind in sorted({page.kind for page in pages if page.set == "mixed"}):
        print_row(f"F1, {kind}", f1, kind=kind)
        print_row("  set aside", f1, kind=kind, is_set_aside=True)
    for field in ("title", "author", "publish_date"):
        print_row(f"Right {field}", share_right(field), set="mixed")
        print_row("  set aside", share_right(field), set="mixed", is_set_aside=True)
    print_row("Milliseconds a page, mixed", milliseconds, set="mixed")


def manuals() -> None:
    """Crawls and exports each manual, and compares that with reading each of its pages alone."""
    print(f"\n{'F1, without marks':32}{'pages':>6}{'alone':>13}{'exported':>13}")
    for manual in marked_manuals.MEASURED:
        pages = [(page.path, page.unmarked_html, page.main_content) for page in marked_manuals.pages(manual)]
        exported = _crawl_and_export({path: html for path, html, _ in pages})
        alone = statistics.mean(
            labelled.word_f1(fastcrawl.read(html).text, truth) for _, html, truth in pages
        )
        together = statistics.mean(labelled.word_f1(exported[path], truth) for path, _, truth in pages)
        print(f"{manual.name:32}{len(pages):6}{alone:13.3f}{together:13.3f}")


def _crawl_and_export(pages: dict[str, str]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as site, tempfile.TemporaryDirectory() as folder:
        Path(site).chmod(0o755)
        for path, html in pages.items():
            Path(site, path).parent.mkdir(parents=True, exist_ok=True)
            Path(site, path).write_text(html, "utf-8")
        with nginx.serving({"127.0.0.2": Path(site)}) as server:
            root = server.seeds[0].removesuffix("index.html")
            Path(folder, "seeds.txt").write_text("".join(f"{root}{path}\n" for path in pages))
            run = [*FASTCRAWL, "run", "--seeds=seeds.txt", "--no-follow", "--rate=inf", "--quiet"]
            subprocess.run(run, cwd=folder, check=True)
        rows = map(
            json.loads, subprocess.check_output([*FASTCRAWL, "export", "--text"], cwd=folder).splitlines()
        )
        return {row["url"].removeprefix(root): row["text"] for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--trials", nargs="+", choices=["labelled", "manuals"], default=["labelled", "manuals"]
    )
    parser.add_argument("--only", nargs="+", choices=EXTRACTORS, default=list(EXTRACTORS))
    arguments = parser.parse_args()
    if "labelled" in arguments.trials:
        labelled_pages(arguments.only)
    if "manuals" in arguments.trials:
        manuals()


if __name__ == "__main__":
    main()
