"""Debian's manuals, whose generators mark the main content of each page."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from harness import manuals, nginx

_MARKS = ("class", "id", "role", "aria-label", "summary")
_SEMANTIC_TAGS = re.compile(r"<(/?)(?:main|article|section|nav|header|footer|aside)\b")
_BREAK = "\ufdd0"
"""A character that no page uses, and that is not white space."""
_BLOCKS = "p, div, li, dt, dd, td, th, pre, br, h1, h2, h3, h4, h5, h6, caption"


class Manual(NamedTuple):
    name: str
    """The name of its package."""
    folder: Path
    pattern: str
    main_content: str
    """The CSS for what its generator marks as a page's main content."""


class ManualPage(NamedTuple):
    path: str
    html: str
    unmarked_html: str
    """It has no class, id, role or semantic tag."""
    main_content: str


_SPHINX, _DOCBOOK = "[role=main]", "body > :not(.navheader):not(.navfooter)"
_DOC = Path("/usr/share/doc")
MEASURED = (
    Manual("python3.11-doc", nginx.PYTHON, "**/*.html", _SPHINX),
    Manual("postgresql-doc-15", nginx.POSTGRESQL, "*.html", _DOCBOOK),
    Manual("debian-reference-zh-cn", manuals.REFERENCE, "*.zh-cn.html", _DOCBOOK),
)
FOR_TRAINING = (
    Manual("debian-policy", _DOC / "debian-policy/policy.html", "*.html", _SPHINX),
    Manual("developers-reference-ja", Path("/usr/share/developers-reference/ja"), "*.html", _SPHINX),
    Manual("mkdocs-doc", _DOC / "mkdocs/html", "*/*.html", _SPHINX),
    Manual("python-django-doc", _DOC / "python-django-doc/html", "ref/**/*.html", "#yui-main"),
    Manual("git-doc", _DOC / "git-doc", "git-*.html", "#header, #content"),
    Manual("maint-guide-zh-cn", _DOC / "maint-guide-zh-cn/html", "*.html", _DOCBOOK),
    Manual("debian-faq-de", _DOC / "debian/FAQ/de", "*.de.html", _DOCBOOK),
)


def pages(manual: Manual, limit: int | None = None) -> Iterator[ManualPage]:
    """With a limit, the pages are spread evenly over the manual."""
    paths = sorted(manual.folder.glob(manual.pattern))
    if not paths:
        sys.exit(f"This needs Debian's {manual.name}.")
    for path in paths[:: max(1, len(paths) // limit)][:limit] if limit else paths:
        html = path.read_text("utf-8")
        tree = LexborHTMLParser(html)
        main = tree.css(manual.main_content)
        for node in tree.css("*"):
            for name in set(_MARKS) & node.attributes.keys():
                del node.attrs[name]
        unmarked = _SEMANTIC_TAGS.sub(r"<\1div", tree.html)
        tree.strip_tags(["script", "style"])
        for node in tree.css(_BLOCKS):
            node.insert_before(_BREAK)
            node.insert_after(_BREAK)
        text = " ".join(" ".join(node.text() for node in main).split()).replace(_BREAK, "\n")
        yield ManualPage(str(path.relative_to(manual.folder)), html, unmarked, text)
