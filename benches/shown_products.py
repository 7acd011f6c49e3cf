"""Scores the price and the SKU that are read from a page's visible text alone, with no structured data.

make bench-shown_products                        the development sites, and those that are set aside
make bench-shown_products ARGS="--development"   only the sites that may be tuned on

A second row removes every class and id first, as on a shop whose class names are generated.
"""

import argparse
import re
from collections.abc import Sequence
from decimal import Decimal

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.products.shown.reading import read_shown
from harness import labelled

NAMING_ATTRIBUTE = re.compile(r'\s(?:class|id|data-test[\w-]*)="[^"]*"')


def print_scores(title: str, pages: Sequence[labelled.ItemPage]) -> None:
    prices, skus = [], []
    for page in pages:
        shown = read_shown(Body.of_html(page.url, page.html.encode()))
        prices.append((shown.price and shown.price.amount, [Decimal(each) for each in page.labels["price"]]))
        skus.append((shown.sku, page.labels["sku"]))
    print(f"  {title:20}price F1 {labelled.answer_f1(prices):.3f}   SKU F1 {labelled.answer_f1(skus):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--development", action="store_true", help="leave out the sites that are set aside")
    arguments = parser.parse_args()
    products = labelled.load_items("products")
    for is_set_aside in (False,) if arguments.development else (False, True):
        pages = [page for page in products if page.is_set_aside == is_set_aside]
        print(f"{'Sites that are set aside' if is_set_aside else 'Development sites'}, {len(pages)} pages")
        print_scores("as they are", pages)
        print_scores(
            "without classes", [page._replace(html=NAMING_ATTRIBUTE.sub("", page.html)) for page in pages]
        )


if __name__ == "__main__":
    main()
