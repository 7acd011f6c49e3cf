"""HTTP Message Signatures (RFC 9421), as Web Bot Auth uses them for a request."""

import binascii
import os
from collections.abc import Callable, Mapping
from enum import StrEnum, auto
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._signing.keys import PrivateKey

LIFETIME = 120
"""The seconds for which a request's signature holds. They must cover a DNS lookup and connecting."""
NONCE_BYTES = 64
LABEL = "sig1"


class AgentForm(StrEnum):
    """How Signature-Agent is written."""

    STRING = auto()
    """A quoted URL, as in the early drafts. Cloudflare takes only this."""
    DICTIONARY = auto()
    """A dictionary with the signature's label as its key, as in the present draft."""


class Identity(NamedTuple):
    """Who signs: a key, and the origin that publishes it."""

    key: PrivateKey
    agent: str
    form: AgentForm = AgentForm.STRING


class Signature(NamedTuple):
    """One signature, as a member of each of the headers Signature-Input and Signature."""

    input: str
    value: str


def make_signature(
    sign: Callable[[bytes], bytes], label: str, components: Mapping[str, str], parameters: str
) -> Signature:
    """Signs the values of `components`. Their identifiers and the `parameters` are already serialized."""
    covered = f"({' '.join(components)});{parameters}"
    lines = "".join([f"{identifier}: {value}\n" for identifier, value in components.items()])
    signed = sign(f'{lines}"@signature-params": {covered}'.encode())
    return Signature(f"{label}={covered}", f"{label}=:{in_base64(signed)}:")


def in_base64(value: bytes) -> str:
    return binascii.b2a_base64(value, newline=False).decode()


class RequestSigner:
    """Makes the three headers of a signed request.

    A signature covers the method and the path too, so that one which leaks opens no other page.
    """

    def __init__(self, identity: Identity) -> None:
        self._sign = identity.key.signing_function()
        self._key_id = identity.key.thumbprint
        self._agent = f'"{identity.agent}"'
        if identity.form is AgentForm.DICTIONARY:
            self._agent_header = f"{LABEL}={self._agent}"
            self._agent_component = f'"signature-agent";key="{LABEL}"'
        else:
            self._agent_header = self._agent
            self._agent_component = '"signature-agent"'

    def headers_for(self, method: str, url: str, now: float) -> dict[str, str]:
        """Signs a request for a fetch URL. Its origin has no default port, and its host is in Punycode."""
        path_at = url.index("/", len("https://"))
        components = {
            '"@authority"': _core.origin_of(url).partition("//")[2],
            '"@method"': method,
            '"@path"': url[path_at:].partition("?")[0],
            self._agent_component: self._agent,
        }
        created = int(now)
        parameters = (
            f'created={created};keyid="{self._key_id}";alg="ed25519";expires={created + LIFETIME}'
            f';nonce="{in_base64(os.urandom(NONCE_BYTES))}";tag="web-bot-auth"'
        )
        signature = make_signature(self._sign, LABEL, components, parameters)
        return {
            "Signature-Agent": self._agent_header,
            "Signature-Input": signature.input,
            "Signature": signature.value,
        }
