"""Results, the rows in which a batch carries its results."""

import pickle

import pytest

from fastcrawl._model.reasons import Placeholder
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result, Results

LINK = Request(b"k" * 16, "http://a.com/é", 2, "http://a.com/")
PAGE = Result(
    LINK, 1e9, 200, title="Tides", fingerprint=b"f" * 16, validators=('"a"', None), headers_hash=-5, age=3.5
)
PLAIN = [
    PAGE,
    PAGE._replace(request=LINK._replace(kind=Kind.LISTED), placeholder=Placeholder.LOGIN, data='{"a": 1}'),
    Result(LINK, 1e9, error="timeout", cause="timed out", failed=True),
]
DETAILED = [
    PAGE._replace(is_redirect=True),
    PAGE._replace(note=("a", 1)),
    PAGE._replace(request=LINK._replace(kind=Kind.ASSET)),
    PAGE._replace(request=LINK._replace(method="POST", body=b"a=1")),
]


@pytest.mark.parametrize(
    "travel", [lambda results: results, lambda results: pickle.loads(pickle.dumps(results))]
)
def test_a_result_comes_out_as_it_went_in(travel):
    results = travel(Results.of(PLAIN + DETAILED))
    assert list(results) == PLAIN + DETAILED
    assert results[1].request.kind is Kind.LISTED and results[1].placeholder is Placeholder.LOGIN
    assert results.detailed() == dict(enumerate(DETAILED, len(PLAIN)))


def test_plain_results_travel_without_python_objects():
    assert b"Request" not in pickle.dumps(Results.of(PLAIN))


def test_a_change_leaves_the_list_that_a_row_was_taken_from():
    results = Results.of(PLAIN)
    taken = results.take([2, 0])
    taken[0] = DETAILED[0]
    assert (list(taken), list(results)) == ([DETAILED[0], PAGE], PLAIN)
