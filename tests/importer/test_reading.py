"""The files that an import reads, whole and damaged."""

import gzip
import io
import os
import random
import threading
import tracemalloc
import zipfile
from pathlib import Path

import pytest

import fastcrawl
from support.command import fastcrawl_in_process, status_of
from support.server import reply
from support.warcs import html, page, record, sha1, titles, write

PAGES = [page(f"/{name}") for name in "abcd"]
PLAIN = b"".join(PAGES)
BY_RECORD = b"".join(map(gzip.compress, PAGES))
ALL = {f"/{name}": f"/{name}" for name in "abcd"}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as package:
        for name, content in members.items():
            package.writestr(name, content)
    return file.getvalue()


FORMS = {
    "plain": PLAIN,
    "by record": BY_RECORD,
    "as a whole": gzip.compress(PLAIN),
    "in blocks": b"".join(gzip.compress(PLAIN[start : start + 97]) for start in range(0, len(PLAIN), 97)),
    "padded": BY_RECORD + bytes(512),
    "without the last line breaks": PLAIN[:-4],
    "wacz": zipped({"archive/a.warc.gz": BY_RECORD, "pages/pages.jsonl": "{}"}),
    "deflated wacz": zipped({"archive/a.warc.gz": gzip.compress(PLAIN)}, zipfile.ZIP_DEFLATED),
    "nested wacz": zipped({"a.wacz": zipped({"archive/a.warc": PLAIN})}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pages_whatever_its_name(form):
    Path("file").write_bytes(FORMS[form])
    result = fastcrawl.import_archives("file")
    assert (result.records, result.faults, titles()) == ({"response": 4}, [], ALL)


def test_a_pipe_is_read():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=(BY_RECORD,), daemon=True).start()
    fastcrawl.import_archives("pipe")
    assert titles() == ALL


BLOCK = reply(html("b"))
BAD_RECORDS = {
    "too long": record("response", "/b", BLOCK, length=len(BLOCK) + 50, block_digest=None),
    "too short": record("response", "/b", BLOCK, length=len(BLOCK) - 20, block_digest=None),
    "huge": record("response", "/b", BLOCK, length=10**15),
    "no length": record("response", "/b", BLOCK, length="many"),
    "block digest": PAGES[1].replace(b"sentence", b"sentince"),
    "payload digest": record("response", "/b", BLOCK, block_digest=None, payload_digest=sha1(b"other")),
    "no version": PAGES[1].replace(b"WARC/1.1", b"WRAC/1.1"),
    "cut header": PAGES[1][:70],
    "no date": record("response", "/b", BLOCK, date="yesterday"),
    "no HTTP": record("response", "/b", b"<p>Hello"),
    "no URL": record("response", "http://[bad", BLOCK),
}


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
@pytest.mark.parametrize("damage", BAD_RECORDS)
def test_a_damaged_record_is_named_and_the_rest_is_read(damage, name):
    offsets = write(name, PAGES[0], BAD_RECORDS[damage], *PAGES[2:])
    result = fastcrawl.import_archives(name)
    assert [fault[:2] for fault in result.faults] == [(name, offsets[1])]
    assert result.damaged == 1 and list(titles()) == ["/a", "/c", "/d"]


@pytest.mark.parametrize("which", [0, 1, 3])
@pytest.mark.parametrize("place", [0, 40, -6])
def test_a_bad_gzip_member_costs_one_record(which, place):
    offsets = write("a.warc.gz", *PAGES)
    content = bytearray(Path("a.warc.gz").read_bytes())
    content[offsets[which + (place < 0)] + place] ^= 0x55
    Path("a.warc.gz").write_bytes(content)
    errors = fastcrawl_in_process("import", "a.warc.gz", status=3).stderr
    assert f"a.warc.gz, offset {offsets[which]}: " in errors and "Damaged records: 1" in errors
    assert list(titles()) == [url for url in ALL if url != list(ALL)[which]]


@pytest.mark.parametrize("form", ["plain", "by record", "as a whole", "wacz"])
def test_a_cut_file_gives_what_it_has_and_the_whole_one_mends_the_job(form):
    end = FORMS[form].index(b"PK\x03\x04", 4) if form == "wacz" else len(FORMS[form])
    Path("file").write_bytes(FORMS[form][: end - 20])
    fastcrawl_in_process("import", "file", status=3)
    assert list(titles()) == ["/a", "/b", "/c"]
    assert [each["kind"] for each in status_of()["problems"]] == ["damaged_records"]
    Path("file").write_bytes(FORMS[form])
    assert fastcrawl.import_archives("file").added == 1
    assert titles() == ALL and status_of()["complete"]


def test_a_wrong_payload_digest_is_named_but_costs_no_page_whose_block_is_sound():
    write("a.warc", page("/a", payload_digest=sha1(b"other")))
    assert fastcrawl.import_archives("a.warc").damaged == 1
    assert list(titles()) == ["/a"]


def test_random_damage_never_gives_a_wrong_page():
    chance = random.Random(1)
    for number in range(27):
        content = bytearray(FORMS[list(FORMS)[number % len(FORMS)]])
        start = chance.randrange(40, len(content))
        content[start : start + chance.randrange(1, 30)] = chance.randbytes(chance.randrange(30))
        Path("a.warc").write_bytes(content)
        try:
            result = fastcrawl.import_archives("a.warc", job=f"job{number}")
        except fastcrawl.UsageError:
            continue
        found = set(titles(f"job{number}").values())
        assert found <= set(ALL)
        assert len(found) == 4 or result.faults or sum(result.records.values()) == 4


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.html", b"<p>WARC/1.1", "holds no WARC record"),
        ("a.warc", b"<p>Not found", "holds no WARC record"),
        ("a.warc.gz", gzip.compress(b"Not found"), "holds no WARC record"),
        ("a.warc", b"", "is empty"),
        ("a.zip", zipped({"a.txt": "a"}), "holds no WARC record"),
        ("a.arc", b"filedesc://a.arc", "warcio recompress"),
        ("a.wet", record("conversion", "/a", b"text"), "types conversion"),
        ("a.warc", None, "no such file"),
    ],
)
def test_a_file_that_is_no_archive_is_refused_and_leaves_no_job(name, content, cause):
    if content is not None:
        Path(name).write_bytes(content)
    assert cause in fastcrawl_in_process("import", name, status=2).stderr
    assert not Path("crawl").exists()


def test_a_huge_record_is_never_in_memory():
    size = 48_000_000
    head = reply(type="video/mp4", content_length=None, transfer_encoding="chunked")
    block = b"".join([head, b"%x\r\n" % size, bytes(size), b"\r\n0\r\n\r\n"])
    Path("a.warc.gz").write_bytes(gzip.compress(record("response", "/film", block), 0))
    tracemalloc.start()
    try:
        (film,) = fastcrawl.import_archives("a.warc.gz").job.records()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (film.size, film.body) == (size, "stored") and peak < size / 3
