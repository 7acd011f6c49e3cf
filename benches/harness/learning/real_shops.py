"""The labelled product pages of the hosts that have several, without the sites that are set aside."""

import codecs
import html
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urldefrag

from price_parser import Price

from harness import labelled
from harness.learning.sites import Item
from harness.stored_job import store_pages

_MARKUP = re.compile(r"<(script|style)\b.*?</\1>|<[^>]*>", re.S | re.I)


class ShopPage(NamedTuple):
    labels: dict[str, list]
    typed: Item
    """The labelled price and SKU as the page's text has them, if it does."""

    def compared(self, found: Item, wanted: Item) -> tuple[Item, Item]:
        """Gives the true and the found value of each wanted field. Any of a field's labels is right."""
        true, given = {}, {}
        for name in wanted:
            labels, value = self.labels.get(name) or [None], found.get(name)
            if name == "price":
                labels, value = (
                    [label and float(label) for label in labels],
                    Price.fromstring(value).amount_float,
                )
            true[name], given[name] = value if value in labels else labels[0], value
        return true, given


def jobs_in(folder: Path) -> Iterator[tuple[Path, dict[str, ShopPage]]]:
    """Makes a job for each host, unless the folder has it. Gives it with its pages by URL."""
    hosts = defaultdict(list)
    for page in labelled.load_items("products"):
        if not page.is_set_aside and (typed := _typed(page)):
            hosts[labelled.site_of(page.url)].append((page._replace(url=urldefrag(page.url).url), typed))
    for host, pages in hosts.items():
        if len(pages) > 1:
            if not (job := folder / host).exists():
                fields = {"content_type": "text/html", "encoding": "utf-8"}
                stored = [(page.url, codecs.BOM_UTF8 + page.html.encode(), fields) for page, _ in pages]
                store_pages(job, stored, urls=[pages[0][0].url])
            yield job, {page.url: ShopPage(page.labels, typed) for page, typed in pages}


def _typed(page: labelled.ItemPage) -> Item:
    text = html.unescape(_MARKUP.sub(" ", page.html))
    spellings = {
        "price": [
            each for label in page.labels.get("price") or [] for each in _spellings(Decimal(str(label)))
        ],
        "sku": page.labels.get("sku") or [],
    }
    shown = {
        name: [each for each in values if re.search(rf"(?<![\d.,]){re.escape(each)}(?![.,]?\d)", text)]
        for name, values in spellings.items()
    }
    return {name: values[0] for name, values in shown.items() if values}


def _spellings(price: Decimal) -> Iterator[str]:
    for form in (",.2f", ".2f", ",.0f", ".0f") if price % 1 == 0 else (",.2f", ".2f"):
        english = format(price, form)
        yield english
        yield english.translate(str.maketrans(",.", ".,"))
        yield english.translate(str.maketrans(",.", " ,"))
