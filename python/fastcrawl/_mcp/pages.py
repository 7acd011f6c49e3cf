"""The answers of `fetch` and `read`: a page, one of its sections, or its outline."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from fastcrawl._content import chunks
from fastcrawl._content.chunks import Chunk
from fastcrawl._content.html_page import Template
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._mcp import answers, sections
from fastcrawl._mcp.answers import MAX_DATA_CHARS, MAX_URL_CHARS, Refusal, as_data, joined, more, one_line
from fastcrawl._model.payment import PAYMENT_STATUS

MAX_FIND_CHARS = 200
CHARS_BEFORE_FOUND = 1000
_WORD = re.compile(r"[^\W_]+")


class Excerpt(NamedTuple):
    """The part of a page that a call asks for."""

    anchor: str
    cursor: str | None
    find: str | None
    outline: bool


class Page(NamedTuple):
    """What a model can read of one response."""

    url: str
    title: str
    markdown: str
    chunks: Sequence[Chunk]

    @classmethod
    def of(cls, body: Body, template: Template | None, *, links: bool) -> Self:
        """Raises Refusal for an error status or a file without text, and ContentError for a damaged page."""
        if body.response.status == PAYMENT_STATUS:
            raise Refusal("The site asks for payment, and this server never pays. Use another source.")
        if not body.response.is_success:
            status = body.response.status
            advice = "The site may not let crawlers in" if status in (401, 403, 429) else "Check the URL"
            raise Refusal(f"The site answered with the HTTP status {status}. {advice}; try another page.")
        found = chunks.read(body, template, link_targets=links)
        if found.content is None and not body.encoding:
            raise Refusal("That is a file without text, such as an image or an archive. Try another URL.")
        title = (body.document and body.document.title) or (found.content and found.content.headline) or ""
        return cls(body.url, title, found.content.markdown if found.content else body.text, found.chunks)


def describe(page: Page, wanted: Excerpt) -> str:
    """Gives the page, or the section that has the anchor, or the outline of either."""
    header = joined(
        f"URL: {one_line(page.url, MAX_URL_CHARS)}", page.title and f"Title: {one_line(page.title)}"
    )
    text, shown = page.markdown, page.chunks
    if wanted.anchor:
        if not (section := sections.section_at(page.chunks, wanted.anchor)):
            note = "The page's main content has no such anchor, so this is the whole page."
            return joined(note, describe(page, wanted._replace(anchor="")))
        text, shown = "\n\n".join(each.markdown for each in section.chunks), section.chunks
        header += f"\nSection: {sections.path_of(section.headings)}"
        if section.next_anchor:
            header += f"\nThis is one passage of the section. The next is at #{one_line(section.next_anchor)}"
    if wanted.outline:
        return _describe_outline(header, shown, wanted.cursor)
    if not text:
        note = "The page has no text. It may need a browser, which only the user can turn on, with --render."
        return joined(note, as_data(header))
    if len(text) <= MAX_DATA_CHARS and not wanted.cursor:
        return as_data(f"{header}\n\n{text}")
    return _describe_long(header, text, shown, wanted)


def _describe_long(header: str, text: str, of: Sequence[Chunk], wanted: Excerpt) -> str:
    notes = [f"The text has {len(text):,} characters, and this is a part of it."]
    start, overview = 0, ""
    if not wanted.cursor:
        found = _position_of_words(text, wanted.find) if wanted.find else None
        if found is not None:
            start = found
            notes.append("It begins near the words to find.")
        elif wanted.find:
            notes.append("The words to find are not in it, in that order. Try fewer.")
        elif overview := sections.short_outline(of):
            notes.append("For one section, add its #anchor to the url. outline=true lists them all.")
        else:
            notes.append("To begin at some words, give them as find.")
    part = answers.part_of(text, wanted.cursor, MAX_DATA_CHARS - len(overview), first=start)
    data = joined(header, overview and f"Outline:\n{overview}", f"\n{part.text}")
    return joined(" ".join(notes), as_data(data), more(part.next_cursor))


def _position_of_words(text: str, find: str) -> int | None:
    """The start of the first heading that has these words, or else of the first line. Markup is ignored."""
    if not (words := _WORD.findall(find[:MAX_FIND_CHARS])):
        return None
    first = None
    for match in re.finditer(r"[\W_]{0,20}".join(words), text, re.IGNORECASE):
        earliest = max(0, match.start() - CHARS_BEFORE_FOUND)
        start = text.rfind("\n", earliest, match.start()) + 1 or earliest
        if text.startswith("#", start):
            return start
        first = start if first is None else first
    return first


def _describe_outline(header: str, of: Sequence[Chunk], cursor: str | None) -> str:
    if not (outline := sections.outline(of)):
        return "The page has no headings. Call again without outline, for its text."
    part = answers.part_of(outline, cursor)
    note = "For one section, leave out outline, and add its #anchor to the url or give its heading as find."
    return joined(note, as_data(f"{header}\n\n{part.text}"), more(part.next_cursor))
