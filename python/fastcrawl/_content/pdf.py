"""Reads a PDF's text in a process of its own, so that no file can hang or crash its caller."""

import bisect
import importlib.util
import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from fastcrawl import _core
from fastcrawl._content.metadata import parse_date, tidy
from fastcrawl._content.record import Content, Parts, RawChunk, Wanted
from fastcrawl.errors import ContentError

MAX_BYTES = 200_000_000
MAX_MEMORY_BYTES = 1_000_000_000
MAX_CHARS = 20_000_000
TIMEOUT = 60
_SCRIPT = Path(__file__).with_name("pdf_process.py")
_CAUSES = {
    "pdf_damaged": "the PDF is damaged",
    "pdf_locked": "the PDF needs a password",
    "pdf_too_large": "the PDF is beyond the limit on its size, its text or the memory to read it",
    "pdf_timeout": "reading the PDF took too long",
    "pdf_without_text": "the PDF has no text, and may be a scan",
    "pdf_extra_missing": "reading PDFs needs: pip install pypdfium2",
}
LINE_END_HYPHEN = "\ufffe"
STEM_LETTERS = 3
"""A word that agrees for so many letters after the break is evidence: "generate" for "gen-erators"."""

_BREAK = re.compile(rf"\b(\w++){LINE_END_HYPHEN}(?=(\w+)(.?))")
_WORD = re.compile(r"\w+")
_HYPHENATED = re.compile(r"\b(\w++)-(?=(\w+))")
_ENDING = re.compile(r"ings?|ly|ness|[st]ion(?:s|al)?|ments?|it(?:y|ies)|ous|[ae]nce|ful")
"""English endings that are not words, and so cannot be the second half of a compound."""
_CONJUNCTIONS = ("and", "or", "und", "oder")


def read(data: bytes) -> Content:
    """Reads a PDF's text and properties. Raises ContentError, whose name is one of `_CAUSES`."""
    return _read_with_pages(data)[0]


def read_parts(data: bytes, chunk_size: int | None) -> Parts:
    content, pages = _read_with_pages(data)
    return Parts(content, set(), list(_chunks_of(pages, chunk_size)) if chunk_size else ())


def _chunks_of(pages: list[str], size: int) -> Iterator[RawChunk]:
    """Each page is a section, with the anchor that PDF viewers understand."""
    for number, text in enumerate(pages, 1):
        anchor = f"page={number}"
        _, chunks, _ = _core.read_markdown(_core.markdown_of_text(text, False), None, Wanted(chunk_size=size))
        for position, (key, _, _, markdown, _) in enumerate(chunks):
            yield number << 64 | key, anchor, [], markdown, [] if position else [anchor]


def _read_with_pages(data: bytes) -> tuple[Content, list[str]]:
    found = _run(data)
    pages = _resolve_hyphens(found.get("text", "")).split("\f")
    text = "\n\n".join(filter(None, pages)).strip()
    if error := found.get("error") or (not text and "pdf_without_text"):
        raise ContentError(error, _CAUSES[error])
    created = found["created"].removeprefix("D:")
    content = Content(
        text=text,
        markdown=_core.markdown_of_text(text, False),
        headline=tidy(found["title"]) or None,
        author=tidy(found["author"]) or None,
        published=parse_date(f"{created[:4]}-{created[4:6]}-{created[6:8]}"),
        language=_core.settle_language(text, None),
        description=tidy(found["subject"]) or None,
    )
    return content, pages


def _run(data: bytes) -> dict[str, str]:
    if not importlib.util.find_spec("pypdfium2"):
        return {"error": "pdf_extra_missing"}
    if len(data) > MAX_BYTES:
        return {"error": "pdf_too_large"}
    # With -P, the modules beside the script cannot hide those of the standard library.
    command = [sys.executable, "-P", str(_SCRIPT), str(MAX_MEMORY_BYTES), str(MAX_CHARS), str(TIMEOUT)]
    try:
        process = subprocess.run(command, input=data, capture_output=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        return {"error": "pdf_timeout"}
    if process.returncode == 0:
        return dict(json.loads(process.stdout))
    # PDFium stops itself with one of these signals when it gets no more memory.
    is_out_of_memory = -process.returncode in (signal.SIGABRT, signal.SIGTRAP, signal.SIGILL)
    return {"error": "pdf_too_large" if is_out_of_memory else "pdf_damaged"}


def _resolve_hyphens(text: str) -> str:
    """Removes each LINE_END_HYPHEN that only breaks a word, and writes the others as hyphens.

    A PDF does not say which is which. So a hyphen stays unless the document gives evidence.
    """
    if LINE_END_HYPHEN not in text:
        return text
    lower = text.lower()
    words = sorted({match[0] for match in _WORD.finditer(lower)})
    compounds = {match.groups() for match in _HYPHENATED.finditer(lower)}

    def first_word_from(start: str) -> str:
        return words[min(bisect.bisect_left(words, start), len(words) - 1)]

    def only_breaks_word(head: str, tail: str) -> bool:
        if (head, tail) in compounds:
            return False
        stem = head + tail[:STEM_LETTERS]
        has_relative = len(tail) >= STEM_LETTERS and first_word_from(stem).startswith(stem)
        return has_relative or first_word_from(head + tail) == head + tail or bool(_ENDING.fullmatch(tail))

    def mend(match: re.Match[str]) -> str:
        head, tail, after = match.groups()
        if only_breaks_word(head.lower(), tail.lower()):
            return head
        # The hyphen of "pre- and post-war" is followed by a space.
        return f"{head}- " if tail in _CONJUNCTIONS and after == " " else f"{head}-"

    return _BREAK.sub(mend, text).replace(LINE_END_HYPHEN, "-")
