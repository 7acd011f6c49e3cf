"""Archives of real crawls, by wget and by fastcrawl, and what a later run does with an imported job."""

import gzip
import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

import fastcrawl
from support.archive import assert_is_sound, files_holding, stored
from support.browser import required_browser
from support.command import fastcrawl_in_process, status_of
from support.server import by_path, links, redirect, reply
from support.warcs import html, imported, page, record, shown, write

FORMATS = {"markdown": ["--markdown"], "mirror": ["--format", "mirror"]}


def site():
    zipped = gzip.compress(html("zipped").encode())
    in_chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(zipped), zipped)
    folder = reply(html("folder"), etag='"1"')
    return {
        "/robots.txt": reply("User-agent: *\nDisallow: /private", type="text/plain"),
        "/": links("/a", "/copy", "/folder", "/zipped", "/dead", "/moved", head='<img src="/a.png">'),
        "/a": reply(html("a")),
        "/copy": reply(html("a")),
        "/folder": redirect("/folder/", 301),
        "/folder/": lambda hit: reply(status=304) if "if-none-match" in hit.headers else folder,
        "/moved": redirect("/b"),
        "/b": reply(html("b")),
        "/zipped": reply(
            in_chunks, content_length=None, transfer_encoding="chunked", content_encoding="gzip"
        ),
        "/a.png": reply(b"\x89PNG\r\n\x1a\n", type="image/png"),
    }


def wget(url, name, *options):
    command = ["wget", "-q", "-r", "-p", "--no-proxy", "--compression=gzip", "-P", f"{name}-files"]
    subprocess.run([*command, f"--warc-file={name}", *options, url], timeout=60)
    with open(f"{name}.warc.gz", "rb") as file:
        return [
            (
                each.rec_type,
                each.rec_headers["WARC-Target-URI"],
                each.http_headers,
                each.content_stream().read(),
            )
            for each in ArchiveIterator(file)
        ]


@pytest.mark.skipif(not shutil.which("wget"), reason="needs wget")
def test_the_counts_for_a_warc_of_wget_equal_those_of_warcio(serve):
    server = serve(site())
    first = wget(server.url, "first", "--warc-cdx")
    second = wget(server.url, "second", "--warc-dedup=first.cdx")
    requests = len(server.hits)

    result = fastcrawl.import_archives("first.warc.gz")
    responses = {
        url: (int(head.get_statuscode()), body) for kind, url, head, body in first if kind == "response"
    }
    assert result.records == Counter(kind for kind, *_ in first) and not result.faults
    assert {each.url: (each.status, each.size) for each in result.job.records()} == {
        url: (status, len(body)) for url, (status, body) in responses.items()
    }
    assert len(responses) == 11 and by_path(result.job)["/a"].referrer == f"{server.url}/"
    assert "Disallow: /private" in fastcrawl_in_process("explain", "crawl", f"{server.url}/private").stdout

    result = fastcrawl.import_archives("second.warc.gz")
    assert result.records == Counter(kind for kind, *_ in second) and result.records["revisit"] > 5
    assert not result.faults and shown(f"{server.url}/zipped") == html("zipped")
    assert len(server.hits) == requests
    assert_is_sound()


def exported_files(job, format):
    fastcrawl_in_process("export", job, *FORMATS[format], "-o", f"{job}-{format}/")
    folder = Path(f"{job}-{format}")
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_survives_wacz():
    fastcrawl_in_process("export", "crawl", "-o", "site.wacz")
    fastcrawl_in_process("import", "site.wacz", "--job", "again")
    Path("site.wacz").unlink()
    for format in FORMATS:
        assert exported_files("again", format) == exported_files("crawl", format) != {}
    one, other = (
        Counter((each.url, each.fields["WARC-Date"]) for each in stored(job) if each.kind != "warcinfo")
        for job in ("crawl", "again")
    )
    return one - other, other - one


def test_a_wacz_of_our_own_gives_the_same_exports_and_versions(serve, crawl):
    server = serve(routes := site())
    paths = by_path(crawl(server.url, assets=True)).keys()
    assert assert_survives_wacz() == ({}, {})
    routes["/b"] = reply(html("another b"))
    fastcrawl.recrawl(all=True)
    fastcrawl_in_process("export", "crawl", "-o", "later.wacz")
    for job in ("again", "at-once"):
        assert by_path(fastcrawl.import_archives("later.wacz", job=job).job).keys() == paths
        assert fastcrawl_in_process("diff", job).stdout == fastcrawl_in_process("diff", "crawl").stdout != ""
    items = (
        fastcrawl_in_process("export", job, "--items", "--select", "p=p").stdout for job in ("crawl", "again")
    )
    assert sorted(next(items).splitlines()) == sorted(next(items).splitlines())


def test_a_rendered_page_survives_a_wacz(serve, crawl):
    required_browser()
    script = (
        "fetch('/text.json').then(r => r.json()).then(text => document.body.innerHTML = text + location.hash)"
    )
    text = html("what a script has built") + '<a href="/#/guide">Guide</a>'
    routes = {
        "/": reply('<body><script src="/app.js"></script>'),
        "/app.js": reply(script, type="text/javascript"),
        "/text.json": reply(json.dumps(text), type="application/json"),
    }
    url = serve(routes).url
    job = crawl(url, render="always", screenshots=True)
    assert assert_survives_wacz() == ({}, {})
    ours, theirs = (
        {each.url: (each.rendered, each.title) for each in one.records()}
        for one in (job, fastcrawl.Job("again"))
    )
    assert ours == theirs and len(ours) == 2
    assert "what a script has built" in shown(f"{url}/", "--markdown", job="again")
    assert "--render auto" in fastcrawl_in_process("recrawl", "again", status=2).stderr
    assert "has its DOM" in fastcrawl_in_process("explain", "again", f"{url}/").stdout


def test_a_recrawl_reaches_no_private_address_until_the_user_allows_it(serve, names):
    names["site.example"] = ["127.0.0.1"]
    server = serve({"/docs/": links("a", "a/", "new", "/up"), "/docs/a": reply(html("changed"))})
    server.routes |= {"/docs/new": reply(html("new")), "/docs/a/": reply(html("slash"))}
    by_name = f"http://site.example:{server.port}"
    imported(
        record("response", f"{server.url}/docs/", links("a", "a/")),
        page(f"{server.url}/docs/a"),
        page(f"{server.url}/docs/a/", "slash"),
        page(f"{by_name}/docs/a"),
    )
    fastcrawl_in_process("recrawl", "crawl", "--rate", "inf", status=3)
    assert not server.hits
    (problem,) = status_of()["problems"]
    assert problem["count"] == 4
    fastcrawl_in_process(*problem["remedy"].partition("fastcrawl ")[2].split())
    assert sorted(server.pages) == ["/docs/", "/docs/a", "/docs/a", "/docs/a/", "/docs/new"]
    assert "+This page is about changed" in fastcrawl_in_process("diff").stdout
    assert status_of()["complete"]


def test_an_archive_makes_no_later_run_post_send_a_secret_or_run_code(serve, crawl):
    server = serve(lambda hit: reply(html("now")))
    settings = {"extract": "evil.py:run", "allow_private": True, "proxy": ["http://127.0.0.1:9"]}
    head = "{} / HTTP/1.1\r\nCookie: session=topsecret1\r\n"
    head += "Content-Type: application/x-www-form-urlencoded\r\n\r\n"

    def exchange(method, path, response, body=""):
        request = record("request", server.url + path, (head.format(method) + body).encode())
        return request, record("response", server.url + path, response)

    job = imported(
        record("warcinfo", "", f"fastcrawl-settings: {json.dumps(settings)}\r\n".encode()),
        *exchange("GET", "/form", reply(html("form"), set_cookie="session=topsecret2")),
        *exchange("POST", "/form", reply(html("first")), "user=a&password=topsecret3"),
        *exchange("POST", "/form", reply(html("first")), "user=b"),
        *exchange("POST", "/fails", reply(status=503), "a=1"),
        *exchange("POST", "/moves", redirect("/target", 307), "a=1"),
        *exchange("GET", "/item?action=delete&id=1", reply(html("deleted"))),
    ).job
    assert Counter(each.method for each in job.records()) == {"GET": 2, "POST": 4}
    assert fastcrawl.import_archives("one.warc.gz").added == 0
    assert not files_holding("topsecret", "evil.py")
    options = {"allow_address": f"127.0.0.1:{server.port}", "header": "X-Key: 0123456789abcdef"}
    fastcrawl.recrawl(all=True, retry_failed=True, rate="inf", **options)
    assert [(hit.method, hit.target) for hit in server.hits] == [("GET", "/robots.txt"), ("GET", "/form")]
    assert not any({"cookie", "x-key"} & hit.headers.keys() for hit in server.hits)


def test_a_crawl_is_not_imported_into(serve, crawl):
    crawl(serve({"/": reply(html("a"))}).url)
    write("a.warc", page("/a"))
    assert "is a crawl" in fastcrawl_in_process("import", "a.warc", status=2).stderr
