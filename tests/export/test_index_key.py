"""The keys of a CDXJ index, against those of the `surt` package, with which pywb looks a URL up."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from surt import surt

from fastcrawl import resolve
from fastcrawl._export.cdxj import index_key
from fastcrawl._model.capture import DOM_PREFIX
from support.shared import conformance

ID_24, ID_32 = "abcdefghijklmnopqrstuvwX", "0123456789abcdef0123456789ABCDEz"
HOSTS = [
    *("a.org", "www.a.org", "www2.www.a.org", "wwwx.a.org", "www", "a..b...org.", "bücher.de", "a_b.org"),
    *("127.0.0.1", "[::1]", "u:p@a.org"),
]
PIECES = [
    *"/?&=;.+%#aZ1é |[",
    *("..", "%2e", "%252E", "%2F", "%3F", "%26", "%3D", "%23", "%25", "%32", "%00", "%0A", "%7e", "%FF"),
    *(f"/({ID_24})/", f"/(S({ID_24}))/", f"/(S({ID_24})F({ID_24}))/", "a.aspx", ".ASPX"),
    *(f"sid={ID_32}", f"jsessionid={ID_32}", f"PHPSESSID={ID_32}", f"ASPSESSIONIDabcdefgh={ID_24}"),
    "CFID=1&CFTOKEN=2",
]
URLS = st.builds(
    "{}://{}{}/{}?{}".format,
    st.sampled_from(["http", "https"]),
    st.sampled_from(HOSTS),
    st.sampled_from(["", ":0", ":80", ":443", ":8000"]),
    st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
    st.lists(st.sampled_from([*PIECES, *"&&&&&&"]), max_size=8).map("".join),
)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.Example.com/A/b/?z=1&a=2", "com,example)/a/b?a=2&z=1"),
        ("http://127.0.0.1:8000/", "1,0,0,127:8000)/"),
        ("http://a.org/%7Ex/%E4%B8%AD%20y?", "org,a)/~x/%e4%b8%ad%20y"),
        ("http://a.org/(S(abcdefghijklmnopqrstuvwx))/a.aspx", "org,a)/a.aspx"),
        ("http://a.org/b/c%2F../d", "org,a)/b/d"),
        ("http://a.org/?PHPSESSID=0123456789abcdef0123456789abcdef&b=1", "org,a)/?b=1"),
    ],
)
def test_the_key_of_the_index(url, key):
    assert index_key(url) == key


@settings(max_examples=500)
@given(URLS, st.sampled_from(["", "", "", DOM_PREFIX]))
def test_the_key_of_any_fetch_url_is_the_one_that_pywb_asks_for(text, prefix):
    url = prefix + resolve(text, "http://a.org/")
    assert index_key(url) == surt(url)


def test_the_keys_of_real_urls_are_those_that_pywb_asks_for():
    cases = json.loads(conformance("url/urltestdata.json").read_text())
    texts = [case.get("href", "") for case in cases if isinstance(case, dict)]
    for path in [conformance("url/weirdToNormalizedUrls.csv"), *conformance("sitemaps").glob("*.xml")]:
        texts += re.findall(r"https?://[^\s<>\",]+", path.read_text())
    urls = set(filter(None, map(fetch_url_of, texts)))
    assert len(urls) > 300
    assert {url: index_key(url) for url in urls} == {url: surt(url) for url in urls}


def fetch_url_of(text):
    try:
        return resolve(text, "http://a.org/")
    except ValueError:
        return None
