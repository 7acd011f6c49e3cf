"""Copies the symbols that `<use href="sprite.svg#name">` shows into the page.

A browser lets a page on disk use no element of another file.
"""

import contextlib
import hashlib
import html
import re
from collections.abc import Callable, Iterable, Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_SVG = "{http://www.w3.org/2000/svg}"
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_INERT_IN_USE = ("script", "foreignObject", "metadata")
"""These do nothing when another file uses them, but would within a page."""
_URL_OF_ID = re.compile(r"""(url\(\s*['"]?#)([^'")\s]+)""")
_ID_SELECTOR = re.compile(r"#([\w-]+)")
_SELECTOR = re.compile(r"(?<![^{};])([^{};@]++)(?=\{)")
_KEYFRAME = re.compile(r"\s*(?:from|to|[\d.]+%)\s*(?:,|$)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
MAX_NESTING = 100


class Sprite:
    """An SVG file. Its ids get a prefix and its styles a scope, so that they cannot mix with a page's."""

    def __init__(self, root: Element, path: str) -> None:
        self._root = root
        self._name = f"sprite-{hashlib.blake2b(path.encode(), digest_size=4).hexdigest()}"
        root.attrib.setdefault("id", "")
        self._by_id = {each.attrib["id"]: each for each in reversed([*root.iter()]) if "id" in each.attrib}
        self._by_id[""] = root
        self._css = "".join(style.text or "" for style in root.iter(f"{_SVG}style"))

    @classmethod
    def parse(cls, text: str, path: str) -> "Sprite | None":
        """Parses an SVG document. Any other text gives None."""
        with contextlib.suppress(ElementTree.ParseError, ValueError):
            if (root := ElementTree.fromstring(text)).tag == f"{_SVG}svg":
                return cls(root, path)
        return None

    def id_in_page(self, name: str) -> str | None:
        """The id of the copy of an element, if there is such an element. An empty name means the root."""
        return f"{self._name}-{self._by_id[name].attrib['id']}" if name in self._by_id else None

    def markup(self, names: Iterable[str], relink: Callable[[str], str]) -> str:
        """Copies these elements and all that they use, such as gradients. `relink` is for other files."""
        wanted = [*names, *(name for _, name in _URL_OF_ID.findall(self._css))]
        tops: dict[Element, None] = {}
        copied: set[Element] = set()
        # The list grows while it is read.
        for name in wanted:
            if (top := self._by_id.get(name)) is not None and top not in copied:
                for element in top.iter():
                    tops.pop(element, None)
                    copied.add(element)
                    wanted += _ids_named_by(element)
                tops[top] = None
        style = f"<style>{html.escape(self._scoped_css(), quote=False)}</style>" if self._css else ""
        return style + "".join(piece for top in tops for piece in self._pieces(top, relink, 0))

    def _pieces(self, element: Element, relink: Callable[[str], str], depth: int) -> Iterator[str]:
        tag = element.tag.removeprefix(_SVG)
        if tag == element.tag or tag in (*_INERT_IN_USE, "style") or depth > MAX_NESTING:
            return
        yield f"<{tag}"
        for name, value in self._attributes(element, relink):
            yield f' {name}="{html.escape(value)}"'
        yield f">{html.escape(element.text or '')}"
        for child in element:
            yield from self._pieces(child, relink, depth + 1)
            yield html.escape(child.tail or "")
        yield f"</{tag}>"

    def _attributes(self, element: Element, relink: Callable[[str], str]) -> Iterator[tuple[str, str]]:
        if self._css:
            yield f"data-{self._name}", ""
        for name, value in element.attrib.items():
            if name == "id":
                yield name, f"{self._name}-{value}"
            elif name in ("href", _XLINK_HREF):
                yield "href", f"#{self._name}-{value[1:]}" if value.startswith("#") else relink(value)
            elif not name.lower().startswith(("{", "on")):
                yield name, self._with_prefixed_urls(value)

    def _with_prefixed_urls(self, css: str) -> str:
        return _URL_OF_ID.sub(rf"\1{self._name}-\2", css)

    def _scoped_css(self) -> str:
        def scoped(match: re.Match[str]) -> str:
            if _KEYFRAME.match(match[1]):
                return match[1]
            selector = _ID_SELECTOR.sub(rf"#{self._name}-\1", match[1].strip())
            return f":is({selector}):where([data-{self._name}])"

        return _SELECTOR.sub(scoped, self._with_prefixed_urls(_COMMENT.sub("", self._css)))


def _ids_named_by(element: Element) -> Iterator[str]:
    for name, value in element.attrib.items():
        if name in ("href", _XLINK_HREF) and len(value) > 1 and value.startswith("#"):
            yield value[1:]
        else:
            yield from (found for _, found in _URL_OF_ID.findall(value))
