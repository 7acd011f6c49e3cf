"""Finds the assets that a page, a stylesheet or a script needs: images, styles, modules, fonts and feeds."""

import contextlib
import html
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from fastcrawl import _core
from fastcrawl._fetcher.parse import scripts
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.document import Document, is_feed
from fastcrawl._fetcher.parse.import_maps import ImportMap
from fastcrawl._fetcher.parse.scripts import Use
from fastcrawl._model.request import Kind, Request

MAX_HANDED_BYTES = 50_000_000
"""A job stores a copy of an import map for each script that needs it. This limits the copies of one page."""
MAX_FRAME_NESTING = 5
"""How many `srcdoc` frames within each other are read."""
_LAZY_URLS = ("data-src", "data-lazy-src", "data-lazy", "data-original", "data-lazyload", "data-echo")
"""Scripts that load media lazily keep its URL in these attributes."""
_LAZY_BACKGROUNDS = ("data-bg", "data-background", "data-background-image", "data-bg-src", "data-poster")
_MEDIA = frozenset(("img", "source", "video", "audio", "iframe", "script"))
SRCSETS = ("srcset", "imagesrcset", "data-srcset", "data-lazy-srcset", "data-bgset")
SVG_EFFECTS = ("fill", "stroke", "filter", "mask", "clip-path")
"""These attributes of SVG take a `url()`, as the CSS properties of the same names do."""
_ATTRIBUTES = ("src", "srcdoc", "poster", "background", "style", *SRCSETS, *_LAZY_URLS, *_LAZY_BACKGROUNDS)
_ELEMENTS = f":is({', '.join(f'[{name}]' for name in _ATTRIBUTES)}, style, link, object, image, use)"
_WITH_SVG_EFFECTS = ", ".join(f'[{name}^="url("]' for name in SVG_EFFECTS)
_LOOKS_LIKE_URL = re.compile(r"\s*+(?![{\[])(?:[^\s/]*+/|\S*\.[a-zA-Z])")
"""Sites also use the attributes of lazy loading for flags, colours and numbers."""
_ICONS = ("icon", "mask-icon", "apple-touch-icon", "apple-touch-icon-precomposed")
_LINK_RELATIONS = frozenset(("stylesheet", "preload", "modulepreload", "manifest", *_ICONS))
_MANIFEST_ENDINGS = ("/manifest.json", ".webmanifest")
SRCSET_URL = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:,++(?!\S)|[^,]*+)")
"""Matches one candidate of a `srcset`, and captures its URL without the width or density that follows."""
_SVG_REFERENCES = ("image", "use")
SVG = "image/svg+xml"
_SVG_ELEMENT = re.compile(rb"<(?:image|use|feImage|script|\?xml-stylesheet)\s[^<>]*+")
SVG_HREF = re.compile(rb"""(?<=[\s:])href=(["'])(?!#|data:)([^"'<]*+)\1""")
"""Matches an attribute in an SVG file that names another file, and captures its quote and its value."""
_NOT_FETCHED = re.compile(r"#|(?:data|blob|about|javascript):", re.IGNORECASE)
NO_IMPORT_MAP = ImportMap()


class Assets(NamedTuple):
    """The hrefs of the assets that one body names."""

    needed: list[str]
    """The hrefs that the markup, the styles and the static imports name."""
    optional: list[str]
    """The hrefs that a browser may never ask for, such as dynamic imports. A check does not report these."""
    scripts: list[str]
    """Those of both lists that are scripts."""
    import_map: ImportMap
    """The map by which the imports of those scripts are resolved."""

    @property
    def hrefs(self) -> list[str]:
        return self.needed + self.optional

    @property
    def map_to_hand_on(self) -> str | None:
        """The import map in JSON, if `scripts` need it to find what they import."""
        if self.import_map.has_only_names:
            return None
        text = self.import_map.to_json()
        return text if len(text) * len(self.scripts) <= MAX_HANDED_BYTES else None


def import_map_handed_to(request: Request) -> ImportMap:
    """Gives the map of the page that led to a script. The user's code can give the URL other data."""
    if request.kind is Kind.ASSET and request.data:
        with contextlib.suppress(TypeError, ValueError):
            return ImportMap.from_json(request.data)
    return NO_IMPORT_MAP


def find(body: Body, import_map: ImportMap = NO_IMPORT_MAP, nesting: int = 0) -> Assets:
    """Finds a body's assets. For a script, `import_map` is that of its page. A page has its own."""
    body = body.as_html
    found = Assets([], [], [], import_map_of(body) if body.document else import_map)
    if body.document:
        _add_elements(found, body, body.document, nesting)
        _add_scripts(found, body, body.document)
    elif body.media_type == "text/css":
        found.needed.extend(_core.css_urls(body.text))
    elif body.media_type == SVG:
        for element in _SVG_ELEMENT.finditer(body.utf8):
            found.optional.extend(
                html.unescape(href.decode(errors="replace")) for _, href in SVG_HREF.findall(element[0])
            )
    elif body.media_type == "application/manifest+json" or body.url.endswith(_MANIFEST_ENDINGS):
        found.optional.extend(_icons_in_manifest(body.text))
    elif is_readable_script(body):
        _add_references(found, body.text, body.url)
    return Assets(
        _fetchable(found.needed), _fetchable(found.optional), _fetchable(found.scripts), found.import_map
    )


def is_lazy_url(tag: str | None, attribute: str, value: str) -> bool:
    is_known = attribute in _LAZY_BACKGROUNDS or (attribute in _LAZY_URLS and tag in _MEDIA)
    return is_known and (attribute == "data-src" or bool(_LOOKS_LIKE_URL.match(value)))


def is_readable_script(body: Body) -> bool:
    return (
        scripts.is_javascript(body.media_type) and len(body.response.body or b"") <= _core.MAX_DECODED_BYTES
    )


def script_type(script: LexborNode) -> str:
    """Gives `module`, `importmap`, `classic`, or the type of a block of data."""
    name = (script.attrs.get("type") or "").strip().lower()
    return "classic" if not name or scripts.is_javascript(name) else name


def base_url_of(body: Body) -> str:
    return body.resolve([""])[0] or body.url


def import_map_of(page: Body) -> ImportMap:
    assert page.document
    texts = [node.text() for node in page.document.tree.tags("script") if script_type(node) == "importmap"]
    return ImportMap.parse(texts, base_url_of(page)) if texts else NO_IMPORT_MAP


def srcdoc_page(parent: Body, markup: str) -> Body:
    """Gives the page that an `<iframe srcdoc>` holds. Its links are relative to its parent's base."""
    return Body.of_html(base_url_of(parent), markup.encode())


def _fetchable(hrefs: list[str]) -> list[str]:
    return [href for href in dict.fromkeys(map(str.strip, hrefs)) if href and not _NOT_FETCHED.match(href)]


def _add_elements(found: Assets, page: Body, document: Document, nesting: int) -> None:
    for root in document.roots():
        for node in root.css(_ELEMENTS):
            found.needed.extend(filter(None, _in_element(node)))
            if node.tag == "iframe" and nesting < MAX_FRAME_NESTING and (markup := node.attrs.get("srcdoc")):
                frame = srcdoc_page(page, markup)
                in_frame = find(frame, nesting=nesting + 1)
                found.needed.extend(frame.absolute(in_frame.needed))
                found.optional.extend(frame.absolute(in_frame.optional))
    for drawing in document.tree.tags("svg"):
        for node in drawing.css(_WITH_SVG_EFFECTS):
            found.needed.extend(
                url for name in SVG_EFFECTS for url in _core.css_urls(node.attrs.get(name) or "")
            )


def _add_scripts(found: Assets, page: Body, document: Document) -> None:
    found.needed.extend(found.import_map.targets)
    found.scripts.extend(found.import_map.targets)
    base = base_url_of(page)
    for node in document.tree.tags("link"):
        if "modulepreload" in (node.attrs.get("rel") or "").lower():
            found.scripts.append(node.attrs.get("href") or "")
    for node in document.tree.tags("script"):
        if href := node.attrs.get("src"):
            found.scripts.append(href)
        elif script_type(node) in ("module", "classic"):
            _add_references(found, node.text(), base)


def _icons_in_manifest(text: str) -> list[str]:
    try:
        return [icon["src"] for icon in json.loads(text)["icons"] if str.isprintable(icon["src"])]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []


def _add_references(found: Assets, source: str, url: str) -> None:
    for use, specifier, _, _ in scripts.references_in(source):
        if use is Use.FILE:
            found.optional.append(specifier)
        elif target := found.import_map.resolve(specifier, url):
            (found.needed if use is Use.STATIC_IMPORT else found.optional).append(target)
            found.scripts.append(target)


def _in_element(node: LexborNode) -> Iterator[str | None]:
    tag, attributes = node.tag, node.attributes
    yield from map(attributes.get, ("src", "poster", "background"))
    for name in _LAZY_URLS + _LAZY_BACKGROUNDS if tag in _MEDIA else _LAZY_BACKGROUNDS:
        value = attributes.get(name) or ""
        if "url(" in value:
            yield from _core.css_urls(value)
        elif is_lazy_url(tag, name, value):
            yield value
    for name in SRCSETS:
        yield from SRCSET_URL.findall(attributes.get(name) or "")
    yield from _core.css_urls(node.text() if tag == "style" else attributes.get("style") or "")
    relations = (attributes.get("rel") or "").lower().split()
    if tag in _SVG_REFERENCES or (
        tag == "link" and (_LINK_RELATIONS.intersection(relations) or is_feed(node))
    ):
        yield attributes.get("href") or attributes.get("xlink:href")
    elif tag == "object":
        yield attributes.get("data")
