import subprocess
import sys

import pytest

import fastcrawl
from fastcrawl import _core


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://A.com/x/?utm_source=b#top", "http://a.com/x"),
        ("HTTPS://a.com:443", "https://a.com/"),
        ("http://a.com:443/", "http://a.com:443/"),
        ("http://bücher.example/", "http://xn--bcher-kva.example/"),
        ("http://a.com/a/./b/../c", "http://a.com/a/c"),
        ("http://a.com/%7euser/%41%2f%c3%a9", "http://a.com/~user/A%2F%C3%A9"),
        ("http://a.com/?b=2&a=9&b=1&c=", "http://a.com/?a=9&b=2&b=1&c="),
        ("http://a.com/?gclid=1&fbclid=2&session=3&JSESSIONID=4&phpsessid=5", "http://a.com/"),
        ("http://a.com/tag/c%23/intro", "http://a.com/tag/c%23/intro"),
        ("http://a.com/sale/50%25", "http://a.com/sale/50%25"),
        ("http://a.com/v/aB", "http://a.com/v/aB"),
        ("http://a.com/?a=b%26c=d", "http://a.com/?a=b%26c=d"),
    ],
)
def test_key(url, key):
    assert fastcrawl.normalize(url) == key
    assert fastcrawl.normalize(key) == key


@pytest.mark.parametrize("url", ["", "a.com", "ftp://a.com/", "mailto:a@b.c", "http://[oops", "http://"])
def test_only_http_urls_have_a_key(url):
    with pytest.raises(ValueError, match="URL"):
        fastcrawl.normalize(url)


def test_a_fetch_url_loses_only_its_fragment():
    assert fastcrawl.resolve("../b", "http://a.com/x/y/") == "http://a.com/x/b"
    assert fastcrawl.resolve("http://a.com/%7e/?z&utm_id=1#top", None) == "http://a.com/%7e/?z&utm_id=1"


@pytest.mark.parametrize(
    ("url", "domain"),
    [
        ("https://x.shop.co.uk:8443/", "shop.co.uk"),
        ("http://127.0.0.9:81/", "127.0.0.9"),
        ("http://[::1]:81/", "[::1]"),
        ("http://localhost/", "localhost"),
        ("http://www.a.com./", "a.com"),
    ],
)
def test_domain(url, domain):
    assert _core.domain_of(url) == domain


def test_the_core_works_without_the_crawler():
    script = (
        "import fastcrawl, sys; fastcrawl.normalize('http://a'); print({'ray', 'sqlite3'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
