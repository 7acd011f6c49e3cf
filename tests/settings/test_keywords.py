"""The typed keywords of `crawl` and `recrawl` against the one definition of the options."""

import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

import fastcrawl
from fastcrawl._settings import OPTIONS, values
from fastcrawl._settings.keywords import RecrawlOptions
from fastcrawl._settings.sources import read_options

CRAWL_TYPES = get_type_hints(fastcrawl.CrawlOptions)
RECRAWL_TYPES = get_type_hints(RecrawlOptions)
NEGATIONS = {f"no_{name}": option for name, option in OPTIONS.items() if option.read is values.switch}
KEYWORDS = OPTIONS | NEGATIONS

IMPORTS = "import re, pathlib, zoneinfo, fastcrawl"
ACCEPTED = [
    "rate='inf', max_pages='10k', timeout='30s', max_size='1MB'",
    "rate=0.5, max_pages=10, timeout=30, capacity=1e6",
    "max_pages=None, max_repeats='none', scope=None, exclude=None",
    "select={'a': 'b'}, header={'Accept': 'text/html'}",
    "select='a=b', header=['Accept: text/html'], drop_param={'ref'}, sitemap=('http://a.test/map',)",
    "job=pathlib.Path('shop'), seeds='seeds.csv', seed_column=2, log_file=pathlib.Path('log')",
    "extract=lambda page: page.url",
    "extract='file.py:name'",
    "include=re.compile('a'), exclude=['b', re.compile('c')], extract_on='d'",
    "no_follow=True, no_bodies=False, assets=True",
    "urls=None, job=None",
    "scope='domain', transport='native', timezone=zoneinfo.ZoneInfo('UTC')",
    "domains={'a.com': {'rate': 1, 'headers': {'X-Key': 'k'}}}",
    "urls=['http://a.test/']",
]
REFUSED = [
    "max_page=1",
    "max_pages=[1]",
    "follow='yes'",
    "no_workers=True",
    "scope='site'",
    "include=5",
    "job=5",
    "extract=5",
]


def test_the_keywords_are_the_options_and_the_negations_of_the_switches():
    assert CRAWL_TYPES.keys() == KEYWORDS.keys() - {"urls"}
    assert RECRAWL_TYPES.keys() == KEYWORDS.keys() - {"job"}
    assert not fastcrawl.CrawlOptions.__required_keys__ | RecrawlOptions.__required_keys__


@pytest.mark.parametrize("name", KEYWORDS)
def test_a_keyword_is_of_the_same_kind_as_its_option(name):
    option = KEYWORDS[name]
    members = get_args((CRAWL_TYPES | RECRAWL_TYPES)[name])
    literals = {value for member in members if get_origin(member) is Literal for value in get_args(member)}
    assert (bool in members) == (option.read is values.switch)
    assert (Iterable in map(get_origin, members)) == (option.default == ())
    assert literals - {"none"} == set(option.metavar.split("|") if "|" in option.metavar else ())
    assert type(None) in members


def read_at_run_time(keywords):
    namespace = {}
    exec(f"{IMPORTS}; keywords = dict({keywords})", namespace)
    return read_options(namespace["keywords"])


@pytest.mark.parametrize("keywords", ACCEPTED)
def test_what_mypy_accepts_is_accepted_at_run_time(keywords):
    assert read_at_run_time(keywords)


@pytest.mark.parametrize("keywords", REFUSED)
def test_what_mypy_refuses_is_refused_at_run_time(keywords):
    with pytest.raises(fastcrawl.UsageError):
        read_at_run_time(keywords)


def test_mypy_refuses_only_the_mistakes():
    def calls(examples):
        return [f"fastcrawl.{name}({keywords})" for name in ("crawl", "recrawl") for keywords in examples]

    lines = [IMPORTS, *calls(ACCEPTED), *calls(REFUSED)]
    lines += ["options: fastcrawl.CrawlOptions = {'job': 'shop'}", "fastcrawl.crawl([], **options)"]
    lines += ["fastcrawl.recrawl(**options)"]
    Path("script.py").write_text("\n".join(lines))
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "script.py"],
        capture_output=True,
        text=True,
    )
    numbers = {int(number) for number in re.findall(r"^script\.py:(\d+): error", done.stdout, re.MULTILINE)}
    assert [lines[number - 1] for number in sorted(numbers)] == calls(REFUSED), done.stdout + done.stderr


def test_importing_the_package_does_not_import_the_crawler():
    script = "import sys, fastcrawl; print(*sorted(name for name in sys.modules if 'fastcrawl.' in name))"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert imported == ["fastcrawl._core", "fastcrawl.errors"]
