"""A recrawl takes new items from every page if the extractor has been redefined, and only then."""

import subprocess
import sys
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._inputs.code_digest import code_digest
from support.jobs import items_of
from support.server import reply

SOURCE = """
import dataclasses, functools, logging, re, threading
log, lock = logging.getLogger("shop"), threading.Lock
NAMES, PATTERN, TAGS = {"price": ".price"}, re.compile("a+"), {"h1", "h2", "h3"}

@dataclasses.dataclass
class Item:
    name: str
    def tidy(self):
        return self.name.strip()

@functools.cache
def helper(text):
    return text.upper()

def make(factor):
    def extract(page, limit=10):
        log.debug("%s %s", PATTERN, TAGS)
        return [helper(Item(name).tidy()) * factor for name in NAMES if name in {"price", "b", "c"}][:limit]
    return extract

extract = make(2)
"""


def digest_of(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return code_digest([namespace["extract"]])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[:limit]", "[limit:]"),
        ("limit=10", "limit=11"),
        ("make(2)", "make(3)"),
        (".price", ".cost"),
        ("a+", "a*"),
        ("upper", "lower"),
        ("strip", "rstrip"),
    ],
)
def test_the_digest_covers_all_that_a_function_uses(old, new):
    assert (
        digest_of(SOURCE) == digest_of("\n\n# Moved down.\n" + SOURCE) != digest_of(SOURCE.replace(old, new))
    )


def test_the_digest_is_the_same_in_every_process(monkeypatch):
    script = f"{SOURCE}\nfrom fastcrawl._inputs.code_digest import code_digest\nprint(code_digest([extract]))"
    digests = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        digests.add(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert len(digests) == 1


@pytest.fixture
def validated(serve):
    return serve({"/": lambda hit: reply("x", 304 if "if-none-match" in hit.headers else 200, etag='"1"')})


def test_a_redefined_function_gives_the_new_items(validated, crawl):
    def defined(value):
        namespace = {}
        exec(f"def extract(page): return {value}", namespace)
        return namespace["extract"]

    crawl(validated.url, extract=defined(1))
    assert items_of(fastcrawl.recrawl(all=True, extract=defined(2))) == [2]
    assert items_of(fastcrawl.recrawl(all=True, extract=defined(2))) == [2]
    assert ["if-none-match" in hit.headers for hit in validated.hits if hit.target == "/"] == [
        False,
        False,
        True,
    ]


def test_so_does_an_edit_of_a_module_that_the_extractors_file_imports(validated, crawl, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("e.py").write_text("import shop_prices\ndef extract(page): return shop_prices.price()")
    Path("shop_prices.py").write_text("def price(): return 1")
    assert items_of(crawl(validated.url, extract="e.py:extract")) == [1]
    Path("shop_prices.py").write_text("def price(): return 2")
    del sys.modules["shop_prices"]
    assert items_of(fastcrawl.recrawl(all=True)) == [2]
