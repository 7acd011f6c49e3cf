"""The archive as pywb replays it."""

import pytest
import requests

from fastcrawl import Request
from fastcrawl._model import form_encoding
from support.replay import replaying
from support.server import reply

MULTIPART, MULTIPART_TYPE = form_encoding.body(
    [form_encoding.Entry("q", "thé")], form_encoding.MULTIPART, "UTF-8"
)
REQUESTS = [
    {},
    {"method": "POST"},
    {"json": {"page": 1, "tags": ["a b", "é"], "within": {"page": 2.0, "all": True, "of": None}}},
    {"json": {"page": 2}},
    {"form": {"q": "green tea"}},
    {"method": "PUT", "body": b"\xff\x00"},
    {"body": MULTIPART, "headers": {"Content-Type": MULTIPART_TYPE}},
    {"method": "DELETE"},
]


@pytest.mark.parametrize("uses_our_index", [False, True])
def test_each_request_to_one_url_gets_its_own_answer(serve, crawl, uses_our_index):
    server = serve({"/api?v=1": lambda hit: reply(hit.method.encode() + hit.body, type="text/plain")})
    seeds = [Request(f"{server.url}/api?v=1", **keywords) for keywords in REQUESTS]
    job = crawl(*seeds)
    server.close()
    with replaying(job, uses_our_index=uses_our_index) as prefix:
        for seed in seeds:
            answer = requests.request(
                seed.method, f"{prefix}id_/{seed.url}", data=seed.body, headers=seed.headers
            )
            assert answer.content == seed.method.encode() + (seed.body or b"")
