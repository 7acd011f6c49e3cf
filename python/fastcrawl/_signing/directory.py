"""The key directory: the public keys as a JSON Web Key Set, and the headers with which it is served."""

import hashlib
import json
from collections.abc import Sequence

from fastcrawl._signing.keys import PrivateKey
from fastcrawl._signing.signatures import in_base64, make_signature

MEDIA_TYPE = "application/http-message-signatures-directory+json"
LIFETIME = 365 * 86400
"""The seconds for which the response's signature holds. It is long, so that a static server can send it."""


def directory_of(keys: Sequence[PrivateKey]) -> bytes:
    return json.dumps({"keys": list(map(_member_for, keys))}, separators=(",", ":")).encode()


def _member_for(key: PrivateKey) -> dict[str, str]:
    jwk = key.jwk
    return {"kty": jwk["kty"], "crv": jwk["crv"], "kid": key.thumbprint, "x": jwk["x"], "use": "sig"}


def is_directory(content: bytes) -> bool:
    """Whether a file has public keys and nothing else, so that no private key is lost if it is replaced."""
    try:
        return all("kty" in key and "d" not in key for key in json.loads(content)["keys"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


def proof_headers(keys: Sequence[PrivateKey], agent: str, created: int, expires: int) -> dict[str, str]:
    """Signs the directory's response with each key, which binds the keys to the host of `agent`."""
    digest = f"sha-256=:{in_base64(hashlib.sha256(directory_of(keys)).digest())}:"
    components = {'"@authority";req': agent.removeprefix("https://"), '"content-digest"': digest}
    signatures = [
        make_signature(
            key.signing_function(),
            f"sig{number}",
            components,
            f'created={created};expires={expires};keyid="{key.thumbprint}"'
            ';tag="http-message-signatures-directory"',
        )
        for number, key in enumerate(keys, 1)
    ]
    return {
        "Content-Digest": digest,
        "Signature-Input": ", ".join(each.input for each in signatures),
        "Signature": ", ".join(each.value for each in signatures),
    }
