"""`Appearance`: what exports show of one version of a page. `recrawl` compares it, and `diff` prints it."""

import json
import re
from typing import NamedTuple, Self

from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._content import responses, structured
from fastcrawl._content.html_page import Selectors, Template
from fastcrawl._content.record import METADATA_FIELDS, Content
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._recrawl.noise import Clock, differ_only_by_clock, is_only_clock, without_tokens
from fastcrawl.errors import ContentError

MAX_CLOCK_LINE_CHARS = 100
_READ_HEADERS = ("content-type", "content-language", "link", "x-robots-tag")
_UNREAD_ATTRIBUTES = (
    ('input[type="hidden" i]', "value"),
    ('meta[name*="csrf" i]', "content"),
    ("script", "src"),
    ("", "nonce"),
)
_PLAIN_COMMENT = re.compile('<!--[^<>"$]*-->')
"""React marks the parts that it streams by comments with a dollar sign."""


class Appearance(NamedTuple):
    """What exports show of one version of a page, apart from its items, which the job stores."""

    content: list[str]
    """The lines of the main content in Markdown, or else of the text."""
    fields: list[str]
    """The lines that give the title, `noindex`, the metadata and the structured data."""
    clock: Clock

    @classmethod
    def of(cls, body: Body, template: Template | None, fetched_at: str) -> Self:
        response, clock = body.response, Clock.of(body, fetched_at)
        if not response.is_success:
            return cls(
                [f"(status {response.status}) {response.header('location') or ''}".rstrip()], [], clock
            )
        try:
            content, _ = responses.read(body, Selectors(), template)
        except ContentError:
            content = None
        text = content.markdown if content else body.text if body.encoding else ""
        return cls(text.splitlines(), _fields(body, content), clock)

    def differs_from(self, earlier: Self) -> bool:
        """Whether it differs by more than tokens in links, and text such as "Generated in 0.2 s"."""
        if (earlier.content, earlier.fields) == (self.content, self.fields):
            return False
        old, new = earlier._compared_lines(), self._compared_lines()
        return len(old) != len(new) or not all(
            differ_only_by_clock(
                without_tokens(old_line, earlier.clock.fetched_at),
                earlier.clock,
                without_tokens(new_line, self.clock.fetched_at),
                self.clock,
            )
            for old_line, new_line in zip(old, new, strict=True)
            if old_line != new_line
        )

    def _compared_lines(self) -> list[str]:
        """The lines without those of clock text, which the template has only while pages agree on them."""
        lines: list[str] = []
        for line in self.content + self.fields:
            if len(line) > MAX_CLOCK_LINE_CHARS or not is_only_clock(line):
                lines.append(line)
            elif lines[-1:] == [""]:
                lines.pop()
        return lines


def surely_appear_alike(old: Body, new: Body) -> bool:
    """Whether two pages differ only where no reader of content looks, as in a CSRF token. It is quick."""
    if not old.document or not new.document:
        return False
    heads = [
        (body.url, body.response.status, body.encoding, [*map(body.response.headers.get, _READ_HEADERS)])
        for body in (old, new)
    ]
    return heads[0] == heads[1] and _read_markup(old.utf8) == _read_markup(new.utf8)


def _read_markup(utf8: bytes) -> str:
    tree = LexborHTMLParser(utf8)
    for selector, attribute in _UNREAD_ATTRIBUTES:
        for node in tree.css(f"{selector}[{attribute}]"):
            node.attrs[attribute] = ""
    for script in tree.css('script:not([type*="json" i]):not([type*="math" i])'):
        if script.child:
            script.child.decompose()
    return _PLAIN_COMMENT.sub("<!---->", tree.html or "")


def _fields(body: Body, content: Content | None) -> list[str]:
    fields: dict[str, object] = {
        "status": body.response.status,
        "content_type": body.media_type,
        "title": body.page.title,
        "noindex": body.page.noindex or None,
    }
    if content:
        fields |= {name: getattr(content, name) for name in METADATA_FIELDS}
    if not body.encoding:
        payload = body.response.body or b""
        digest = _core.warc_digest(payload)
        fields["file"] = f"{len(payload):,} bytes, {digest}"
    fields["structured"] = structured.read(body)
    lines = (
        f"{name}: {json.dumps(value, indent=1, ensure_ascii=False)}"
        for name, value in fields.items()
        if value is not None
    )
    return "\n".join(lines).split("\n")
