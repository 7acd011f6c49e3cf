"""Reads the packed tables of a report without a browser."""

import base64
import gzip
import json
from collections import defaultdict
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser


def packed_columns(path="crawl/report.html"):
    """The values of each column, by a name such as "pages.url"."""
    columns = defaultdict(list)
    for block in LexborHTMLParser(Path(path).read_text()).css("script[data-column]"):
        columns[block.attributes["data-column"]] += json.loads(
            gzip.decompress(base64.b64decode(block.text()))
        )
    return columns
