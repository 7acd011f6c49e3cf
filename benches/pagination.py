"""How well and how fast the next page of a list is found, on the labelled pages."""

import argparse
import statistics
import time

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.pagination.finding import next_page
from harness.labelled import ItemPage, answer_f1, load_items
from harness.measure import machine


def report(name: str, pages: list[ItemPage]) -> None:
    answers, finding, parsing = [], [], []
    for page in pages:
        body = Body.of_html(page.url, page.html.encode())
        start = time.process_time()
        if body.document:
            _ = body.document.tree
        parsed = time.process_time()
        answers.append(next_page(body))
        finding.append(time.process_time() - parsed)
        parsing.append(parsed - start)
    pairs = [(answer, page.labels) for answer, page in zip(answers, pages, strict=True)]
    f1 = answer_f1((answer, labels["next"]) for answer, labels in pairs)
    labelled = [answer in labels["next"] for answer, labels in pairs if labels["next"]]
    others = [answer in labels["numbered"] for answer, labels in pairs if answer and not labels["next"]]
    print(f"{name}: F1 {f1:.3f} on {len(pages)} pages")
    print(f"  right on {sum(labelled)} of the {len(labelled)} pages with a labelled next link")
    print(f"  answers on {len(others)} other pages, of which {sum(others)} are labelled as numbered links")
    median, dom = (1000 * statistics.median(seconds) for seconds in (finding, parsing))
    print(f"  median CPU {median:.1f} ms, after {dom:.1f} ms to build the DOM")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true", help="leave out the sites that are set aside")
    arguments = parser.parse_args()
    pages = load_items("pagination")
    print(machine())
    report("Development sites", [page for page in pages if not page.is_set_aside])
    if not arguments.development:
        report("Sites set aside", [page for page in pages if page.is_set_aside])


if __name__ == "__main__":
    main()
