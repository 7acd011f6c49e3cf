"""A recrawl believes a 304 only for validators that are sure to change with the page."""

from email.utils import formatdate

import pytest

import fastcrawl
from support.server import in_turn, reply

SECOND = 1_700_000_000


def date(moment):
    return formatdate(moment, usegmt=True)


def recrawled_title():
    (record,) = fastcrawl.recrawl("crawl", all=True).records()
    return record.title


@pytest.mark.parametrize(
    ("modified", "etag", "conditions"),
    [
        (SECOND, None, []),
        (SECOND + 3600, None, []),
        (315532801, None, []),
        (SECOND, f'W/"{SECOND:x}-12"', []),
        (1, '"1-12"', []),
        (SECOND, '"9f86d081"', ["if-none-match"]),
        (SECOND - 1, f'"{SECOND - 1:x}-12"', ["if-modified-since", "if-none-match"]),
    ],
    ids=["same second", "future", "1980", "nginx", "nginx in 1970", "a hash", "a second old"],
)
def test_only_strong_validators_are_sent(serve, crawl, modified, etag, conditions):
    titles = ["Old", "New"]

    def page(hit):
        if "if-modified-since" in hit.headers or "if-none-match" in hit.headers:
            return reply(status=304)
        return reply(
            f"<title>{titles.pop(0)}</title>", date=date(SECOND), last_modified=date(modified), etag=etag
        )

    server = serve({"/": page})
    crawl(server.url)
    assert recrawled_title() == ("Old" if conditions else "New")
    assert sorted(name for name in server.hits[-1].headers if name.startswith("if-")) == conditions


def test_a_304_for_an_older_version_is_not_believed(serve, crawl):
    older = date(SECOND - 60)
    answers = in_turn(
        reply("<title>Released</title>", last_modified=date(SECOND)),
        reply(status=304, last_modified=older),
        reply("<title>Rolled back</title>", last_modified=older),
    )
    server = serve({"/": answers})
    crawl(server.url)
    assert recrawled_title() == "Rolled back"
    assert "if-modified-since" not in server.hits[-1].headers
