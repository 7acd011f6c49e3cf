"""Rewrites the links of a page, a stylesheet or a script, so that they lead to a mirror's own files."""

import base64
import codecs
import functools
import html
import re
from collections import defaultdict
from typing import TYPE_CHECKING
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl import _core
from fastcrawl._export.file_names import fragment_of, relative_href
from fastcrawl._export.mirror.modules import Modules, literal
from fastcrawl._export.mirror.sprites import Sprite
from fastcrawl._fetcher.parse import assets
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.routes import route_in

if TYPE_CHECKING:
    from fastcrawl._export.mirror.writer import Mirror

MAX_EMBEDDED_BYTES = 2_000_000
_URL_ATTRIBUTES = frozenset(
    ("href", "src", "poster", "background", "action", "formaction", "xlink:href", "cite")
)
_NOT_FOR_LOCAL_FILES = ("integrity", "crossorigin")
_DROPPED = (
    'base[href], meta[charset], meta[http-equiv="content-type" i], '
    'meta[http-equiv="content-security-policy" i], link[rel~=modulepreload i], script[type=importmap i]'
)
_NEEDS_SAME_ORIGIN = re.compile(
    r"\s*(?:--[\w-]+|(?:-webkit-)?(?:mask[\w-]*|shape-outside|clip-path|(?:backdrop-)?filter)|fill|stroke)\s*:",
    re.IGNORECASE,
)
"""A browser loads no local file for these CSS properties. A custom property may be used in any of them."""
_LOOKS_LIKE_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_HIDDEN_SVG = (
    '<svg aria-hidden="true" style="position:absolute;width:0;height:0;overflow:hidden"><defs>{}</defs></svg>'
)


class Relinker:
    """Rewrites the files of one mirror. Pages, styles and scripts become UTF-8, with a byte order mark."""

    def __init__(self, files: "Mirror") -> None:
        self.files = files
        self.modules = Modules(files)
        self.sprite_at = functools.lru_cache(32)(self._read_sprite)
        self.data_url_of = functools.lru_cache(32)(self._read_data_url)

    def page(self, body: Body, path: str, *, keeps_scripts: bool) -> bytes:
        return codecs.BOM_UTF8 + _Page(self, body, path, keeps_scripts=keeps_scripts).markup().encode()

    def stylesheet(self, body: Body, path: str) -> bytes:
        return codecs.BOM_UTF8 + _Links(self, body, path).css(body.text).encode()

    def script(self, body: Body, path: str) -> bytes | None:
        """Rewrites a script, or gives None if it can stay. A module can, since pages load its wrapper."""
        script = self.modules.relinked(text := body.text, body.url, path)
        is_same = script.source == text and body.content.removeprefix(codecs.BOM_UTF8) == text.encode()
        return None if is_same or script.has_static_imports else codecs.BOM_UTF8 + script.source.encode()

    def drawing(self, body: Body, path: str) -> bytes | None:
        """Rewrites an SVG file in its own encoding, or gives None if it can stay as it is."""
        links = _Links(self, body, path)

        def relinked(match: re.Match[bytes]) -> bytes:
            href = html.unescape(match[2].decode(errors="replace"))
            new = links.href(href)
            return match[0] if new == href else b'href="%s"' % html.escape(new).encode()

        content = assets.SVG_HREF.sub(relinked, body.content)
        return None if content == body.content else content

    def _read_sprite(self, path: str) -> tuple[Sprite, Body] | None:
        body = self.files.read(path)
        sprite = Sprite.parse(body.text, path) if body and body.encoding else None
        return (sprite, body) if body and sprite else None

    def _read_data_url(self, path: str) -> str | None:
        body = self.files.read(path)
        if not body or body.document or len(body.response.body or b"") > MAX_EMBEDDED_BYTES:
            return None
        return f"data:{body.media_type or ''};base64,{base64.b64encode(body.content).decode()}"


class _Links:
    """Rewrites the hrefs of one response, for the file at `path`."""

    def __init__(self, relinker: Relinker, body: Body, path: str) -> None:
        self._relinker = relinker
        self._body = body
        self._path = path
        self.href = functools.cache(self._relink)

    def target_of(self, href: str) -> str | None:
        """The path of the other file that an href leads to."""
        (url,) = self._body.resolve([href])
        return self._relinker.files.path_of(url) if url and not href.strip().startswith("#") else None

    def embedded(self, href: str) -> str:
        """The target as a data: URL, for where a browser takes no local file."""
        path = self.target_of(href)
        data_url = self._relinker.data_url_of(path) if path else None
        return data_url + fragment_of(href) if data_url else self.href(href)

    def css(self, css: str, declaration: str = "") -> str:
        """Rewrites the URLs in CSS. For one property's value, `declaration` is its start, as in `fill:`."""
        content = css.encode(errors="replace")
        pieces: list[bytes] = []
        done = 0
        for href, start, end in _core.css_url_places(content.decode()):
            before = _LOOKS_LIKE_COMMENT.sub("", content[done:start].decode())
            if (cut := max(map(before.rfind, ";{}"))) >= 0 or not (done or declaration):
                declaration = before[cut + 1 :]
            if href.startswith("#"):
                new = href
            else:
                new = self.embedded(href) if _NEEDS_SAME_ORIGIN.match(declaration) else self.href(href)
            token = content[start:end]
            if new != href:
                quoted = re.sub(r'["\\\n\r\f<]', lambda match: f"\\{ord(match[0]):x} ", new)
                token = (f'"{quoted}"' if token[:1] in b"\"'" else f'url("{quoted}")').encode()
            pieces += content[done:start], token
            done = end
        return b"".join([*pieces, content[done:]]).decode()

    def _relink(self, href: str) -> str:
        route = route_in(href)
        is_within_page = href.strip().startswith("#") and not route and not self._body.link_context[0]
        if is_within_page and not href.strip().startswith(("#/", "#!")):
            return href
        if not (url := self._body.resolve([href])[0]):
            return href
        files = self._relinker.files
        if route and (path := files.path_of(url + route)):
            return relative_href(path, self._path)
        path = files.path_of(url)
        return (relative_href(path, self._path) if path else url) + fragment_of(href)


class _Page:
    """Rewrites one page, or the `srcdoc` of a frame within it. It changes the body's DOM."""

    def __init__(
        self, relinker: Relinker, body: Body, path: str, *, keeps_scripts: bool, nesting: int = 0
    ) -> None:
        assert body.document
        self._relinker = relinker
        self._body = body
        self._document = body.document
        self._path = path
        self._keeps_scripts = keeps_scripts
        self._nesting = nesting
        self._links = _Links(relinker, body, path)

    def markup(self) -> str:
        tree = self._document.tree
        added_scripts = self._relink_scripts() if self._keeps_scripts else []
        for root in self._document.roots():
            for node in root.css(_DROPPED if self._keeps_scripts else f"{_DROPPED}, script, noscript")[::-1]:
                node.decompose()
        for root in self._document.roots():
            symbols = self._take_symbols(root)
            for node in root.css("*"):
                self._relink_attributes(node)
            for style in root.css("style"):
                if (css := self._links.css(style.text())) != style.text() and style.child:
                    style.child.replace_with(css)
            if symbols:
                ((tree.body or root) if root.tag == "html" else root).insert_child(
                    _element(_HIDDEN_SVG.format(symbols), "svg")
                )
        for path in added_scripts:
            self._add_script(path)
        return tree.html or ""

    def _relink_scripts(self) -> list[str]:
        """Makes the page ask for its modules by their URLs on the web. Returns the scripts that it needs."""
        modules, base = self._relinker.modules, assets.base_url_of(self._body)
        specifiers: list[str] = []
        runs_late = False
        for node in self._document.tree.css("script"):
            kind, src = assets.script_type(node), node.attrs.get("src")
            if kind not in ("module", "classic"):
                continue
            runs_late |= kind == "module" or bool(src and ("defer" in node.attrs or "async" in node.attrs))
            if not src:
                script = modules.relinked(node.text(), base, self._path)
                specifiers += script.specifiers
                _set_text(node, script.source)
            elif path := self._links.target_of(src):
                if kind == "classic":
                    specifiers += modules.imports_of(path)
                elif url := self._body.resolve([src])[0]:
                    del node.attrs["src"]
                    specifiers.append(url)
                    _set_text(node, f"import {literal(url)};")
        host = self._path.partition("/")[0]
        added = [modules.text_keeper_for(host)] if runs_late and not self._nesting else []
        import_map = assets.import_map_of(self._body)
        if specifiers or import_map.rules:
            # Only a scope makes the page's own URL matter, and otherwise pages can share the work.
            importer = base if any(rule.scope for rule in import_map.rules) else _core.origin_of(base)
            added.append(modules.loader_for(host, importer, import_map, tuple(specifiers)))
        return added

    def _add_script(self, path: str) -> None:
        """Adds a script at the start of the head, so that it runs before any of the page's own."""
        script = _element(f'<script src="{html.escape(relative_href(path, self._path))}"></script>', "script")
        head = self._document.tree.head
        assert head
        if head.child:
            head.child.insert_before(script)
        else:
            head.insert_child(script)

    def _take_symbols(self, root: LexborNode) -> str:
        """Makes each `<use>` of another file refer to a copy in the page. Returns the copies' markup."""
        used: defaultdict[str, list[str]] = defaultdict(list)
        for node in root.css("use"):
            attribute = "href" if "href" in node.attributes else "xlink:href"
            href = node.attributes.get(attribute) or ""
            name = unquote(fragment_of(href)[1:])
            path = self._links.target_of(href)
            found = self._relinker.sprite_at(path) if path else None
            if path and found and (copy := found[0].id_in_page(name)):
                node.attrs[attribute] = f"#{copy}"
                used[path].append(name)
        markup = ""
        for path, names in used.items():
            if found := self._relinker.sprite_at(path):
                sprite, body = found
                markup += sprite.markup(names, _Links(self._relinker, body, self._path).href)
        return markup

    def _relink_attributes(self, node: LexborNode) -> None:
        for name, value in node.attributes.items():
            if name in _NOT_FOR_LOCAL_FILES:
                del node.attrs[name]
            elif value and (new := self._relinked_value(node, name, value)) != value:
                node.attrs[name] = new

    def _relinked_value(self, node: LexborNode, name: str, value: str) -> str:
        links, tag = self._links, node.tag
        if tag == "use" and value.startswith("#"):
            # It stays within the page, whatever the page's base.
            return value
        if tag == "track" and name == "src":
            return links.embedded(value)
        if name in _URL_ATTRIBUTES or (name == "data" and tag == "object"):
            return links.href(value)
        if name in assets.SRCSETS:
            return assets.SRCSET_URL.sub(
                lambda match: match[0].replace(match[1], links.href(match[1]), 1), value
            )
        if name == "style" or (name.startswith("data-") and "url(" in value):
            return links.css(value)
        if name in assets.SVG_EFFECTS and "url(" in value:
            return links.css(value, f"{name}:")
        if name.startswith("data-") and assets.is_lazy_url(tag, name, value):
            return links.href(value)
        if name == "srcdoc" and self._nesting < assets.MAX_FRAME_NESTING:
            return self._relinked_frame(value)
        is_refresh = name == "content" and (node.attrs.get("http-equiv") or "").lower() == "refresh"
        if is_refresh and (href := _core.refresh_target(value)):
            return links.href(href).join(value.rsplit(href, 1))
        return value

    def _relinked_frame(self, markup: str) -> str:
        frame = assets.srcdoc_page(self._body, markup)
        if not frame.document:
            return markup
        return _Page(
            self._relinker, frame, self._path, keeps_scripts=self._keeps_scripts, nesting=self._nesting + 1
        ).markup()


def _element(markup: str, tag: str) -> LexborNode:
    node = LexborHTMLParser(markup).css_first(tag)
    assert node
    return node


def _set_text(node: LexborNode, text: str) -> None:
    if not node.child:
        node.insert_child(text)
    elif node.text() != text:
        node.child.replace_with(text)
