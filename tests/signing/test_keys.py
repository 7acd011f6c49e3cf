"""Key files, the options that name them, and `fastcrawl keys`."""

import base64
import json
import os
import stat
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

import fastcrawl
from fastcrawl._signing.keys import PrivateKey
from support.command import fastcrawl_in_process
from support.signatures import AGENT, KEY_ID, KEY_PEM, KEY_TEXT, verifier

KEY = serialization.load_pem_private_key(KEY_PEM.encode(), None)
PLAIN = serialization.NoEncryption()
UNREACHED = "http://127.0.0.1:1/"


def pem(key, encryption=PLAIN):
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption)


@pytest.mark.parametrize(
    "content",
    [
        KEY_PEM.replace("\n", "\r\n").encode("utf-8-sig"),
        KEY_PEM.encode("utf-16"),
        KEY_PEM.replace("\n", "\r").encode(),
        f"Our crawler's key\n{textwrap.indent(KEY_PEM, '  ')}".replace("\n", " \n\n").encode(),
    ],
    ids=["Notepad", "PowerShell", "CR", "pasted"],
)
def test_a_key_is_read_however_it_was_saved(content):
    Path("key.pem").write_bytes(content)
    assert PrivateKey.read("key.pem").thumbprint == KEY_ID


WRONG_FILES = {
    "is encrypted": pem(KEY, serialization.BestAvailableEncryption(b"secret")),
    "is a public key": KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo),
    "is not an Ed25519 key": pem(ec.derive_private_key(7, ec.SECP256R1())),
    "not an Ed25519 key": pem(ed448.Ed448PrivateKey.from_private_bytes(bytes(57))),
    "is a key for SSH": KEY.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, PLAIN),
    "is JSON": b'{"kty": "OKP"}',
    "holds no whole private key": KEY_PEM[:70].encode(),
    "no whole private key in PEM": KEY.private_bytes(Encoding.DER, PrivateFormat.PKCS8, PLAIN),
    "holds no whole": b"",
}


@pytest.mark.parametrize("cause", WRONG_FILES)
def test_a_wrong_key_is_refused_before_there_is_a_job(cause):
    Path("key.pem").write_bytes(WRONG_FILES[cause])
    done = fastcrawl_in_process("run", UNREACHED, "--sign", "key.pem", "--signature-agent", AGENT, status=2)
    assert cause in done.stderr
    assert KEY_TEXT[:20] not in done.stderr
    assert os.listdir() == ["key.pem"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sign": "lost.pem"}, "cannot read the key lost.pem"),
        ({"sign": KEY_PEM}, "not the key itself"),
        ({"sign": KEY_PEM.encode()}, "not the key itself"),
        ({"sign": KEY_TEXT}, "not the key itself"),
        ({"sign": None}, "give --sign KEY.pem too"),
        ({"signature_agent": None}, "needs --signature-agent"),
        ({"signature_agent": "http://bot.example"}, "must be the https:// site"),
        ({"signature_agent": 'https://a"b.example'}, "must be the https:// site"),
        ({"signature_agent": "https://bot.example/about"}, "such as https://bot.example;"),
        ({"signature_agent": "https://ada:secret@bot.example"}, "such as https://bot.example;"),
        ({"header": {"signature-agent": '"https://other.test"'}}, "writes the header Signature-Agent itself"),
    ],
)
def test_options_that_cannot_sign_are_refused(signed, options, cause):
    with pytest.raises(fastcrawl.UsageError, match=cause) as raised:
        fastcrawl.fetch(UNREACHED, **signed | options)
    assert KEY_TEXT not in str(raised.value)


def test_a_missing_library_is_named(signed, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    for call in (lambda: fastcrawl.Client(**signed), lambda: fastcrawl.keys("new.pem")):
        with pytest.raises(fastcrawl.UsageError, match="pip install cryptography"):
            call()
    assert os.listdir() == ["key.pem"]


def test_keys_makes_a_private_key_once():
    first = fastcrawl_in_process("keys")
    content = Path("key.pem").read_bytes()
    assert stat.S_IMODE(os.stat("key.pem").st_mode) == 0o600
    assert first.stdout == "Content-Type: application/http-message-signatures-directory+json\n"
    assert "Made the private key key.pem" in first.stderr
    again = fastcrawl_in_process("keys", "--signature-agent", f"{AGENT}/")
    assert "Kept the private key key.pem" in again.stderr
    assert f"--sign key.pem --signature-agent {AGENT}\n" in again.stderr
    assert "\nSignature: sig1=:" in again.stdout
    assert Path("key.pem").read_bytes() == content
    assert content.split()[3].decode() not in first.stdout + first.stderr + again.stdout + again.stderr


def test_the_directory_verifies_its_own_response_for_each_key(signed):
    url = f"{AGENT}/.well-known/http-message-signatures-directory"
    written = fastcrawl.keys("key.pem", Path("new.pem"), signature_agent=url)
    body = written.path.read_bytes()
    public_keys = {
        each["kid"]: ed25519.Ed25519PublicKey.from_public_bytes(base64.urlsafe_b64decode(each["x"] + "="))
        for each in json.loads(body)["keys"]
    }
    request = SimpleNamespace(method="GET", url=url, headers={})
    response = SimpleNamespace(status_code=200, url=url, headers=written.headers, request=request)
    results = verifier(public_keys).verify(
        response, expect_tag="http-message-signatures-directory", body=body
    )
    assert [each.parameters["keyid"] for each in results] == [KEY_ID, written.key_ids["new.pem"]]
    assert written.created == ("new.pem",)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["new.pem", "-o", "key.pem"], "is not a key directory"),
        (["new.pem", "-o", "private.json"], "is not a key directory"),
        (["new.pem", "-o", "./new.pem"], "both a key and the directory"),
        (["new.pem", "private.json"], "is JSON"),
        (["link.pem"], "cannot read the key link.pem"),
        (["lost/new.pem"], "cannot write lost/new.pem"),
        ([AGENT], "a site goes after --signature-agent"),
    ],
)
def test_keys_overwrites_nothing_else(signed, arguments, cause):
    Path("private.json").write_text('{"keys": [{"kty": "OKP", "d": "secret"}]}')
    Path("link.pem").symlink_to("elsewhere.pem")
    assert cause in fastcrawl_in_process("keys", *arguments, status=2).stderr
    assert sorted(os.listdir()) == ["key.pem", "link.pem", "private.json"]
    assert Path("key.pem").read_text() == KEY_PEM
