"""How often each kind of labelled page gives a list, and the CPU that finding it takes beside parsing it.

The pages are labelled with their kind and not with their records, so this does not show that a list is the
right one. Listings, collections and forums should mostly give one, and articles and products none.
"""

import statistics
import time
from collections import Counter

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.lists.finding import find_list
from harness import labelled

KINDS = ("listing", "collection", "forum", "product", "article", "news", "documentation", "service")
TYPICAL_BYTES = range(150_000, 250_000)


def main() -> None:
    pages: Counter[tuple[str, bool]] = Counter()
    with_list: Counter[tuple[str, bool]] = Counter()
    parsing, finding = [], []
    for page in labelled.load():
        body = Body.of_html(page.url, page.html.encode())
        start = time.process_time()
        if body.document is None or body.document.tree is None:
            continue
        parsed = time.process_time()
        found = find_list(body)
        if found and len(body.utf8) in TYPICAL_BYTES:
            finding.append(time.process_time() - parsed)
            parsing.append(parsed - start)
        pages[page.kind, page.is_set_aside] += 1
        with_list[page.kind, page.is_set_aside] += found is not None

    print("| Kind | With a list, development sites | With a list, sites set aside |\n| --- | --- | --- |")
    for kind in KINDS:
        cells = (f"{with_list[kind, aside]} of {pages[kind, aside]}" for aside in (False, True))
        print(f"| {kind} | {' | '.join(cells)} |")
    find, parse = statistics.median(finding), statistics.median(parsing)
    print(f"\nOn {len(finding)} list pages of about 200 KB, the median is {find * 1000:.0f} ms.")
    print(f"That is {find / parse:.0f} times as long as building their DOM.")


if __name__ == "__main__":
    main()
