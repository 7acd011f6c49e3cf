import importlib.util
import zlib

import pytest

from fastcrawl import ContentError
from fastcrawl._content import pdf as reader
from support.content import locked_pdf, pdf, rendered


def error_of(data):
    with pytest.raises(ContentError) as raised:
        reader.read(data)
    return raised.value.name


def test_text_markdown_and_properties():
    content = reader.read(pdf("# One *line*", "<b>Two</b>"))
    assert content.text == rendered(content.markdown).css_first("p").text() == "# One *line*\n<b>Two</b>"
    assert (content.headline, content.author, content.published) == (
        "Annual report",
        "The Council",
        "2024-02-29",
    )


def test_files_that_cannot_be_read_have_named_errors():
    files = [b"%PDF-1.4 nonsense", b"", locked_pdf(), pdf()]
    assert list(map(error_of, files)) == ["pdf_damaged", "pdf_damaged", "pdf_locked", "pdf_without_text"]


def test_a_small_file_that_needs_much_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(reader, "MAX_MEMORY_BYTES", 200_000_000)
    assert error_of(pdf(stream=zlib.compress(b"BT /F 12 Tf " + b"(a) Tj " * 5_000_000, 1))) == "pdf_too_large"


@pytest.mark.parametrize(
    ("limit", "value", "error"),
    [("MAX_BYTES", 100, "pdf_too_large"), ("MAX_CHARS", 3, "pdf_too_large"), ("TIMEOUT", 0, "pdf_timeout")],
)
def test_limits(monkeypatch, limit, value, error):
    monkeypatch.setattr(reader, limit, value)
    assert error_of(pdf("Some text")) == error


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ContentError, match=r"pip install pypdfium2"):
        reader.read(pdf("Some text"))


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["A well-", "known tide"], "A well-known tide"),
        (["Anglo-", "Saxon"], "Anglo-Saxon"),
        (["Infor-", "mation, and more information"], "Information, and more information"),
        (["We generate with gen-", "erators"], "We generate with generators"),
        (["It is improv-", "ing"], "It is improving"),
        (
            ["We re-", "cover it; to re-cover is not to recover"],
            "We re-cover it; to re-cover is not to recover",
        ),
        (["Both pre-", "and post-war"], "Both pre- and post-war"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_unless_it_only_breaks_a_word(lines, text):
    assert reader.read(pdf(*lines)).text == text
