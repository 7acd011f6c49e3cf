"""Reads and makes Ed25519 private keys. No error quotes anything from a key's file."""

import base64
import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from fastcrawl._settings import text_files
from fastcrawl._settings.extras import import_extra
from fastcrawl.errors import UsageError

MAX_FILE_BYTES = 64_000
OWNER_ONLY = 0o600
_MAKE_ONE = "`fastcrawl keys NEW.pem` makes one"
_OTHER_CONTENTS = {
    "BEGIN OPENSSH PRIVATE KEY": f"is a key for SSH; signing needs a key of its own, and {_MAKE_ONE}",
    "PUBLIC KEY-----": "is a public key; give the private one",
    "BEGIN CERTIFICATE": "is a certificate; give a private key",
    '"kty"': "is JSON, as a key directory is; give the private key, in PEM format",
}
"""By a text that such a file has: what it is instead of a private key."""


@dataclass(frozen=True, repr=False)
class PrivateKey:
    """An Ed25519 key as plain bytes, so that it can be sent to a Fetcher's process."""

    seed: bytes
    public: bytes

    @classmethod
    def read(cls, path: str) -> Self:
        """Reads a PEM file. Raises UsageError, with the cause, unless that has an Ed25519 private key."""
        import_extra("cryptography")
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        text = _text_of(path)
        try:
            key = load_pem_private_key(text.encode(errors="replace"), password=None)
        except TypeError:
            raise UsageError(
                f"{path} is encrypted; give a copy without a passphrase, which `openssl pkey` can write."
            ) from None
        except UnsupportedAlgorithm:
            key = None
        except ValueError:
            fault = next((fault for mark, fault in _OTHER_CONTENTS.items() if mark in text), None)
            fault = fault or f"holds no whole private key in PEM format; {_MAKE_ONE}"
            raise UsageError(f"{path} {fault}.") from None
        if not isinstance(key, Ed25519PrivateKey):
            raise UsageError(f"{path} is not an Ed25519 key; {_MAKE_ONE}.")
        return cls(key.private_bytes_raw(), key.public_key().public_bytes_raw())

    @property
    def jwk(self) -> dict[str, str]:
        """The public key as a JSON Web Key (RFC 8037), with only the members that its thumbprint covers."""
        return {"kty": "OKP", "crv": "Ed25519", "x": _base64url(self.public)}

    @property
    def thumbprint(self) -> str:
        """The key's id (RFC 7638)."""
        canonical = json.dumps(self.jwk, sort_keys=True, separators=(",", ":"))
        return _base64url(hashlib.sha256(canonical.encode()).digest())

    def signing_function(self) -> Callable[[bytes], bytes]:
        """Loads the key. That costs as much as a signature, so a caller keeps the function."""
        import_extra("cryptography")
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return Ed25519PrivateKey.from_private_bytes(self.seed).sign


def create_key_file(path: str) -> None:
    """Writes a new key that only its owner can read. It never replaces a file, or follows a link."""
    import_extra("cryptography")
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    pem = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, OWNER_ONLY)
    try:
        with open(descriptor, "wb") as file:
            file.write(pem)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(path)
        raise


def _text_of(path: str) -> str:
    """The file's lines, without the indentation and the blank lines that pasting may have added."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise UsageError(f"cannot read the key {path}: {error.strerror}.") from None
    lines = "".join(text_files.decoded([content], path)).splitlines()
    return "\n".join(filter(None, map(str.strip, lines)))


def _base64url(value: bytes) -> str:
    return base64.urlsafe_b64encode(value).decode().rstrip("=")
