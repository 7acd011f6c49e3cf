"""The keys of a URL's spellings. A spelling is what a key leaves out on a guess, such as the slash of `/a/`.

The first spelling that a job meets has the key itself. Each other has a variant of it, its own key.
"""

from fastcrawl import _core


def own_key(rules: _core.Rules, key: bytes, url: str) -> bytes:
    return _core.variant_key(key, rules.spelling(url))


def verbatim_key(key: bytes, url: str) -> bytes:
    """The key of an imported URL that a crawl would have merged with another, such as `/a?utm_source=b`."""
    return _core.variant_key(key, f"verbatim {url}")


def alias_key(rules: _core.Rules, key: bytes, url: str) -> bytes:
    """The key under which an alias is queued. No request that is sent has it."""
    return _core.variant_key(key, f"alias {rules.spelling(url)}")


def is_spelt_as(rules: _core.Rules, url: str, *others: str | None) -> bool:
    """Whether a URL is one of the others for certain, and not on a guess."""
    return url in others or any(
        rules.spelling(other) == rules.spelling(url) and rules.key(other) == rules.key(url)
        for other in filter(None, others)
    )
