import base64
import json

import pytest

from fastcrawl import _core, resolve
from support.shared import conformance

WHERE_RFC_9309_DIFFERS_FROM_GOOGLE = [f"non-ascii-paths.textproto#{case}" for case in ("1.1", "2.1", "3.0")]


def allows(body, target, agent="fastcrawl/1.0"):
    return _core.Robots(body.encode(), agent).disallowing_rule(f"http://a.com{target}") is None


@pytest.mark.parametrize(
    ("body", "target", "allowed"),
    [
        ("\ufeffUser-agent: *\nDisallow: /a", "/a", False),
        ("<!DOCTYPE html><p>Not found: /</p>", "/a", True),
        ("User-agent: *\nDisallow: /*sort=", "/list?sort=up", False),
        ("User-agent: *\nDisallow: /a\nAllow: /a/b$", "/a/b", True),
        ("User-agent: fast\nDisallow: /", "/a", True),
        ("User-agent: fastcrawler\nDisallow: /", "/a", True),
        ("User-agent: FastCrawl/2\nDisallow: /b\n\nUser-agent: *\nDisallow: /", "/a", True),
        ("User-agent: *\n" + "# filler\n" * 56_000 + "Disallow: /a\n", "/a", False),
        ("User-agent: *\n" + "# filler\n" * 57_000 + "Disallow: /a\n", "/a", True),
        ("User-agent: *\nContent-Signal: ai-train=no\n\nUser-agent: GPTBot\nDisallow: /", "/a", True),
        ("User-agent: *\nContent-Usage: train-ai=n\nDisallow: /a", "/a", False),
    ],
    ids=range(11),
)
def test_rules(body, target, allowed):
    assert allows(body, target) is allowed


def test_googles_cases():
    cases = json.loads(conformance("robots/google_spec_cases.json").read_text())
    missed = []
    for case in (case for case in cases if not case["google_specific"]):
        is_base64 = case.get("robots_encoding") == "base64"
        robots = _core.Robots(
            base64.b64decode(case["robots"]) if is_base64 else case["robots"].encode(), case["agent"]
        )
        if (robots.disallowing_rule(resolve(case["url"], "http://a.com/")) is None) != case["allowed"]:
            missed.append(case["source"].removeprefix("correctness/"))
    assert len(cases) > 100
    assert set(missed) <= set(WHERE_RFC_9309_DIFFERS_FROM_GOOGLE)


def test_real_files_parse_and_cite_their_own_lines():
    cited = 0
    for path in conformance("robots/real").iterdir():
        body = path.read_bytes()
        robots, lines = _core.Robots(body, "fastcrawl"), body.splitlines()
        for line in lines[:300]:
            target = line.partition(b":")[2].strip().decode(errors="replace")
            if target.startswith("/") and (rule := robots.disallowing_rule(resolve(f"http://a.com{target}"))):
                assert rule[1] in lines[rule[0] - 1].decode(errors="replace")
                cited += 1
    assert cited > 100
