import gzip
import json
import random
import zlib
from collections import Counter
from pathlib import Path

import pytest

from fastcrawl import JobError
from fastcrawl._fetcher.parse import assets
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import HttpResponse
from support.archive import assert_is_sound, files_of, stored
from support.command import fastcrawl_in_process
from support.server import by_path, links, redirect, reply, tree

pytestmark = pytest.mark.both_transports

ZIPPED = gzip.compress(b"<title>Zipped</title>")
CHUNKED = reply(content_length=None, content_encoding="gzip", transfer_encoding="chunked")


def responses(server):
    return {
        each.url.removeprefix(server.url): each for each in stored() if each.kind in ("response", "revisit")
    }


@pytest.mark.both_stores
def test_the_stored_headers_agree_with_the_stored_bytes(serve, crawl):
    server = serve(
        {
            "/": links("/chunked", "/short", "/large", "/a", "/moved", "/pdf"),
            "/chunked": CHUNKED + b"%x\r\n%s\r\n0\r\n\r\n" % (len(ZIPPED), ZIPPED),
            "/short": [reply("x" * 100)[:-40]],
            "/large": reply("x" * 2000),
            "/a": redirect("/a/", 301),
            "/a/": reply("A"),
            "/moved": reply("See there", 302, location="/gone"),
            "/pdf": reply("%PDF", type="application/pdf"),
        }
    )
    crawl(server.url, max_size=1000, retries=0)
    assert_is_sound()
    kept = responses(server)
    assert sorted(kept) == ["/", "/a", "/a/", "/chunked", "/gone", "/large", "/moved", "/short"]
    assert all(each.headers["content-length"] == str(len(each.payload)) for each in kept.values())
    assert (kept["/chunked"].payload, "transfer-encoding" in kept["/chunked"].headers) == (ZIPPED, False)
    cut = {
        path: each.fields["WARC-Truncated"] for path, each in kept.items() if "WARC-Truncated" in each.fields
    }
    assert (cut, kept["/moved"].payload) == ({"/short": "disconnect", "/large": "length"}, b"See there")
    requests = {each.fields["WARC-Concurrent-To"]: each for each in stored() if each.kind == "request"}
    (hit,) = (hit for hit in server.hits if hit.target == "/a")
    assert requests[kept["/a"].fields["WARC-Record-ID"]].headers == hit.headers


@pytest.mark.both_stores
def test_an_identical_payload_is_a_revisit_and_reads_the_same(serve, crawl):
    server = serve({"/": links("/a", "/b"), "/a": reply("<p>Same"), "/b": reply("<p>Same", x_mark="b")})
    job = crawl(server.url, per_domain=1)
    revisit = responses(server)["/b"]
    assert (revisit.kind, revisit.payload, revisit.fields["WARC-Refers-To-Target-URI"]) == (
        "revisit",
        b"",
        f"{server.url}/a",
    )
    again = job.records(extract=lambda page: {"text": page.text, "mark": page.headers.get("X-Mark")})
    assert list(again)[-1].data == {"text": "<p>Same", "mark": "b"}


def test_files_are_rotated_and_indexed(serve, crawl, exported, monkeypatch):
    monkeypatch.setattr("fastcrawl._archive.segment_writer.MAX_SEGMENT_BYTES", 10_000)
    monkeypatch.setattr("fastcrawl._fetcher.outbox.FLUSH_ITEMS", 1)
    crawl(serve(tree(60, fanout=1)).url)
    assert len(files_of()) > 3 and all(path.stat().st_size <= 10_000 for path in files_of())
    assert [each.kind for each in stored()].count("warcinfo") == len(files_of())
    exported("-o", "index.cdxj")
    lines = Path("index.cdxj").read_text().splitlines()
    assert (len(lines), sorted(lines)) == (60 + 1, lines)
    for entry in (json.loads(line.split(" ", 2)[2]) for line in lines):
        member = Path("crawl/warc", entry["filename"]).read_bytes()[int(entry["offset"]) :][
            : int(entry["length"])
        ]
        assert f"WARC-Target-URI: {entry['url']}\r\n".encode() in zlib.decompress(member, 31)


def test_what_a_crash_left_beyond_the_last_commit_is_cut_off(serve, crawl):
    server = serve(tree(40))
    crawl(server.url, max_pages=20)
    (path,) = files_of()
    committed = path.read_bytes()
    path.write_bytes(committed + committed[:200])
    unknown = path.with_name(path.name.replace("00000", "00001"))
    unknown.write_bytes(committed[:200])
    crawl(max_pages=None)
    assert_is_sound()
    assert (path.read_bytes(), unknown.exists(), len(responses(server))) == (committed, False, 40)


def test_files_that_were_taken_away_are_missed_only_by_what_reads_them(serve, crawl):
    server = serve(tree(40))
    crawl(server.url, max_pages=20)
    files_of()[0].unlink()
    job = crawl(max_pages=None)
    assert_is_sound()
    assert (job.status().fetched, len(responses(server))) == (40, 20)
    with pytest.raises(JobError, match="Put the job's archive back"):
        list(job.records(select="t=title"))


def test_no_bodies(serve, crawl, exported):
    crawl(serve(tree(2)).url, no_bodies=True)
    assert not Path("crawl/warc").exists()
    exported("--text", status=1)
    assert "without --no-bodies" in exported.errors


@pytest.mark.both_stores
def test_a_large_file_is_spooled_and_comes_back_whole(serve, crawl):
    noise, text = random.Random(1).randbytes(5_000_000), b"words " * 1_000_000
    server = serve(
        {
            "/": links("/noise", "/again", "/text"),
            "/noise": reply(noise, type="a/b"),
            "/again": reply(noise, type="a/b"),
            "/text": reply(gzip.compress(text), type="text/plain", content_encoding="gzip"),
        }
    )
    job = crawl(server.url, content_type="*", per_domain=1)
    assert_is_sound()
    kinds = {path: each.kind for path, each in responses(server).items()}
    assert kinds == {"/": "response", "/noise": "response", "/again": "revisit", "/text": "response"}
    records = list(job.records(extract=lambda page: zlib.crc32(page.body)))[1:]
    assert {record.url.removeprefix(server.url): (record.size, record.data) for record in records} == {
        path: (len(body), zlib.crc32(body))
        for path, body in {"/noise": noise, "/again": noise, "/text": text}.items()
    }
    assert by_path(job)["/again"].duplicate_of == f"{server.url}/noise"
    assert fastcrawl_in_process("verify").stdout.startswith("Sound")


def test_copies_that_two_fetchers_write_at_once_are_stored_once(serve, crawl):
    server = serve(
        lambda hit: links(*range(50)) if hit.target != "/robots.txt" else reply(status=404), hosts=8
    )
    job = crawl(*server.urls, fetchers=2)
    assert_is_sound()
    kinds = Counter(each.kind for each in stored())
    assert (kinds["response"], kinds["revisit"], kinds["request"]) == (1, 8 * 51 - 1, 8 * 51)
    assert {record.data for record in job.records(extract=lambda page: page.text.count("<a "))} == {50}


@pytest.mark.both_stores
def test_results_past_a_page_limit_leave_nothing_in_the_archive(serve, crawl):
    server = serve(tree(40), hosts=4)
    job = crawl(*server.urls, fetchers=2, max_pages=30)
    archived = [each.url for each in stored() if each.kind in ("response", "revisit")]
    assert sorted(archived) == sorted(record.url for record in job.records())


def test_large_bodies_on_ray(serve, crawl_on_ray):
    noise = random.Random(1).randbytes(9_000_000)
    pages = [f"/{number}" for number in range(16)]
    server = serve(
        lambda hit: (
            links(*pages) if hit.target not in pages else reply(noise + hit.target.encode(), type="a/b")
        )
    )
    job = crawl_on_ray(server.url, content_type="*", per_domain=16)
    assert [record.data for record in job.records(extract=lambda page: page.body.startswith(noise))].count(
        True
    ) == 16


@pytest.mark.parametrize(
    ("html", "hrefs"),
    [
        ('<img src=a srcset="b 1x,c,d 2x, e"><img src="data:,x" data-src=f>', "a b c,d e f"),
        ("<picture><source srcset='a 100w , b 200w'></picture><video poster=c src=d>", "a b d c"),
        ("<link rel='Shortcut Icon' href=a><link rel=canonical href=no><script src=b></script>", "a b"),
        (
            "<style>@import 'a'; @import url(b); /* url(no) */ "
            "p { content: 'url(no)'; b: URL( \"c\" ) }</style>",
            "a b c",
        ),
        (
            r"<p style='b: url(a\(1\).png), url(#no); c: image-set(&quot;b&quot; 1x, &quot;c&quot; 2x)'>",
            "a(1).png b c",
        ),
        ("<svg><use href='a#x'/><image xlink:href='b'/></svg><object data=c>", "a#x b c"),
    ],
)
def test_what_a_page_needs(html, hrefs):
    response = HttpResponse(200, {"content-type": ["text/html; charset=utf-8"]}, html.encode())
    assert assets.find(Body("http://a.test/", response)).hrefs == hrefs.split()


def test_assets_come_from_any_host_and_lead_nowhere(serve, crawl):
    png = reply("PNG", type="image/png")
    cdn = serve(
        {
            "/robots.txt": reply("User-agent: *\nDisallow: /barred"),
            "/css/a.css": reply("@import 'b.css'", type="text/css"),
            "/css/b.css": reply("p { background: url(../font) }", type="text/css"),
            "/font": reply("WOFF", type="application/octet-stream"),
            "/old.png": redirect("/new.png"),
            "/new.png": png,
            "/frame": links("/never", head="<img src=/framed.png>"),
        }
    )
    head = f"<link rel=stylesheet href={cdn.url}/css/a.css><iframe src={cdn.url}/frame></iframe>"
    head += "".join(f"<img src={cdn.url}/{name}>" for name in ("old.png", "barred", "ad.gif"))
    site = serve(
        {
            "/": links("/page", "/photo", f"{cdn.url}/old.png"),
            "/page": reply(f"{head}<img src=/photo>"),
            "/photo": png,
        }
    )
    job = crawl(site.url, assets=True, max_depth=1, include="/p", exclude="ad.gif", allow_address=cdn.url)
    records = by_path(job)
    assert sorted(cdn.pages) == [
        "/css/a.css",
        "/css/b.css",
        "/font",
        "/frame",
        "/framed.png",
        "/new.png",
        "/old.png",
    ]
    assert [records[path].size for path in ("/photo", "/font", "/new.png")] == [3, 4, 3]


def test_stylesheets_that_import_without_end(serve, crawl):
    server = serve(lambda hit: reply(f"@import '{hit.target}x'", type="text/css"))
    status = crawl(f"{server.url}/s", assets=True).status()
    assert (status.state, status.skipped) == ("finished", {"too_nested": 1})
