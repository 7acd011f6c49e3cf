"""The file of `--proxies`, as people type it."""

from pathlib import Path

import pytest

from fastcrawl import UsageError
from fastcrawl._inputs.proxies import Proxies


def read(text, encoding="utf-8"):
    Path("proxies.txt").write_text(text, encoding)
    return list(Proxies.read((), "proxies.txt").for_https)


@pytest.mark.parametrize(
    "line",
    [
        "p.example:81:ann:w#rd # Paris",
        "p.example:81:ann:w#rd\t# Orléans",
        '"p.example:81:ann:w#rd",',
        "http://p.example:81:ann:w#rd",
        "http://ann:w%23rd@p.example:81  # ann@home",
        "p.example:81:ann:w#rd;;\np.example:81:ann:w#rd;;",
    ],
)
def test_a_password_ends_where_it_was_meant_to(line):
    assert read(line, "cp1252") == ["http://ann:w%23rd@p.example:81"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *((f"http://ann:p@HUSH{sign}1@p.example:80", "percent-encode") for sign in "#?/"),
        ("p.example:80:ann:HUSH Paris", "Put # before a note"),
        ("p.example:80:ann:HUSH\tParis", "Put # before a note"),
        ("p.example:80:ann:HUSH;", "where its password ends"),
        ("p.example:80:ann:HUSH,q.example:80:ann:HUSH", "where its password ends"),
        ("ann:12:34:HUSH@p.example:80", "where its password ends"),
        ("p.example:80:ann:HUSHé", "save it as UTF-8"),
    ],
)
def test_an_unclear_line_is_named_but_not_shown(line, cause):
    with pytest.raises(UsageError, match=f"line 2 .*{cause}") as refusal:
        read(f"a.example:80\n{line}\n", "cp1252")
    assert "HUSH" not in str(refusal.value)
