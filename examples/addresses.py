"""One item for each postal address on a Chinese page, split by JioNLP: `pip install jionlp`."""

import re
from collections.abc import Iterator

import jionlp

import fastcrawl

# A run of Chinese text that names a district or a city, and ends with a street and a number.
ADDRESS = re.compile(
    r"[\u4e00-\u9fff]{2,30}[市区县旗][\u4e00-\u9fff\d]{1,30}?[路街道巷弄]\d+号(?:[\dA-Z]+(?:号楼|[栋座层楼室]))*"
)


def addresses(page: fastcrawl.FetchedPage) -> Iterator[dict[str, str | None]]:
    # An address is often in the footer, so this reads all the text and not only the main content.
    text = fastcrawl.read(page.text, main="body").text
    places = {place["full_location"]: place for place in map(jionlp.parse_location, ADDRESS.findall(text))}
    for address, place in places.items():
        if place["city"] or place["county"]:
            parts = {"province": place["province"], "city": place["city"], "district": place["county"]}
            yield {"address": address, **parts, "street": place["detail"]}
