import dataclasses
import math
from pathlib import Path

import pytest

from fastcrawl import UsageError
from fastcrawl._settings import OPTIONS, Settings, values
from fastcrawl._settings.sources import as_flags, read_file, read_options, with_file
from fastcrawl.cli._parser import Parser, options_in


def typed(*arguments):
    parser = Parser("run", "", "")
    parser.add_options(OPTIONS)
    return options_in(parser.read(list(arguments)))


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        *[
            ("timeout", text, value)
            for text, value in {"30": 30, "30s": 30, "5m": 300, "2h": 7200, "7d": 604800}.items()
        ],
        *[("max_pages", text, 10**8) for text in ("100000000", "100_000_000", "100M", "1e8")],
        ("max_pages", "none", None),
        ("max_size", "10MB", 10**7),
        ("max_size", "1KiB", 1024),
        ("rate", "inf", math.inf),
    ],
)
def test_values(name, text, value):
    assert read_options({name: text}) == {name: value}


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("1:00-01:03", {60, 61, 62}),
        ("23:58 – 00:01, 12:00-12:01", {1438, 1439, 0, 720}),
        ("00:00-24:00", set(range(1440))),
    ],
)
def test_hours_cover_their_start_but_not_their_end(text, minutes):
    assert values.minutes_of_day(text) == minutes


def test_flags_file_and_keywords_agree():
    Path("f.toml").write_text(
        'urls = ["http://a.com"]\nmax-pages = "1k"\nfollow = false\nexclude = "x"\n[select]\np = ".p"\n'
    )
    flags = typed("--max-pages", "1000", "http://a.com", "--no-follow", "--exclude", "x", "--select=p=.p")
    keywords = {
        "urls": "http://a.com",
        "max_pages": 1000,
        "no_follow": True,
        "exclude": ["x"],
        "select": "p=.p",
    }
    assert flags == read_file("f.toml") == read_options(keywords)


def test_a_flag_beats_the_file():
    Path("f.toml").write_text('urls = ["http://a.com"]\nworkers = 3\nburst = 4\nignore_robots = true\n')
    given = with_file(typed("http://b.com", "--workers", "9", "--no-ignore-robots"), "f.toml")
    assert given == {"urls": ("http://b.com/",), "workers": 9, "burst": 4, "ignore_robots": False}


def test_every_default_reads_back_from_its_own_flags():
    defaults = dataclasses.asdict(Settings())
    assert Settings(**read_options(defaults)) == Settings()
    assert (
        as_flags({"rate": math.inf, "follow": False, "exclude": ("a b",)})
        == "--rate inf --no-follow --exclude 'a b'"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_may_come_from_notepad(encoding):
    Path("f.toml").write_bytes("# café\r\nworkers = 3\r\n".encode(encoding))
    assert read_file("f.toml") == {"workers": 3}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"workers": 2.5}, "whole number"),
        ({"workers": True}, "whole number"),
        ({"rate": 0}, "above 0"),
        ({"rate": "nan"}, "requests per second"),
        ({"timeout": "soon"}, "a duration such as"),
        ({"scope": "site"}, "host, domain, prefix or any"),
        ({"include": "("}, "not a regular expression"),
        ({"select": "h1"}, "NAME=CSS"),
        ({"select": "a=h1["}, "not a CSS selector"),
        ({"user_agent": "a\r\nb: c"}, "one line"),
        ({"follow": "yes"}, "true or false"),
        ({"urls": "example.com"}, "did you mean https://example.com"),
        ({"hours": "1-6"}, "such as 01:00-06:00"),
        ({"hours": "06:00-06:00"}, "two different times"),
        ({"hours": "24:00-06:00"}, "two different times"),
        ({"hours": "06:00-24:01"}, "two different times"),
        ({"extract": "shop.py"}, "must be FILE.py:FUNCTION"),
        ({"timezone": "Mars/Olympus"}, "time zone such as"),
        ({"contact": "me"}, "URL or a mail address"),
        ({"domains": {"www.a.com": {}}}, 'write "a.com"'),
        ({"domains": {"a": {"com": {"rate": 1}}}}, "needs quotes"),
        ({"domains": {"a.com": {"rat": 1}}}, "did you mean rate"),
        ({"domains": {"a.com": {"rate": 0}}}, "for a.com: rate must be above 0"),
        ({"domains": {"a.com": {"headers": {"X-Key": "a\nb"}}}}, "one line of ASCII text$"),
        ({"max_page": 1}, "did you mean max_pages"),
    ],
)
def test_refusals_name_the_cause(options, words):
    with pytest.raises(UsageError, match=words):
        read_options(options)


def test_a_choice_may_be_in_any_letter_case():
    assert read_options({"scope": "Domain", "transport": "NATIVE"}) == {
        "scope": "domain",
        "transport": "native",
    }
