"""The form of `usage`, what it quotes, and input that is malformed or huge."""

import json
import random

import pytest

from fastcrawl import _core
from fastcrawl._signals.statements import MAX_TEXT_CHARS, Purpose
from fastcrawl._signals.usage import SiteSignals, Usage

URL = "https://site.test/a"


def test_the_json_of_usage():
    usage = SiteSignals("fastcrawl", b"User-agent: *\n\nContent-Signal: search=yes, ai-train=no").usage(URL)
    answers = {"search": True, "ai_input": None, "ai_train": False}
    said = {
        "signal": "content-signal",
        "source": "robots.txt",
        "line": 3,
        "text": "Content-Signal: search=yes, ai-train=no",
    }
    assert usage.as_json() == {**answers, "signals": [said | answers]}
    assert Usage.from_json(json.loads(json.dumps(usage.as_json()))) == usage


def test_a_site_that_says_nothing():
    site = SiteSignals("fastcrawl", b"User-agent: *\nDisallow: /license", b"<html>Not found</html>")
    usage = site.usage(URL, [("Server", "nginx"), ("X-Robots-Tag", "noindex")])
    assert not site
    assert not usage
    assert usage.as_json() == {"search": None, "ai_input": None, "ai_train": None, "signals": []}


def test_each_source_is_quoted_with_its_place():
    site = SiteSignals(
        "fastcrawl", b"User-agent: CCBot\nDisallow: / # no", b'[{"location": "/", "tdm-reservation": 1}]'
    )
    usage = site.usage(URL, [("Content-Usage", "train-ai=n")], [("robots", "noai")])
    assert [statement.quote(URL) for statement in usage.statements] == [
        "https://site.test/robots.txt, line 2: Disallow: / (User-agent: CCBot)",
        'https://site.test/.well-known/tdmrep.json: {"location": "/", "tdm-reservation": 1}',
        "a header of the response: Content-Usage: train-ai=n",
        'a meta tag of the page: <meta name="robots" content="noai">',
    ]
    assert usage.refusal("ai-input") is usage.statements[1]
    assert usage.refusal("search") is None


def test_training_crawlers_are_shut_out_where_the_core_would_shut_them_out():
    lines = ["User-agent: GPTBot", "useragent gptbot/1", "User-agent: x", "Crawl-delay: 1", "", "# a"]
    lines += ["Disallow: /", "Disallow:", "Allow: /a", "disallow /a$", "Allow: /*b", "Disallow: /%61b # c"]
    choices = random.Random(1)
    for _ in range(500):
        body = "".join(line + choices.choice(["\n", "\r", "\r\n"]) for line in choices.choices(lines, k=8))
        site, core = SiteSignals("fastcrawl", body.encode()), _core.Robots(body.encode(), "GPTBot")
        for url in (URL, f"{URL}b"):
            refusal, rule = site.usage(url).refusal("ai-train"), core.disallowing_rule(url)
            assert (refusal and refusal.line) == (rule and rule[0]), body


def test_garbage_never_raises_and_is_never_consent():
    pieces = ["train-ai", "search", "=", "n", ",", ";", " ", '"', "(", ")", ":", "@", "%", "?", "-", "."]
    pieces += ["9" * 15, "/", "*", "$", "\\", "\0", "é", "\udc80", "[", "{", "\n", "a=@", 'a=%"', "a=:"]
    names = ["Content-Signal", "Content-Usage", "tdm-reservation", "X-Robots-Tag", "robots", "License"]
    choices = random.Random(2)
    for _ in range(1000):
        value = "".join(choices.choices(pieces, k=choices.randrange(7)))
        fields = [(name, value) for name in names]
        robots = "User-agent: *\n" + "".join(f"{name}: {value}\n" for name in names)
        tdmrep = json.dumps([{"location": value, "tdm-reservation": value}])
        site = SiteSignals("fastcrawl", robots.encode(errors="surrogateescape"), tdmrep.encode())
        usage = site.usage(URL, fields, fields)
        assert not any(usage.allows(purpose) for purpose in Purpose), value
        assert json.dumps(usage.as_json(), ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "body",
    [b"[" * 100_000, b"9" * 100_000, b'[{"location": "/", "tdm-reservation": 0}', b"\xff\xfe\0", b"null"],
    ids=["deep", "number", "cut", "binary", "null"],
)
def test_a_broken_tdmrep_json_says_nothing(body):
    assert not SiteSignals("fastcrawl", tdmrep=body)


def test_a_line_that_the_size_limit_cuts_is_not_read():
    start, kept = b"User-agent: *\n#", b"\nContent-Usage: all=y"
    padding = b"x" * (500 * 1024 - len(start) - len(kept))
    assert not SiteSignals("fastcrawl", start + padding + kept + b", train-ai=n\n")


def test_huge_input_keeps_its_refusals_and_gives_a_small_record():
    robots = b"User-agent: *\n" + b"Content-Signal: ai-input=no\nLicense: https://site.test/l\n" * 2000
    headers = [("Content-Usage", "search=y, " + "a" * 1_000_000 + " " * 100_000 + ", train-ai=n")]
    meta = [("robots", f"noimageai, {number}") for number in range(2000)]
    usage = SiteSignals("fastcrawl", robots).usage(URL, headers, meta)
    assert [usage.allows(purpose) for purpose in Purpose] == [None, False, False]
    assert len(usage.statements) == 11
    assert max(len(statement.text) for statement in usage.statements) == MAX_TEXT_CHARS + len("...")
