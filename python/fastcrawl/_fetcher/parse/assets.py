"""The hrefs of what a page or a stylesheet needs to display."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

_HOLDERS = ":is([src], [srcset], [data-src], [data-srcset], [poster], [background], [style]"
_HOLDERS += ", style, link, object, image, use)"
_RELATIONS = frozenset(("stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest"))
_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,++(?!\S)|[^,]*+)")
_STRING = r"""(?:"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)')"""
_CSS = re.compile(
    rf"""/\*.*?(?:\*/|\Z)|(?:url\(|@import|image-set\()\s*+{_STRING}|url\(\s*+((?:[^\s"'()\\]|\\.)++)"""
    rf"""|\dx\s*+,\s*+{_STRING}|{_STRING.replace("((?:", "(?:(?:")}""",
    re.IGNORECASE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:([\da-f]{1,6})\s?|(.))", re.IGNORECASE | re.DOTALL)


def of_page(tree: LexborHTMLParser) -> list[str]:
    hrefs: list[str | None] = []
    for node in tree.css(_HOLDERS):
        tag, attributes = node.tag, node.attributes
        hrefs += map(attributes.get, ("src", "poster", "background"))
        if tag in ("img", "source"):
            hrefs.append(attributes.get("data-src"))
        for name in ("srcset", "data-srcset", "imagesrcset"):
            hrefs += _CANDIDATE.findall(attributes.get(name) or "")
        hrefs += _in_css(node.text() if tag == "style" else attributes.get("style") or "")
        is_needed = tag == "link" and _RELATIONS.intersection((attributes.get("rel") or "").lower().split())
        if is_needed or tag in ("image", "use"):
            hrefs.append(attributes.get("href") or attributes.get("xlink:href"))
        elif tag == "object":
            hrefs.append(attributes.get("data"))
    return list(filter(None, map(_to_fetch, hrefs)))


def of_stylesheet(css: str) -> list[str]:
    return list(filter(None, map(_to_fetch, _in_css(css))))


def _to_fetch(href: str | None) -> str | None:
    """Not what the page holds itself."""
    href = (href or "").strip()
    return None if href[:11].lower().startswith(("#", "data:", "blob:", "about:", "javascript:")) else href


def _in_css(css: str) -> Iterator[str]:
    for match in _CSS.finditer(css):
        if match.lastindex:
            yield _ESCAPE.sub(_unescaped, match[match.lastindex])


def _unescaped(escape: re.Match[str]) -> str:
    if escape[2]:
        return escape[2]
    code = int(escape[1], 16)
    return chr(code) if code < 0xD800 or 0xE000 <= code < 0x110000 else "\ufffd"
