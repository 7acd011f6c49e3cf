"""Status 402 is named as a request for payment, and is neither retried nor paid."""

import pytest

import fastcrawl
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.payment import payment_cause
from support.command import export, fastcrawl_in_process, status_of
from support.server import links, reply

PAYWALL = reply("Pay first", status=402, crawler_price="USD 0.01")
CAUSE = "the site asks for payment (crawler-price: USD 0.01)"


@pytest.mark.both_transports
def test_a_crawl_names_the_price_and_asks_only_once(serve, transport):
    server = serve({"/": links("/story"), "/story": PAYWALL})
    run = fastcrawl_in_process("run", server.url, "--rate", "inf", "--transport", transport, status=3)
    assert CAUSE in run.stderr
    assert CAUSE in fastcrawl_in_process("explain", "crawl", f"{server.url}/story").stdout
    assert [(each["kind"], each["count"]) for each in status_of()["problems"]] == [("payment_required", 1)]
    assert {row["status"]: row["error"] for row in export()} == {200: None, 402: "payment_required"}
    assert server.pages == ["/", "/story"]
    assert not [name for hit in server.hits for name in hit.headers if "price" in name.lower()]


def test_a_single_page_names_it(serve):
    server = serve({"/story": PAYWALL})
    assert CAUSE in fastcrawl_in_process("get", f"{server.url}/story", "--rate", "inf", status=1).stderr
    page = fastcrawl.fetch(f"{server.url}/story", rate="inf")
    assert (page.status, page.headers["crawler-price"]) == (402, "USD 0.01")
    assert server.pages == ["/story", "/story"]


@pytest.mark.parametrize(
    ("headers", "ending"),
    [
        ({}, "payment"),
        ({"crawler-price": ["\x1b[2J 1e999\t"]}, "(crawler-price: \ufffd[2J 1e999)"),
        ({"crawler-price": ["9" * 50_000]}, f"(crawler-price: {'9' * 80}...)"),
    ],
)
def test_the_price_is_short_printable_text(headers, ending):
    assert payment_cause(HttpResponse(402, headers)).endswith(ending)
