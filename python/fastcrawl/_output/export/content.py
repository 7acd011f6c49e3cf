"""Converts a page's main content to plain text or to Markdown, for `export --text` and `--markdown`."""

import html
import re
from urllib.parse import quote

import html_to_markdown
from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._fetcher.parse.body import Body

# Unicode's noncharacters, which no page has a use for, stand in for breaks, and for characters that must
# come through the conversion unchanged.
_BLOCK, _LINE, _CELL, _SPACE, _NEWLINE, _BACKSLASH = map(chr, range(0xFDD0, 0xFDD6))
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BREAKS = {
    _BLOCK: "p, div, h1, h2, h3, h4, h5, h6, pre, ul, ol, dl, table, blockquote, section, article, hr",
    _LINE: "br, li, dt, dd, tr, caption, summary, address, header, aside, figure",
    _CELL: "td, th",
}
_GAP = re.compile(f"[ \t\n\r\f{_BLOCK}{_LINE}{_CELL}]{{2,}}|[\t\n\r\f{_BLOCK}{_LINE}{_CELL}]")
_LANGUAGE = re.compile(r"\b(?:highlight|language|lang)-(?!default|none)([\w+#]+)")
_INLINE_ESCAPE = re.compile(r"\\\\|\\([-+=.])|(?<=\d)\\(\))|(?<=[^\W_])\\(_)(?=[^\W_])")
_OPTIONS = html_to_markdown.ConversionOptions(
    escape_asterisks=True,
    escape_underscores=True,
    escape_misc=True,
    expand_abbreviations=False,
    include_blockquote_citations=False,
    extract_metadata=False,
    wrap=True,
    wrap_width=2**31,
    compact_tables=True,
    preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
)


def text(body: Body) -> str | None:
    """The main content of an HTML page, or all of a plain-text one. None for any other type."""
    if not body.document:
        return _CONTROL.sub("", body.text).strip() if body.media_type == "text/plain" else None
    tree = _main_tree(body)
    for block in reversed(tree.css("pre")):
        code = block.text().rstrip().expandtabs().replace(" ", _SPACE).replace("\n", _NEWLINE)
        block.replace_with(_BLOCK + code + _BLOCK)
    for mark, tags in _BREAKS.items():
        for node in tree.css(tags):
            node.insert_before(mark)
            node.insert_after(mark)
    plain = _GAP.sub(_widest_break, tree.body.text() if tree.body else "")
    return _CONTROL.sub("", plain.strip().replace(_SPACE, " ").replace(_NEWLINE, "\n"))


def _widest_break(gap: re.Match[str]) -> str:
    for mark, separator in ((_BLOCK, "\n\n"), (_LINE, "\n"), (_CELL, "\t")):
        if mark in gap[0]:
            return separator
    return " "


def markdown(body: Body) -> str | None:
    """Like `text`, but as Markdown, with absolute links and with the language of each block of code."""
    if not body.document:
        plain = text(body)
        return plain and _convert(LexborHTMLParser(f"<pre>{html.escape(plain)}</pre>"))
    tree = _main_tree(body)
    for tag, name in (("a", "href"), ("img", "src")):
        nodes = tree.css(f"{tag}[{name}]")
        for node, url in zip(nodes, body.absolute([node.attrs[name] or "" for node in nodes]), strict=True):
            if "title" in node.attrs:
                del node.attrs["title"]
            if url.startswith(("http://", "https://", "mailto:")):
                node.attrs[name] = re.sub(r"[\s<>\\]", lambda match: quote(match[0]), url)
            else:
                node.unwrap(delete_empty=True)
    for block in tree.css("pre"):
        # Sphinx names the language two elements up.
        candidates = block.css_first("code"), block, block.parent, block.parent and block.parent.parent
        language = _LANGUAGE.search(" ".join(each.attrs.get("class") or "" for each in candidates if each))
        for node in block.css("[class]"):
            del node.attrs["class"]
        if language:
            block.attrs["class"] = f"language-{language[1]}"
    return _convert(tree)


def _main_tree(body: Body) -> LexborHTMLParser:
    """Parses the main content, without media and without tables that only lay out the page."""
    tree = LexborHTMLParser(_core.main_html(body.document.utf8 if body.document else b""))
    # The converter would copy the URLs or the markup of these elements without escaping them.
    tree.strip_tags(["video", "audio", "embed", "source", "annotation"])
    tree.unwrap_tags(["math", "object"], delete_empty=True)
    for table in tree.css("table"):
        # A table is for layout if it holds other tables, or has headings or code but no header cell.
        if len(table.css("table")) > 1 or (table.css_first("h1, h2, h3, pre") and not table.css_first("th")):
            table.attrs["role"] = "presentation"
    layout = "table[role=presentation]"
    for node in tree.css(f"{layout}, {layout} > *, {layout} > * > tr, {layout} > * > tr > *"):
        if node.tag in ("td", "th", "caption"):
            node.insert_after(tree.create_node("p"))
        node.unwrap(delete_empty=True)
    return tree


def _convert(tree: LexborHTMLParser) -> str | None:
    """Converts a tree to Markdown, keeping the backslashes in code as they are. None if that fails."""
    for code in tree.css("pre, code, kbd, samp, tt"):
        if "\\" not in code.text():
            continue
        for node in list(code.traverse(include_text=True)):
            if "\\" in (node.text_content or ""):
                node.replace_with((node.text_content or "").replace("\\", _BACKSLASH))
    try:
        converted = html_to_markdown.convert(_CONTROL.sub("", tree.html or ""), _OPTIONS).content or ""
    except html_to_markdown.ConversionError:
        return None
    return "\n".join(map(_with_fewer_escapes, converted.strip().split("\n"))).replace(_BACKSLASH, "\\")


def _with_fewer_escapes(line: str) -> str:
    """Undoes needless escapes: hyphens and full stops, for example, are markup only at a line's start."""
    if "\\" not in line or not (start := re.search(r"^#|[^\W\d_]", line)):
        return line
    rest = _INLINE_ESCAPE.sub(lambda escape: escape[escape.lastindex or 0], line[start.start() :])
    return line[: start.start()] + rest
