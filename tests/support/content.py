"""Pages and PDFs for the tests of content."""

import random
import zlib

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

RENDER = MarkdownIt().enable(["table", "strikethrough"]).render
_SENTENCE = (
    "the river town council voted on a plan to mend old bridge after spring floods and many people said that "
    "work would take two years while shops near water must close for most of winter because roads are narrow"
)


def rendered(markdown):
    return LexborHTMLParser(RENDER(markdown))


def prose(seed, words=45):
    """A sentence that no other seed gives."""
    return " ".join(random.Random(seed).choices(_SENTENCE.split(), k=words)).capitalize() + "."


def site_page(content, *, head="", before=""):
    """A page with enough around its content that the model, and not the rule for plain pages, reads it."""
    menu = "".join(f'<li><a href="/topic/{number}">Topic {number}</a></li>' for number in range(25))
    others = "".join(f'<li><a href="/news/{number}">Another story {number}</a></li>' for number in range(8))
    return (
        f"<!doctype html><html><head>{head}</head><body><header><nav><ul>{menu}</ul></nav></header>{before}"
        f'<article>{content}</article><aside class="sidebar"><h3>Popular</h3><ul>{others}</ul></aside>'
        "<footer><p>Copyright 2026 The Gazette. All rights reserved.</p></footer></body></html>"
    )


def pdf(*lines, trailer="", stream=None):
    """A PDF of one page. It has no table of offsets, which readers rebuild."""
    stream = stream or zlib.compress(
        f"BT /F 12 Tf 14 TL 50 700 Td {''.join(f'({line}) Tj T* ' for line in lines)}ET".encode()
    )
    resources = "<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources{resources}>>".encode(),
        b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (len(stream), stream),
        b"<</Title(Annual report)/Author(The Council)/CreationDate(D:20240229101500Z)>>",
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + f"trailer\n<</Root 1 0 R/Info 5 0 R{trailer}>>\n%%EOF\n".encode()


def locked_pdf():
    key = "ab" * 32
    return pdf("Secret", trailer=f"/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>")
