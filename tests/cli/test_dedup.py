import gzip
import json
import subprocess
from pathlib import Path

import pytest

from fastcrawl._inputs import lines
from support.command import COMMAND, fastcrawl

TEXT = "http://a.com/é\n\n# note\nHTTP://A.com/é/?utm_id=1\nnonsense\n  http://b.com/?ref=1  \nhttp://b.com/"
NEW = "http://a.com/é\nhttp://b.com/?ref=1\nhttp://b.com/\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{TEXT}".encode("utf-16-be"),
        gzip.compress(TEXT.encode()),
    ],
    ids=["plain", "bom", "cr", "utf-16", "utf-16-be", "gzip"],
)
def test_a_list_as_people_save_it(content, monkeypatch):
    Path("urls").write_bytes(content)
    with open("urls") as file:
        done = fastcrawl("dedup", stdin=file)
    assert done.stdout == NEW
    assert done.stderr.splitlines() == [
        "standard input, line 5: not a URL: nonsense",
        "3 new of 4 URLs; 1 dropped as seen; lines that are not URLs: 1",
    ]
    whole = list(lines.numbered_lines("urls"))
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1)
    assert list(lines.numbered_lines("urls")) == whole


def test_several_files_share_one_set_and_the_key_options():
    Path("a").write_text(TEXT)
    Path("b").write_text("http://b.com/?ref=2\nhttp://a.com/é/\n")
    done = fastcrawl("dedup", "a", "b", "--drop-param", "ref", "--keep-trailing-slash", "--dedup", "bloom")
    assert done.stdout == "http://a.com/é\nHTTP://A.com/é/?utm_id=1\nhttp://b.com/?ref=1\n"


def test_notes_are_left_out_and_unclear_lines_are_named():
    text = 'http://a.com/ main\nhttp://a.com/\tagain\n"http://b.com/",\nhttp://c.com/x y\nhttp://d.com/é\n'
    Path("urls").write_bytes(text.encode("cp1252"))
    done = fastcrawl("dedup", "urls")
    assert done.stdout == "http://a.com/\nhttp://b.com/\nhttp://c.com/x y\n"
    assert "line 4: kept as it is" in done.stderr and "line 5: not in UTF-8" in done.stderr


def test_it_streams():
    with subprocess.Popen([*COMMAND, "dedup", "--quiet"], stdin=-1, stdout=-1, bufsize=0) as process:
        for url in (b"http://a.com/1\n", b"http://a.com/2\n"):
            process.stdin.write(url)
            assert process.stdout.readline() == url


def test_an_endless_line_is_reported_and_the_rest_goes_on():
    done = fastcrawl("dedup", input=f"http://a.com/{'x' * 5_000_000}\nhttp://b.com/\n")
    assert done.stdout == "http://b.com/\n"
    assert "line 1: not a URL: (too long) http://a.com/xx" in done.stderr


def test_bad_input_names_its_cause():
    Path("cut.gz").write_bytes(gzip.compress(TEXT.encode())[:-9])
    assert "cut short" in fastcrawl("dedup", "cut.gz", status=2).stderr
    assert "cannot read missing" in fastcrawl("dedup", "missing", status=2).stderr
    assert "no line is a URL" in fastcrawl("dedup", input="a.com\n", status=2).stderr
    assert "more memory than there is" in fastcrawl("dedup", "--capacity", "1e15", input="", status=1).stderr


def test_the_bench_measures_a_real_filter():
    figures = json.loads(fastcrawl("bench", "dedup", "--urls", "120k", "--json").stdout)
    assert (figures["urls"], figures["false_negatives"], figures["unseen_urls"]) == (120_000, 0, 5_000_000)
    assert 0.007 < figures["false_positive_rate"] <= 0.01
    assert 1.2 < figures["bytes_per_url"] < 1.28
