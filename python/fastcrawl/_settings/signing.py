"""Reads and checks the options of Web Bot Auth."""

import re

from fastcrawl import _core
from fastcrawl._settings import values

DIRECTORY_PATH = "/.well-known/http-message-signatures-directory"
OPTIONS_OF_A_KEY = ("signature_agent", "signature_agent_form")
"""These have no use without --sign."""
SIGNATURE_HEADERS = frozenset(["signature", "signature-input", "signature-agent"])
# The last alternative is how every Ed25519 key begins in a PEM file.
_KEY_TEXT = re.compile(r'PRIVATE KEY-----|"kty"|MC4CAQAwBQYDK2Vw')
_ORIGIN = re.compile(r"https://[\w.:\[\]-]+", re.ASCII)


def agent(value: object) -> str:
    """Reads the origin that publishes the keys. The URL of the directory itself stands for its origin."""
    url = values.url(value)
    origin = _core.origin_of(url)
    if not _ORIGIN.fullmatch(origin):
        raise ValueError("must be the https:// site that publishes your key, such as https://bot.example.com")
    if url not in (f"{origin}/", origin + DIRECTORY_PATH):
        raise ValueError(f"must be only a site, such as {origin}; its key is looked up at {DIRECTORY_PATH}")
    return origin


def check_is_no_key(value: object) -> None:
    """Refuses a key that is given in the place of its file's path, since later errors repeat a path."""
    if isinstance(value, bytes | bytearray) or _KEY_TEXT.search(str(value)):
        raise ValueError("must be the path of the key's file, and not the key itself")
