"""Scores `page.product` on labelled pages, and times it, beside a reader of structured data built on extruct.

make bench-products                        the development sites, and those that are set aside
make bench-products ARGS="--development"   only the sites that may be tuned on
"""

import argparse
import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import extruct
from price_parser import Price

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.currencies import Locale
from fastcrawl._items.products.reading import read_product
from harness import labelled

Row = dict[str, Any]
Reader = Callable[[str, bytes], Row | None]

FIELDS = ("price", "sku", "currency", "gtin", "brand", "availability")
OTHER_KINDS = {
    "articles, forums, manuals": ("article", "forum", "documentation"),
    "news": ("news",),
    "listings, collections": ("listing", "collection"),
    "services": ("service",),
    "products": ("product",),
}
UNAVAILABLE = ("OutOfStock", "SoldOut", "Discontinued")
RUNS = 3


def read_with_fastcrawl(url: str, html: bytes) -> Row | None:
    product = read_product(Body.of_html(url, html))
    return product.as_item() if product else None


def extract(url: str, html: bytes) -> dict[str, list[Row]]:
    """Runs extruct in its quick and usual set-up, which leaves out RDFa and microformats."""
    syntaxes = ["json-ld", "microdata", "opengraph"]
    return extruct.extract(html, base_url=url, syntaxes=syntaxes, uniform=True, errors="ignore")


def extract_all(url: str, html: bytes) -> dict[str, list[Row]]:
    """Runs extruct with its default syntaxes. Like fastcrawl, it then reads RDFa and microformats too."""
    return extruct.extract(html, base_url=url, errors="ignore")


def read_with_extruct(url: str, html: bytes) -> Row | None:
    """Takes each field from the first Product that has it, and else from Open Graph."""
    data = extract(url, html)
    rows = [row_of_entity(each) for each in products_in(data.get("json-ld", []) + data.get("microdata", []))]
    rows += [row_of_tags(tags) for tags in data.get("opengraph", []) if tags.get("@type") == "product"]
    if not rows:
        return None
    return {name: next(filter(None, (row.get(name) for row in rows)), None) for name in FIELDS}


def products_in(value: object) -> Iterator[Row]:
    if isinstance(value, list):
        for each in value:
            yield from products_in(each)
    elif isinstance(value, dict) and "Product" in str(value.get("@type")):
        yield value
    elif isinstance(value, dict):
        yield from products_in([value.get("@graph"), value.get("mainEntity")])


def first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


def row_of_entity(product: Row) -> Row:
    offer = first(product.get("offers"))
    fields = product | (offer if isinstance(offer, dict) else {})
    brand = first(product.get("brand"))
    return {
        "price": amount(first(fields.get("price") or fields.get("lowPrice"))),
        "sku": first(product.get("sku") or fields.get("sku") or product.get("productID")),
        "currency": first(fields.get("priceCurrency")),
        "gtin": next(
            (first(value) for name, value in fields.items() if name.startswith(("gtin", "isbn"))), None
        ),
        "brand": brand.get("name") if isinstance(brand, dict) else brand,
        "availability": str(first(fields.get("availability")) or "").rpartition("/")[2],
    }


def row_of_tags(tags: Row) -> Row:
    return {
        "price": amount(tags.get("product:price:amount") or tags.get("og:price:amount")),
        "currency": tags.get("product:price:currency") or tags.get("og:price:currency"),
        "brand": tags.get("product:brand"),
    }


def amount(value: object) -> Decimal | None:
    return Price.fromstring(str(value)).amount if value else None


READERS: dict[str, Reader] = {"fastcrawl": read_with_fastcrawl, "extruct": read_with_extruct}


def comparable(name: str, value: object, url: str) -> object:
    """Brings an answer or a label to one form. Labels have currency signs, and only two availabilities."""
    if value in (None, ""):
        return None
    text = str(value).strip()
    if name == "price":
        with contextlib.suppress(ArithmeticError):
            return Decimal(text)
    if name == "currency":
        return Locale.of(url).currency(text) or text
    if name == "availability":
        return text not in UNAVAILABLE
    if name == "gtin":
        return text.lstrip("0")
    return text.casefold() if name == "brand" else text


def print_fields(pages: Sequence[labelled.ItemPage]) -> None:
    print(f"{f'F1, {len(pages)} product pages':36}" + "".join(f"{name:>14}" for name in FIELDS))
    for label, read in READERS.items():
        rows = [read(page.url, page.html.encode()) or {} for page in pages]
        scores = [field_f1(name, pages, rows) for name in FIELDS]
        print(f"  {label:34}" + "".join(f"{score:14.3f}" for score in scores))


def field_f1(name: str, pages: Sequence[labelled.ItemPage], rows: list[Row]) -> float:
    return labelled.answer_f1(
        (
            comparable(name, row.get(name), page.url),
            [comparable(name, each, page.url) for each in page.labels[name]],
        )
        for page, row in zip(pages, rows, strict=True)
    )


def print_kinds(pages: Sequence[labelled.Page]) -> None:
    print(f"{'Taken for products':36}" + "".join(f"{label:>22}" for label in READERS))
    for title, kinds in OTHER_KINDS.items():
        group = [page for page in pages if page.kind in kinds]
        counts = [
            sum(bool(read(page.url, page.html.encode())) for page in group) for read in READERS.values()
        ]
        cells = (f"{count} of {len(group)} ({count / len(group):.1%})" for count in counts)
        print(f"  {title:34}" + "".join(f"{cell:>22}" for cell in cells))


def print_cpu(pages: Sequence[labelled.ItemPage]) -> None:
    """Times each reader from the bytes, in turns, and keeps each page's quickest run."""
    readers = {
        "fastcrawl": read_with_fastcrawl,
        "extruct, three syntaxes": extract,
        "extruct, as it comes": extract_all,
    }
    totals = dict.fromkeys(readers, 0.0)
    for page in pages:
        html = page.html.encode()
        runs = [{name: seconds(read, page.url, html) for name, read in readers.items()} for _ in range(RUNS)]
        for name in readers:
            totals[name] += min(run[name] for run in runs)
    print("CPU for a page, and fastcrawl's as a ratio to it")
    for name, total in totals.items():
        print(f"  {name:34}{1000 * total / len(pages):6.1f} ms{totals['fastcrawl'] / total:8.2f}")


def seconds(read: Callable[[str, bytes], object], url: str, html: bytes) -> float:
    start = time.process_time()
    read(url, html)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--development", action="store_true", help="leave out the sites that are set aside")
    arguments = parser.parse_args()
    products, others = labelled.load_items("products"), labelled.load()
    for is_set_aside in (False,) if arguments.development else (False, True):
        print("\nSites that are set aside" if is_set_aside else "Development sites")
        pages = [page for page in products if page.is_set_aside == is_set_aside]
        print_fields(pages)
        print_kinds([page for page in others if page.is_set_aside == is_set_aside])
        print_cpu(pages)


if __name__ == "__main__":
    main()
