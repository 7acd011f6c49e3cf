"""A script that reads a PDF from standard input, and writes its text and its properties as JSON.

Its arguments are the limits on its memory in bytes, on the text in characters, and on its time in seconds.
In the text, a form feed stands between two pages.
"""

import json
import re
import resource
import sys

import pypdfium2

_SOFT_HYPHEN = re.compile("\xad(?:\r\n)?")
_LAST_HYPHEN = re.compile("[\x02\ufffe](?:\r\n)?")
"""PDFium puts one of these in the place of a hyphen that ends a line. The output has U+FFFE there."""
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def read(data: bytes, max_chars: int) -> dict[str, str]:
    document = pypdfium2.PdfDocument(data)
    pages = []
    chars = 0
    for page in document:
        text = page.get_textpage().get_text_range()
        page.close()
        chars += len(text)
        if chars > max_chars:
            return {"error": "pdf_too_large"}
        text = _LAST_HYPHEN.sub("\ufffe", _SOFT_HYPHEN.sub("", text))
        pages.append(_CONTROL.sub("", text).strip())
    names = {"title": "Title", "author": "Author", "subject": "Subject", "created": "CreationDate"}
    return {"text": "\f".join(pages)} | {name: _property(document, key) for name, key in names.items()}


def _property(document: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return str(document.get_metadata_value(key))
    except UnicodeError:
        return ""


def main() -> None:
    max_memory, max_chars, timeout = map(int, sys.argv[1:])
    data = sys.stdin.buffer.read()
    # The caller keeps the time. The limit on CPU ends this process if the caller has been killed.
    for kind, limit in (
        (resource.RLIMIT_AS, max_memory),
        (resource.RLIMIT_CPU, timeout + 1),
        (resource.RLIMIT_CORE, 0),
    ):
        _, ceiling = resource.getrlimit(kind)
        allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (allowed, allowed))
    try:
        found = read(data, max_chars)
    except MemoryError:
        found = {"error": "pdf_too_large"}
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        found = {"error": "pdf_locked" if is_locked else "pdf_damaged"}
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
