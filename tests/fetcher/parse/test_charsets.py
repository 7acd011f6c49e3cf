import re
from pathlib import Path

import pytest

from fastcrawl import _core
from support.server import reply
from support.shared import conformance

REFERENCE = Path("/usr/share/debian-reference")
JAPANESE, KOREAN = "これは日本語の文章です", "이것은 한국어로 쓴 문장입니다"


def titled(text, codec, head=""):
    return f"{head}<title>{text}</title>".encode(codec)


@pytest.mark.parametrize(
    ("content_type", "body", "encoding", "title"),
    [
        ("text/html; charset=gb2312", b"<title>\x87\xf8</title>", "gbk", "國"),
        ("text/html; charset=gbk", titled("𠀀€", "gb18030"), "gbk", "𠀀€"),
        ("text/html", b'<meta charset="big5"><title>\xa4\xa4\xa4\xe5</title>', "big5", "中文"),
        ("text/html; charset=big5", titled("嘅", "big5hkscs"), "big5", "嘅"),
        ("text/html; charset=ks_c_5601-1987", titled("똠방", "cp949"), "euc-kr", "똠방"),
        ("text/html; charset=x-sjis", titled("①髙", "cp932"), "shift_jis", "①髙"),
        ("text/html", titled("é", "utf-8", "<meta charset=utf-8>"), "utf-8", "é"),
        ('text/html;charset="latin1"', b"<meta charset=utf-8><title>\x80</title>", "windows-1252", "€"),
        ("text/html; charset=latin1", titled("é", "utf-16"), "utf-16le", "é"),
        ("text/html; charset=gbk", titled("é", "utf-8-sig"), "utf-8", "é"),
        ("text/html; charset=none", titled("я", "koi8-r", "<meta charset=koi8-r>"), "koi8-r", "я"),
        ("text/html", titled("é", "utf-8", "<meta charset=utf-16>"), "utf-8", "é"),
        ("text/html", titled("я", "cp1251", " " * 5000 + "<meta charset=cp1251>"), "windows-1251", "я"),
        ("text/html", titled("中", "gbk", '<?xml version="1.0" encoding="gbk"?>'), "gbk", "中"),
        ("text/html", titled(JAPANESE, "sjis"), "shift_jis", JAPANESE),
        ("text/html", titled(JAPANESE, "euc-jp"), "euc-jp", JAPANESE),
        ("text/html", titled(JAPANESE, "iso-2022-jp"), "iso-2022-jp", JAPANESE),
        ("text/html", titled(KOREAN, "euc-kr"), "euc-kr", KOREAN),
        ("text/html", titled(KOREAN, "utf-8") + b"\xff", "utf-8", KOREAN),
        (None, b"<!DOCTYPE html><title> a\n b </title><svg><title>c</title></svg>", "windows-1252", "a b"),
    ],
    ids=range(20),
)
def test_a_page_is_decoded_from_its_own_charset(serve, visit, content_type, body, encoding, title):
    page = visit(serve({"/": reply(body, type=content_type)}).url + "/").result
    assert (page.encoding.lower(), page.title) == (encoding, title)


def test_the_cases_of_html5lib():
    cases = [
        case
        for path in sorted(conformance("encoding").glob("*.dat"))
        for case in re.findall(
            rb"^#data\n(.*?)\n#encoding\n(\S+)", path.read_bytes(), re.DOTALL | re.MULTILINE
        )
    ]
    wrong = [
        (data[-200:], name)
        for data, name in cases
        if _core.decode(data, None, True)[1].lower() != name.decode().lower()
    ]
    assert (len(cases), wrong) == (82, [])


@pytest.mark.parametrize("labelled", ["header", "meta", None])
@pytest.mark.parametrize(("language", "codec"), [("zh-cn", "gb18030"), ("zh-tw", "big5")])
def test_debians_chinese_manuals_in_their_legacy_encodings(serve, visit, language, codec, labelled):
    if not (paths := sorted(REFERENCE.glob(f"*.{language}.html"))):
        pytest.skip(f"debian-reference-{language} is not installed")
    routes = {}
    for path in paths:
        text = re.sub(r'<\?xml.*?>|<meta http-equiv="Content-Type".*?>', "", path.read_text("utf-8"))
        text = text.replace("<head>", f"<head><meta charset={codec}>") if labelled == "meta" else text
        content_type = f"text/html; charset={codec}" if labelled == "header" else "text/html"
        routes[f"/legacy/{path.name}"] = reply(text.encode(codec, "xmlcharrefreplace"), type=content_type)
        routes[f"/utf-8/{path.name}"] = reply(path.read_bytes())
    url = serve(routes).url
    legacy, original = (
        [visit(f"{url}/{folder}/{path.name}", follow=False).result.title for path in paths]
        for folder in ("legacy", "utf-8")
    )
    assert legacy == original
    assert len(set(original)) > 12 and not any(title.isascii() for title in original)
