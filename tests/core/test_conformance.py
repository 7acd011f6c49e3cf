"""The URL Standard's own test cases, from web-platform-tests."""

import json

import fastcrawl
from support.shared import conformance


def resolved(case):
    try:
        return fastcrawl.resolve(case["input"], case["base"])
    except ValueError:
        return None


def cases():
    return [
        case for case in json.loads(conformance("url/urltestdata.json").read_text()) if isinstance(case, dict)
    ]


def test_http_urls_resolve_as_the_standard_says():
    http = [case for case in cases() if case.get("protocol") in ("http:", "https:")]
    missed = {case["input"] for case in http if resolved(case) != case["href"].partition("#")[0]}
    assert (len(http) > 200, missed) == (True, set())


def test_all_other_cases_are_refused():
    others = [case for case in cases() if case.get("protocol") not in ("http:", "https:")]
    assert [case["input"] for case in others if resolved(case) is not None] == []


def test_hard_inputs_have_idempotent_keys():
    lines = conformance("url/weirdToNormalizedUrls.csv").read_text().splitlines()
    urls = [url.strip() for line in lines for url in line.split(", ")] + [case["input"] for case in cases()]
    keys = [fastcrawl.normalize(url) for url in urls if resolved({"input": url, "base": None})]
    assert len(keys) > 300
    assert [fastcrawl.normalize(key) for key in keys] == keys
