import copy
import math
import os
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcrawl import BloomFilter, CountingBloomFilter, UrlSet, normalize
from support.shared import ROOT

URLS = [f"http://a.com/{number}" for number in range(100)]
MAKERS = {
    "bloom": lambda capacity=200, rate=1e-6: BloomFilter(capacity, rate),
    "counting": lambda capacity=200, rate=1e-6: CountingBloomFilter(capacity, rate),
    "urls-exact": lambda capacity=10, rate=1e-6: UrlSet("exact", capacity, rate, drop_params=["ref"]),
    "urls-bloom": lambda capacity=10, rate=1e-6: UrlSet("bloom", capacity, rate, drop_params=["ref"]),
}
every_kind = pytest.mark.parametrize("kind", MAKERS)


@every_kind
def test_it_reads_like_a_set(kind):
    seen = MAKERS[kind]()
    assert seen.add(URLS[0]) is True
    assert seen.add_many(iter(URLS[1:])) == [True] * 99
    assert (len(seen), URLS[7] in seen, "http://b.com/" in seen) == (100, True, False)
    assert seen.contains_many(("http://b.com/", URLS[0])) == [False, True]
    assert seen.add_many(["http://b.com/", URLS[0], "http://b.com/"]) == [True, False, False]


@every_kind
def test_it_survives_save_pickle_and_copy(kind):
    seen = MAKERS[kind]()
    seen.add_many(URLS)
    seen.save(Path("seen"))
    for again in (type(seen).load("seen"), pickle.loads(pickle.dumps(seen)), copy.deepcopy(seen)):
        assert (len(again), all(again.contains_many(URLS))) == (100, True)
        assert again.add("http://a.com/1?ref=x") is not isinstance(seen, UrlSet)
    assert (len(seen), os.listdir()) == (100, ["seen"])


@every_kind
def test_the_first_format_opens_and_is_written_to_the_byte(kind):
    fixture = ROOT / "tests" / "fixtures" / "seen-1" / kind
    seen = MAKERS[kind]()
    assert type(seen).load(fixture).contains_many([*URLS, "http://b.com/"]) == [True] * 100 + [False]
    seen.add_many(URLS)
    seen.save("seen")
    assert Path("seen").read_bytes() == fixture.read_bytes()


@every_kind
def test_a_bad_file_is_refused_by_name(kind):
    seen = MAKERS[kind]()
    seen.save("seen")
    whole = Path("seen").read_bytes()
    for content, words in [
        (whole[:-9], "damaged or cut short"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged or cut short"),
        (b"", "not a saved fastcrawl filter"),
        (whole[:8] + b"\2" + whole[9:], "newer fastcrawl"),
    ]:
        Path("bad").write_bytes(content)
        with pytest.raises(ValueError, match=f"cannot load bad: .*{words}"):
            type(seen).load("bad")
    with pytest.raises(ValueError, match=f"use {type(seen).__name__}.load"):
        (BloomFilter if isinstance(seen, UrlSet) else UrlSet).load("seen")
    with pytest.raises(FileNotFoundError, match="missing"):
        type(seen).load("missing")
    with pytest.raises(FileNotFoundError, match="no/such"):
        seen.save("no/such")


@every_kind
@pytest.mark.parametrize(
    ("capacity", "rate", "error"),
    [
        *[(10, rate, ValueError) for rate in (0, 1, -0.1, math.nan)],
        *[(capacity, 0.1, ValueError) for capacity in (0, -1, 2.5, math.inf)],
        *[(capacity, 0.01, MemoryError) for capacity in (10**15, 2**64, 10**30)],
    ],
)
def test_impossible_sizes_raise(kind, capacity, rate, error):
    with pytest.raises(error, match=r"capacity|error_rate"):
        MAKERS[kind](capacity, rate)


@every_kind
def test_a_batch_with_a_bad_item_changes_nothing(kind):
    seen = MAKERS[kind]()
    for batch in ([URLS[0], None], URLS[0]):
        with pytest.raises(TypeError, match="must be a"):
            seen.add_many(batch)
    if isinstance(seen, UrlSet):
        with pytest.raises(ValueError, match='item 100, "nonsense", is not a valid URL'):
            seen.add_many([*URLS, "nonsense"])
    assert len(seen) == 0


@every_kind
def test_threads_find_each_key_new_exactly_once(kind):
    seen, urls = MAKERS[kind](100_000, 1e-9), [f"http://a.com/{number}" for number in range(50_000)]
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(sum, pool.map(seen.add_many, [urls] * 8))) == len(urls)


@pytest.mark.parametrize("kind", ["bloom", "counting"])
def test_an_overfilled_filter_warns_once(kind):
    seen = MAKERS[kind](50)
    with warnings.catch_warnings(record=True, action="always") as caught:
        seen.add_many(URLS[:50] * 2)
        assert not caught
        for url in URLS[50:]:
            seen.add(url)
    assert ["capacity of 50" in str(warning.message) for warning in caught] == [True]


def test_removal():
    seen = CountingBloomFilter(100, 1e-6)
    seen.add_many(["a", b"a", "b"])
    seen.remove("a")
    assert seen.contains_many(["a", "b"]) == [True, True]
    seen.remove("a")
    assert (seen.contains_many(["a", "b"]), len(seen)) == ([False, True], 1)
    with pytest.raises(KeyError):
        seen.remove("a")


def test_sizes_at_a_hundred_million():
    theoretical = -(10**8) * math.log(1e-6) / math.log(2) ** 2 / 8
    for make in (BloomFilter, lambda *size: UrlSet("bloom", *size)):
        assert make(1e8, 0.01).nbytes <= 128_000_000
        assert theoretical < make(10**8, 1e-6).nbytes < 1.25 * theoretical


@pytest.mark.parametrize(
    ("rules", "url", "key"),
    [
        ({"drop_params": ["Ref", "x_*"]}, "http://a.com/?ref=1&x_a=2&x=3", "http://a.com/?x=3"),
        ({"keep_params": ["session"]}, "http://a.com/?session=1&gclid=2", "http://a.com/?session=1"),
        (
            {"keep_params": ["*"]},
            "http://a.com/a;jsessionid=1?utm_id=2",
            "http://a.com/a;jsessionid=1?utm_id=2",
        ),
        ({}, "http://a.com/a;jsessionid=1?utm_id=2", "http://a.com/a"),
        ({"keep_trailing_slash": True}, "http://a.com/a/", "http://a.com/a/"),
    ],
)
def test_key_options(rules, url, key):
    assert normalize(url, **rules) == key
    assert UrlSet(**rules).add_many([url, key, "http://a.com/a"]) == [True, False, key != "http://a.com/a"]


@given(st.lists(st.text("ab/?&=%2e#.é", max_size=4).map("http://a.com/".__add__), max_size=60))
def test_a_url_set_is_a_python_set_of_keys(urls):
    keys = [normalize(url) for url in urls]
    assert UrlSet().add_many(urls) == [key not in keys[:index] for index, key in enumerate(keys)]
