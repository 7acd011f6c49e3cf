"""Every source file and folder that the manual names exists."""

import re

import pytest

from support.shared import ROOT

PACKAGE = ROOT / "python" / "fastcrawl"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE_PATH = re.compile(
    r"(?:_\w+|\.ci|benches|docs|examples|python|rust|tests)/[\w./-]*"  # It is in one of our folders,
    r"|[\w/]+\.(?:py|rs)"  # or it is code,
    r"|\w+/"  # or it is a bare folder.
)
NOT_SOURCE = {"addresses.py", "books.py", "corpus/", "public/", "shop.py", "warc/", "encoding/", "sitemaps/"}
"""Files that the reader writes, a job's archive, and folders of the conformance data."""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_source_paths_exist(page):
    quoted = set(re.findall(r"`([^`\s]+)`", page.read_text())) - NOT_SOURCE
    paths = sorted(filter(SOURCE_PATH.fullmatch, quoted))
    assert [path for path in paths if not (ROOT / path).exists() and not (PACKAGE / path).exists()] == []
