"""The groups of URLs, and their regular expressions."""

import random
import re

import pytest

from fastcrawl import _core
from fastcrawl._jobs.patterns.groups import by_parameter, by_shape
from fastcrawl._jobs.patterns.urls import Url
from fastcrawl._settings.sources import read_options

SEGMENTS = ["", "a", "ab", "a.b", "7", "42", "7a", "*", "N", "(x", "$(id)", "'", "[", "a|b", "\\", "é"]
PAIRS = ["", "id", "id=1", "id2=1", "xid=1", "a=id", "a=?id=2", "a?id=3", "=", "=x", "f[0]=1", "+=", "'=;"]


def random_url(rng):
    segments = [rng.choice([*SEGMENTS, f"u{rng.random()}"]) for _ in range(rng.choice([1, 1, 2, 2, 10]))]
    if len(segments) > 2:
        segments[:7] = "d" * 7
    query = "?" + "&".join(rng.choices(PAIRS, k=rng.randrange(4))) if rng.random() < 0.6 else ""
    host = rng.choice(["a.example", "a.example:81", "axexample", "[::1]"])
    return f"{rng.choice(['http', 'https'])}://{host}/{'/'.join(segments)}{query}"


@pytest.mark.parametrize("seed", range(2))
def test_each_expression_matches_exactly_the_urls_of_its_group(seed):
    rng = random.Random(seed)
    texts = {random_url(rng) for _ in range(300)} | {"http://b.example/?to=http://a.example/a"}
    urls = list(map(Url.parse, sorted(texts)))
    shapes = list(by_shape(urls))
    assert sorted(url.text for group in shapes for url in group.urls) == sorted(texts)
    for group in (*shapes, *by_parameter(urls)):
        members = {url.text for url in group.urls}
        assert read_options({"exclude": group.regex}) == {"exclude": (group.regex,)}
        assert set(filter(_core.Rules("any", [], [group.regex]).is_excluded, texts)) == members, group.regex
        assert set(filter(re.compile(group.regex).search, texts)) == members, group.regex


def test_a_parameter_is_one_group_on_all_paths():
    urls = [Url.parse(f"https://git.example/{view}/file?h=main&id=1") for view in ("tree", "log", "diff")]
    sizes = {group.pattern: len(group.urls) for group in by_parameter(urls)}
    assert sizes == {"git.example/**?h=": 3, "git.example/**?id=": 3}
