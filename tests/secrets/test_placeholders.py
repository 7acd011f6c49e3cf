"""Taking the secrets out of a request, and putting them back."""

from hypothesis import given, settings
from hypothesis import strategies as st

import fastcrawl
from fastcrawl._model import form_encoding
from fastcrawl._model.request import Request
from fastcrawl._secrets.redactor import Redactor
from fastcrawl._secrets.request_secrets import Concealer, revealed

URL = "https://a.example/in"


def there_and_back(request, password_fields=(), known=None):
    concealer = Concealer(b"salt", known)
    url, options = concealer.conceal(request.url, request._options, password_fields)
    stored = Request(b"", url, 0, None).with_options(options)
    return stored, revealed(stored, concealer.values, {})


@settings(max_examples=8)
@given(st.text(), st.text(min_size=1).map("hush{}".format))
def test_what_is_sent_is_what_was_given_and_what_is_stored_has_no_password(user, password):
    entries = form_encoding.entries_of({"user": user, "word": password.replace("\n", "").replace("\r", "")})
    plain, media_type = form_encoding.body(entries, form_encoding.PLAIN_TEXT, "UTF-8")
    for request in (
        fastcrawl.Request(URL, form={"user": user, "word": password}),
        fastcrawl.Request(URL, form={"user": user, "word": password}, method="GET"),
        fastcrawl.Request(URL, json={"login": {"user": user, "password": password}}, data={"pwd": password}),
        fastcrawl.Request(URL, headers={"X-Api-Key": "hush and more", "Authorization": "hush"}),
        fastcrawl.Request(URL, body=plain, headers={"Content-Type": media_type}),
    ):
        stored, sent = there_and_back(request, ["word"])
        assert (sent.url, sent.options) == (request.url, request._options)
        assert "hush" not in repr(stored)


def test_a_known_secret_comes_back_in_the_spelling_that_the_request_had():
    known = Redactor(by_placeholder={"REDACTED-token-x0123456789ab": "hush/hush+1="})
    request = fastcrawl.Request(f"{URL}?a=hush%2Fhush%2B1%3D", headers={"X-Note": "see hush/hush+1="})
    stored, sent = there_and_back(request, known=known)
    assert (sent.url, sent.options) == (request.url, request._options)
    assert "hush" not in repr(stored)


def test_two_passwords_make_two_requests_and_a_request_without_one_is_left_alone():
    first, second = (there_and_back(fastcrawl.Request(URL, form={"password": each}))[0] for each in "ab")
    assert first.options.key_space != second.options.key_space
    request = fastcrawl.Request(
        URL, json={"page_token": "9f86d081884c7d65"}, headers={"X-CSRF-Token": "9f86d081"}
    )
    assert there_and_back(request)[0].options == request._options
