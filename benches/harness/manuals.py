"""Texts from Debian's manuals, and pages made of them."""

import html
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from harness import nginx

REFERENCE = Path("/usr/share/debian-reference")
SENTENCE = re.compile(r".+?(?:[.!?]\s+|[。！？]|$)")
_WORD = re.compile(r"[一-鿿]|[^\W一-鿿]+")
FEWEST_WORDS = 150


class Text(NamedTuple):
    language: str
    heading: str
    sentences: list[str]


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def texts() -> list[Text]:
    """Runs of paragraphs under one heading, each as long as a short article."""
    sources = {
        "English": [*nginx.POSTGRESQL.glob("*.html"), *nginx.PYTHON.glob("library/*.html")],
        "Chinese": [*REFERENCE.glob("*.zh-cn.html"), *REFERENCE.glob("*.zh-tw.html")],
    }
    if not nginx.is_installed() or not sources["Chinese"]:
        sys.exit(
            "This needs Debian's postgresql-doc-15, python3.11-doc and debian-reference-zh-cn and -zh-tw."
        )
    found = (
        text for language, paths in sources.items() for path in sorted(paths) for text in _of(path, language)
    )
    return list({"".join(text.sentences): text for text in found}.values())


def _of(path: Path, language: str) -> Iterator[Text]:
    heading, paragraphs = "", []
    for node in LexborHTMLParser(path.read_text("utf-8")).css("h1, h2, h3, h4, p"):
        text = " ".join(node.text().split())
        if node.tag != "p":
            heading, paragraphs = text, []
        elif language == "English" or re.search("[一-鿿]", text):
            paragraphs.append(text + " ")
            sentences = SENTENCE.findall("".join(paragraphs))
            if len(words("".join(paragraphs))) >= FEWEST_WORDS and len(sentences) >= 6:
                yield Text(language, heading, sentences)
                paragraphs = []


def page(chance: random.Random, heading: str, sentences: list[str]) -> bytes:
    """Under a masthead, a menu and a footer of its own, in one of three styles of markup."""
    site, text = f"Site {chance.randrange(10**6)}", "".join(f"<p>{html.escape(each)}" for each in sentences)
    menu = "".join(f"<li><a href=/{n}>Topic {chance.randrange(10**6)}</a>" for n in range(20))
    head, body = f"<title>{html.escape(heading)} | {site}</title>", f"<h2>{html.escape(heading)}</h2>{text}"
    return (head + chance.choice([
        f"<header><h1>{site}</h1><nav><ul>{menu}</ul></nav></header><main>{body}</main>"
        f"<footer>© {site}</footer>",
        f"<div id=masthead><h1>{site}</h1></div><ul class=menu>{menu}</ul><div>{body}</div>"
        f"<div id=footer>{site}</div>",
        f"<table><tr><td><b>{site}</b><ul>{menu}</ul><td>{body}</table><hr>Write to {site}",
    ])).encode()  # fmt: skip
