"""Options that are valid as they are typed, but cannot be what was meant."""

import re
from pathlib import Path

import pytest

from fastcrawl import UsageError
from fastcrawl._settings.sources import read_file, read_options


def read(text, encoding="utf-8"):
    Path("f.toml").write_text(f"# Café\n{text}\n", encoding)
    return read_file("f.toml")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('urls = "https://a.example/, https://b.example/"', 2, "more than one URL"),
        ('urls = """\nhttps://a.example/\nhttps://b.example/\n"""', 2, "more than one URL"),
        ('sitemap = ["https://a.example/a.xml,https://a.example/b.xml"]', 2, "more than one URL"),
        ('urls = ["https://a.example/ main site"]', 2, "more after the URL"),
        ('urls = ["https://a.example/docs # manual"]', 2, "more after the URL"),
        ('urls = "https://ann:p@HUSH#1@a.example/"', 2, "percent-encode"),
        ('proxy = "http://ann:p@HUSH#1@p.example:80"', 2, "percent-encode"),
        (r'exclude = ["\btag\b"]', 2, "single quotes"),
        (r'extract-on = "/a\b"', 2, "single quotes"),
        (r'include = "\d+"', 2, "single quotes"),
        (r'seeds = "lists\new.txt"', 2, "single quotes"),
        ('[login_field]\nuser = "ann"\npassword = "HUSH\\tx"', 4, "single quotes"),
        ('exclude = "tag, login"', 2, "one pattern"),
        ('exclude = "/café crème/"', 2, "write /caf%C3%A9%20cr%C3%A8me/"),
        ('drop_param = "ref,source"', 2, "takes one name"),
        ('[select]\ntitle = "h1"\nexclude = "tag"', 4, "exclude stands below [select]"),
        ('[select]\ntitle = "h1"\n\neach = ".product"', 5, "Move the option above"),
        ('[select]\ntitle = "h1"\njob = "shop"', 4, "Move the option above"),
        ('[select]\ntitle = "h1"\nmax-pages = 5', 4, "Move the option above"),
        ('[header]\nAccept = "*/*"\nscope = "domain"', 4, "below [header]"),
        ('[login_field]\nuser = "ann"\nlogged_in = ".menu"', 4, "below [login_field]"),
        ('[domains."a.example".headers]\nAccept = "*/*"\nexclude = "tag"', 4, "Move the option above"),
        ('[domains."a.example"]\nrate = 1\nexclude = "tag"', 4, "Move the option above"),
        ("workers = 3\nMax_Pages = 5", 3, "did you mean max_pages"),
    ],
)
def test_a_mistake_in_the_file_is_refused_with_its_line(text, line, cause):
    with pytest.raises(UsageError, match=rf"line {line}\b.*{re.escape(cause)}") as refusal:
        read(text)
    assert "HUSH" not in str(refusal.value)


def test_a_field_may_have_the_name_of_an_option():
    fields = 'address = ".address"\njob = "h1.job"\nrate = ".rate"\n"exclude" = "tag"'
    others = '[header]\nuser-agent = "me"\n[login_field]\nlogin = "ann"\n[domains."a.example"]\nrate = 1'
    assert read(f"[select]\n{fields}\n{others}") == {
        "select": ("address=.address", "job=h1.job", "rate=.rate", "exclude=tag"),
        "header": ("User-Agent: me",),
        "login_field": ("login=ann",),
        "domains": {"a.example": {"rate": 1}},
    }


@pytest.mark.parametrize("pattern", [r"\btag\b", "/[^ /é]+$", "(?x) /tag/ \n | /login # é", "my( |%20)file"])
def test_a_pattern_that_can_match_is_accepted(pattern):
    assert read(f"exclude = '''{pattern}'''") == {"exclude": (pattern,)}


def test_a_file_in_a_windows_code_page_is_read_if_its_values_are_ascii():
    assert read("workers = 3", "cp1252") == {"workers": 3}
    with pytest.raises(UsageError, match="line 4 cannot be read; save it as UTF-8"):
        read('[login_field]\nuser = "ann"\npassword = "thé"', "cp1252")


def test_a_keyword_is_checked_too_but_not_what_a_job_has_saved():
    options = {"exclude": ("\btag\b",)}
    with pytest.raises(UsageError, match="control character"):
        read_options(options)
    assert read_options(options, is_saved=True) == options
