"""How a Request is written into a job, and read back."""

import msgpack
import pytest

from fastcrawl._model.request import Kind, Request

PLAIN = Request(b"key", "http://a.test/", 1, None)


def stored(request):
    return msgpack.unpackb(msgpack.packb(request.to_stored()))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"hops": 1, "attempts": 2, "crashes": 3, "redirected_to": "http://a.test/?"},
        {"kind": Kind.SITEMAP},
        {"data": "{}", "validators": ["etag", None]},
        {"method": "POST", "headers": [["X-Page", "2"]], "body": b""},
    ],
)
def test_every_field_comes_back(changes):
    request = PLAIN._replace(**changes)
    restored = Request.from_stored(stored(request))
    assert restored == request
    assert restored.kind is request.kind


def test_a_plain_get_takes_no_room_for_the_other_fields():
    assert stored(PLAIN) == [b"key", "http://a.test/", 1, None]
