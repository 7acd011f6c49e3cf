"""Rewrites the links of a page or a stylesheet, for a mirror."""

import codecs
import re
from collections.abc import Callable

from selectolax.lexbor import LexborNode

from fastcrawl import _core
from fastcrawl._fetcher.parse import assets
from fastcrawl._fetcher.parse.document import Document, refresh_target

Relink = Callable[[str], str]
"""Gives the new href for an old one."""

_URL_ATTRIBUTES = frozenset(
    ("href", "src", "poster", "background", "action", "formaction", "xlink:href", "cite")
)
_NOT_FOR_LOCAL_FILES = ("integrity", "crossorigin")
_DROPPED = (
    'base[href], meta[charset], meta[http-equiv="content-type" i], '
    'meta[http-equiv="content-security-policy" i]'
)


def relinked_page(document: Document, relink: Relink, *, keeps_scripts: bool) -> bytes:
    """The result is in UTF-8, and says so with a byte order mark."""
    tree = document.tree
    for node in tree.css(
        _DROPPED if keeps_scripts else f"{_DROPPED}, script, noscript, link[rel=modulepreload]"
    )[::-1]:
        node.decompose()
    for node in tree.css("*"):
        _relink_attributes(node, relink)
    for style in tree.css("style"):
        if (css := relinked_css(style.text(), relink)) != style.text() and style.child:
            style.child.replace_with(css)
    return codecs.BOM_UTF8 + (tree.html or "").encode()


def relinked_css(css: str, relink: Relink) -> str:
    content, done = css.encode(errors="replace"), 0
    pieces: list[bytes] = []
    for href, start, end in _core.css_url_places(content.decode()):
        if (new := relink(href)) != href:
            quoted = re.sub(r'["\\\n\r\f<]', lambda match: f"\\{ord(match[0]):x} ", new)
            is_string = content[start : start + 1] in b"\"'"
            pieces += content[done:start], (f'"{quoted}"' if is_string else f'url("{quoted}")').encode()
            done = end
    return b"".join([*pieces, content[done:]]).decode()


def _relink_attributes(node: LexborNode, relink: Relink) -> None:
    for name, value in node.attributes.items():
        if name in _NOT_FOR_LOCAL_FILES:
            del node.attrs[name]
        elif value and (new := _relinked_value(node, name, value, relink)) != value:
            node.attrs[name] = new


def _relinked_value(node: LexborNode, name: str, value: str, relink: Relink) -> str:
    if name in _URL_ATTRIBUTES or (name == "data" and node.tag == "object"):
        return relink(value)
    if name in assets.SRCSETS:
        return assets.SRCSET_URL.sub(lambda match: match[0].replace(match[1], relink(match[1]), 1), value)
    if name == "style" or (name.startswith("data-") and "url(" in value):
        return relinked_css(value, relink)
    if name.startswith("data-") and assets.is_lazy_url(node.tag, name, value):
        return relink(value)
    if (
        name == "content"
        and (node.attrs.get("http-equiv") or "").lower() == "refresh"
        and (href := refresh_target(value))
    ):
        return relink(href).join(value.rsplit(href, 1))
    return value
