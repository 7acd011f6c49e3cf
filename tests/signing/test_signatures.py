"""The examples of RFC 9421 and of the Web Bot Auth draft, and our requests before an independent verifier."""

import time
from types import SimpleNamespace

import pytest
from http_message_signatures import InvalidSignature

import fastcrawl
from fastcrawl._signing import directory
from fastcrawl._signing.keys import PrivateKey
from fastcrawl._signing.signatures import AgentForm, Identity, RequestSigner, make_signature
from fastcrawl._signing.transport import SigningTransport
from support.signatures import AGENT, KEY_ID, verify
from support.visit import http_get


@pytest.fixture
def key(signed):
    return PrivateKey.read(signed["sign"])


def test_the_example_of_rfc_9421(key):
    components = {
        '"date"': "Tue, 20 Apr 2021 02:07:55 GMT",
        '"@method"': "POST",
        '"@path"': "/foo",
        '"@authority"': "example.com",
        '"content-type"': "application/json",
        '"content-length"': "18",
    }
    parameters = 'created=1618884473;keyid="test-key-ed25519"'
    assert make_signature(key.signing_function(), "sig-b26", components, parameters) == (
        f'sig-b26=("date" "@method" "@path" "@authority" "content-type" "content-length");{parameters}',
        "sig-b26=:wqcAqbmYJ2ji2glfAMaRy4gruYYnx2nEFN2HN6jrnDnQCK1u02Gb04v9EDgwUPiu4A0w6vuQv5lIp5WPpBKRCw==:",
    )


@pytest.mark.parametrize(
    ("component", "expires", "nonce", "expected"),
    [
        (
            '"signature-agent"',
            1735693200,
            "e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg==",
            "jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA==",
        ),
        (
            '"signature-agent";key="agent2"',
            4889289600,
            "n9p433xm+NJ3ph3upfBIGmsuwHw387YV7Q/F+6BSpGCVjYCqQw6rznNA8PVVLySrAWsv0hQtFioQb6E1YsauiA==",
            "RdNFx5Bj6au3YgAMQL/RzmUlZE8QZLIaXGRpw985hWnwPfMxT228NMk6ehRS1PSl4e8PhbNZACSanGdhEwYCCg==",
        ),
    ],
    ids=["string, which is also Cloudflare's example", "dictionary"],
)
def test_the_requests_of_the_draft(key, component, expires, nonce, expected):
    components = {'"@authority"': "example.com", component: f'"{AGENT}"'}
    parameters = (
        f'created=1735689600;keyid="{key.thumbprint}";alg="ed25519";expires={expires}'
        f';nonce="{nonce}";tag="web-bot-auth"'
    )
    signature = make_signature(key.signing_function(), "sig2", components, parameters)
    assert signature.value == f"sig2=:{expected}:"


def test_the_directory_of_the_draft(key):
    assert directory.directory_of([key]).decode() == (
        f'{{"keys":[{{"kty":"OKP","crv":"Ed25519","kid":"{KEY_ID}",'
        '"x":"JrQLj5P_89iXES9-vFgrIy29clF9CC_oPPsw3c5D0bs","use":"sig"}]}'
    )
    assert directory.proof_headers([key], AGENT, 1735689600, 4889289600) == {
        "Content-Digest": "sha-256=:CADMT2aBdV/rqQr/NIru64ERQkCobVvllA4V0fLFDu0=:",
        "Signature-Input": 'sig1=("@authority";req "content-digest");created=1735689600;expires=4889289600'
        f';keyid="{KEY_ID}";tag="http-message-signatures-directory"',
        "Signature": "sig1=:l6P8R67tm3kujAxbHWio7ll01qrEZ0dKD/WWlGhNYEmTnFZM8Wt0VQ9zqGfvo7T/UMkBxsigzChM1G"
        "pz7gOVBg==:",
    }


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("https://Example.COM:443", "https://example.com/"),
        ("http://example.com:80/a?b=/c", "http://example.com/a?b=/c"),
        ("http://example.com:443/", "http://example.com:443/"),
        ("http://a/?b", "http://a/?b"),
        ("https://bücher.example/ä b", "https://xn--bcher-kva.example/%C3%A4%20b"),
        ("https://[2001:DB8:0::1]:443//a", "https://[2001:db8::1]//a"),
        ("https://ada:pass%2Fword@example.com:8443/a;b", "https://example.com:8443/a;b"),
    ],
)
def test_a_request_is_signed_as_its_server_sees_it(key, typed, seen):
    url = fastcrawl.resolve(typed)
    parameters = verify("GET", seen, RequestSigner(Identity(key, AGENT)).headers_for("GET", url, time.time()))
    assert (parameters["keyid"], parameters["expires"] - parameters["created"]) == (KEY_ID, 120)


@pytest.mark.parametrize(
    ("method", "url", "age"),
    [
        ("GET", "https://other.example/a", 0),
        ("GET", "https://example.com/b", 0),
        ("POST", "https://example.com/a", 0),
        ("GET", "https://example.com/a", 130),
    ],
)
def test_a_signature_holds_for_no_other_request_and_not_for_long(key, method, url, age):
    signer = RequestSigner(Identity(key, AGENT))
    with pytest.raises(InvalidSignature):
        verify(method, url, signer.headers_for("GET", "https://example.com/a", time.time() - age))


@pytest.mark.parametrize(
    ("form", "header", "component"),
    [
        (AgentForm.STRING, f'"{AGENT}"', "signature-agent"),
        (AgentForm.DICTIONARY, f'sig1="{AGENT}"', '"signature-agent";key="sig1"'),
    ],
)
def test_the_transport_replaces_signature_headers_in_any_spelling(key, form, header, component):
    started = []
    inner = SimpleNamespace(start=lambda request, _: started.append(request))
    own = {"SIGNATURE": "a=:YQ==:", "signature-input": "a=()", "Signature-agent": '"https://other.test"'}
    request = http_get("https://example.com/", **own)
    SigningTransport(inner, Identity(key, AGENT, form)).start(request, print)
    headers = started[0].headers
    assert list(headers) == ["Host", "Signature-Agent", "Signature-Input", "Signature"]
    assert headers["Signature-Agent"] == header
    verify("GET", request.url, headers, component)
    assert request.headers == {"Host": "example.com", **own}
