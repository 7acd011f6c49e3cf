"""The identity under which the archive keeps an answer to a request for robots.txt or another SiteFile.

It is a marker, a hash of the URL, the date, and a hash of what the answer says. So the versions of one URL
are neighbours in the archive's index of identities, in the order of their dates.
"""

import hashlib

MARKER = b"site:"
_HASH_BYTES = 16
_PREFIX_BYTES = len(MARKER) + _HASH_BYTES


def identity_of(url: str, date: str, answer: bytes) -> bytes:
    return prefix_for(url) + date.encode() + _hash(answer)


def prefix_for(url: str) -> bytes:
    """Returns the start of the identities of all the versions of a URL."""
    return MARKER + _hash(url.encode())


def prefix_of(identity: bytes) -> bytes:
    return identity[:_PREFIX_BYTES]


def say_the_same(identity: bytes, other: bytes) -> bool:
    return identity[-_HASH_BYTES:] == other[-_HASH_BYTES:]


def _hash(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_HASH_BYTES).digest()
