"""The spiders of docs/scrapy.md give the same items in fastcrawl as in Scrapy, in no more lines."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import quotes
from support.forking import NO_PORTS
from support.shared import ROOT

TEXT = (ROOT / "docs" / "scrapy.md").read_text()


def items_in(name):
    items = [json.loads(line) for line in Path(name).read_text().splitlines()]
    return sorted(json.dumps({name: item[name] for name in item if name != "url"}) for item in items)


@pytest.mark.parametrize(("heading", "count"), [("A page for each author", 7), ("A login", 50)])
def test_a_spider(serve, heading, count):
    section = TEXT.partition(f"### {heading}\n")[2].replace("https://quotes.example", serve(quotes.route).url)
    theirs, ours = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[:2]
    Path("theirs.py").write_text(theirs)
    Path("ours.py").write_text(ours)
    scrapy = "-m scrapy runspider theirs.py -O theirs.jsonl -L ERROR"
    subprocess.run([sys.executable, *scrapy.split(), *NO_PORTS], check=True)
    subprocess.run([sys.executable, "ours.py"], check=True)
    assert items_in("items.jsonl") == items_in("theirs.jsonl")
    assert len(items_in("items.jsonl")) == count
    assert len(re.findall(r"\S\n", ours)) <= len(re.findall(r"\S\n", theirs))
