"""Chooses the titles and descriptions of an llms.txt, and writes them so that they stay text."""

import re

from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._content.metadata import MAX_FIELD_CHARS, TITLE_SEPARATOR

MAX_TITLE_CHARS = 150
MAX_DESCRIPTION_CHARS = 200
MIN_PARAGRAPH_BYTES = 30
"""A shorter paragraph is a label or a date. Bytes are counted, since a Chinese sentence has few letters."""
_SEARCHED_CHARS = 10_000
"""How much of a page's Markdown is searched for its first paragraph."""
_END_OF_SENTENCE = re.compile(r"(?<!\b\w)[.!?](?= )|[。！？]")
_NOTICE = re.compile(r"©|copyright (?:©|\(c\)|\d)|last (?:updated|modified)\b", re.IGNORECASE)
_GREETING = re.compile(r"^welcome to (?:the )?|\s+home ?page$|!$", re.IGNORECASE)
_BARE_URL = re.compile(r"(https?://[^\s`]*[^\s`.,;:!?)…])")
_MARKUP_IN_URL = re.compile(r"[\\()]|&(?=#?\w+;)")


def one_line(text: str | None) -> str:
    """Turns each run of white space into a space, and removes the control characters."""
    return " ".join(re.sub("[\x00-\x08\x0e-\x1b\x7f-\x9f]", "", text or "").split())


def title_ends(title: str) -> tuple[str, str] | None:
    """The first and the last part of a title such as "Tides | Harbour News", or None if it has one part."""
    parts = TITLE_SEPARATOR.split(title)
    return (parts[0].strip(), parts[-1].strip()) if len(parts) > 1 else None


def without_site_name(title: str, names: set[str]) -> str:
    """Removes a last or else a first part that is one of these names."""
    parts = TITLE_SEPARATOR.split(title)
    if len(parts) > 1 and parts[-1].strip() in names:
        parts = parts[:-2]
    elif len(parts) > 1 and parts[0].strip() in names:
        parts = parts[2:]
    return "".join(parts).strip()


def site_name_in(title: str) -> str:
    """The name in the title of a start page: "Welcome to Harbour News! | Tides" gives "Harbour News"."""
    parts = [part.strip() for part in TITLE_SEPARATOR.split(title)[::2]]
    name = next((part for part in parts if part.lower() not in ("", "home", "index", "start")), "")
    return _GREETING.sub("", name)


def first_paragraph(markdown: str) -> str:
    """The text of the first paragraph that is prose, and not a label, a notice or a row of links."""
    start = markdown if len(markdown) <= _SEARCHED_CHARS else markdown[:_SEARCHED_CHARS].rpartition("\n")[0]
    try:
        tree = LexborHTMLParser(_core.markdown_to_html(start.encode(errors="replace")))
    except ValueError:
        return ""
    for paragraph in tree.css(":is(body, body > blockquote) > p"):
        text = one_line(paragraph.text())
        linked_chars = sum(len(link.text()) for link in paragraph.css("a"))
        is_prose = len(text.encode()) >= MIN_PARAGRAPH_BYTES and linked_chars < len(text) / 2
        if is_prose and not _NOTICE.match(text):
            return text[:MAX_FIELD_CHARS]
    return ""


def shortened(text: str, max_chars: int) -> str:
    """Cuts a text after the last sentence that fits, or else after a word."""
    if len(text) <= max_chars:
        return text
    ends = [match.end() for match in _END_OF_SENTENCE.finditer(text, 0, max_chars + 1)]
    if ends and max_chars // 4 <= ends[-1] <= max_chars:
        return text[: ends[-1]]
    start = text[: max_chars - 1]
    words = start.rpartition(" ")[0]
    return (words if len(words) > max_chars // 2 else start).rstrip(" ,;:") + "…"


def as_text(text: str) -> str:
    """Escapes one line of text. A URL in it becomes code, so that it is not taken for a page of the list."""
    parts = _BARE_URL.split(text)
    parts[0::2] = map(_escaped, parts[0::2])
    parts[1::2] = (f"`{url}`" for url in parts[1::2])
    return "".join(parts)


def as_paragraph(text: str) -> str:
    """Like `as_text`, and also escapes what would begin a heading, a list or a quote."""
    return re.sub(r"^(\d+(?=[.)])|(?=[#>+=-]))", r"\1\\", as_text(text))


def as_heading(text: str) -> str:
    return re.sub(r"(?<= )#+$", r"\\\g<0>", as_text(text))


def as_link(title: str, url: str) -> str:
    """Writes a link. The usual readers of an llms.txt end its text at the first bracket, escaped or not."""
    text = _escaped(title).replace("\\[", "&#91;").replace("\\]", "&#93;")
    target = _MARKUP_IN_URL.sub(r"\\\g<0>", url)
    return f"[{text}]({target})"


def _escaped(text: str) -> str:
    # The core escapes whole lines. What is added here makes it treat the text as the middle of one.
    return _core.markdown_of_text(f"a {text}!", False)[2:-1]
