"""The files of examples/, with a local server in the place of the one that each names."""

import csv
import functools
import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
import zipfile
from collections import Counter, defaultdict
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from selectolax.lexbor import LexborHTMLParser

from fastcrawl import Job
from fastcrawl._demo.shop import BOOKS
from support import opt_outs
from support.archive import assert_is_sound, stored, unpacked
from support.command import fastcrawl, kill_each, wait_until
from support.content import pdf, prose, rendered
from support.members import PASSWORD, Members
from support.server import in_turn, links, reply
from support.shared import ROOT

EXAMPLES = ROOT / "examples"
PYTHON_DOC = Path("/usr/share/doc/python3.11/html")


def run(name, url):
    text = re.sub(r"http://127.0.0.1:8000|https://site.example", url, (EXAMPLES / name).read_text())
    Path(name).write_text(text)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, name] if name.endswith(".py") else ["sh", "-e", name]
    return subprocess.check_output(command, env=os.environ | path, text=True)


def rows_of(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_manual_shows_each_example_as_it_is():
    recipes = (ROOT / "docs" / "recipes.md").read_text()
    assert [path.name for path in EXAMPLES.glob("*.*") if path.read_text() not in recipes] == []


def test_the_shop_to_csv(start):
    shop = start("demo", "--serve", "0")
    Path("shop.py").write_text((EXAMPLES / "shop.py").read_text())
    run("shop_to_csv.sh", wait_until(lambda: re.search(r"http://[\d.:]+(?=/)", shop.errors()))[0])
    found = sorted((row["title"], row["category"], int(row["stock"])) for row in rows_of("books.csv"))
    assert found == sorted((book.title, book.category, book.cents % 23) for book in BOOKS)


@pytest.mark.skipif(not PYTHON_DOC.exists(), reason="python3.11-doc is not installed")
def test_a_manual_to_markdown():
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=PYTHON_DOC)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        run("docs_to_markdown.sh", url := f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    pages = {
        row["url"]: row["markdown"] for row in map(json.loads, Path("docs.jsonl").read_text().splitlines())
    }
    assert len(pages) > 480 and all(text and "Previous topic" not in text for text in pages.values())
    text = pages[f"{url}/library/json.html"]
    assert text.startswith("# ") and "```python3\n>>> import json\n" in text and "| JSON | Python |" in text
    assert f"]({url}/library/pickle.html#module-pickle)" in text

    fastcrawl("export", "docs", "--markdown", "-o", "manual/")
    [site] = Path("manual").iterdir()
    with_code = sorted(path for path in site.rglob("*.html.md") if "<pre" in source_of(path, site))
    for path in random.Random(1).sample(with_code, 20):
        source = LexborHTMLParser(source_of(path, site)).css("[role=main] pre")
        written = rendered(path.read_text().split("\n---\n", 1)[1]).css("pre")
        assert [block.text().strip("\n") for block in written] == [
            block.text().strip("\n") for block in source
        ]


def source_of(markdown_file, site):
    return (PYTHON_DOC / markdown_file.relative_to(site).with_suffix("")).read_text()


def test_a_corpus_for_training_has_every_allowed_page_and_no_refused_one(serve, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    seeds, allowed = opt_outs.serve_sites(serve)
    report = serve({"/": reply(pdf(prose(2, 12), prose(3, 12), prose(4, 12)), type="application/pdf")}).url
    # Two of the seeds refuse, for which the crawl would exit with status 3.
    Path("fastcrawl.toml").write_text('rate = "inf"\nstrict = false')
    run("corpus.sh", " ".join([*seeds, report]))
    found = defaultdict(set)
    for line in run("read_corpus.py", "").splitlines():
        kind, url, *_ = line.split()
        found[kind].add(url)
    assert found["HTML"] == allowed
    assert found["text"] == found["allowed"] | found["unstated"] == {*allowed, f"{report}/"}
    assert found["allowed"] == {f"{seeds[0]}welcome"}
    files = [path.read_bytes() for path in Path("corpus").glob("*/*")]
    assert len(files) == 4 and b"REFUSED" not in b"".join([*files, unpacked("site")])


def test_addresses_from_a_stored_crawl(serve, crawl):
    page = """<meta charset=gbk><p>欢迎来到杭州市西湖区文三路90号，电话 0571-1234。本市第3号通知。
    <footer>地址：<b>北京市</b>海淀区中关村大街27号5层 邮编：100080</footer>"""
    server = serve({"/": reply(page.encode("gbk"))})
    crawl(server.url, job="companies")
    hits = len(server.hits)
    Path("addresses.py").write_text((EXAMPLES / "addresses.py").read_text())
    run("addresses.sh", server.url)
    assert [
        [row[name] for name in ("province", "city", "district", "street")] for row in rows_of("addresses.csv")
    ] == [
        ["浙江省", "杭州市", "西湖区", "文三路90号"],
        ["北京市", "北京市", "海淀区", "中关村大街27号5层"],
    ]
    assert len(server.hits) == hits
    # The library prints a banner when it is imported.
    output = fastcrawl("export", "companies", "--items", "--extract", "addresses.py:addresses").stdout
    assert [json.loads(line)["city"] for line in output.splitlines()] == ["杭州市", "北京市"]


def test_broken_links(serve):
    other = serve({"/ok": links()})
    site = serve({"/": links("/a", "/gone", f"{other.url}/ok"), "/a": links("/gone", f"{other.url}/gone")})
    Path("fastcrawl.toml").write_text(f'allow_address = "{other.url}"')
    run("broken_links.sh", site.url)
    assert [(row["source"], row["target"], row["status"]) for row in rows_of("broken.csv")] == [
        (f"{site.url}/", f"{site.url}/gone", "404"),
        (f"{site.url}/a", f"{site.url}/gone", "404"),
        (f"{site.url}/a", f"{other.url}/gone", "404"),
    ]


def test_a_gbk_site_is_archived_through_a_kill(serve, start):
    def page(number):
        html = f"<meta charset=gbk><title>第{number}页</title>"
        html += f"<link rel=stylesheet href=/样式.css><img src=/图{number}.png>"
        return (html + f"<a href=/{min(number + 1, 29)}>下一页</a>").encode("gbk")

    def route(hit):
        if hit.target.endswith(".css"):
            return reply("body { background: url(/paper.png) }", type="text/css")
        if hit.target.endswith((".png", ".txt")):
            return reply(hit.target, type="image/png")
        return reply(page(int(hit.target[1:] or 0)))

    server = serve(route)
    first = start("run", server.url, "--job", "archive", "--assets", "--rate", "inf")
    wait_until(lambda: len(server.hits) > 30)
    first.kill_all()
    first.finish(-signal.SIGKILL)
    run("archive.sh", server.url)
    assert_is_sound("archive")
    responses = [each for each in stored("archive") if each.kind in ("response", "revisit")]
    assert Counter(each.url for each in responses) == Counter(each.url for each in Job("archive").records())
    assert (len(responses), responses[0].payload) == (30 + 30 + 2, page(0))
    assert "/%E5%9B%BE7.png" in server.targets


def test_a_json_api_with_an_extractor_in_main(serve):
    def route(hit):
        page = int(hit.target.partition("=")[2] or 1)
        answer = {
            "results": [{"id": 2 * page}, {"id": 2 * page + 1}],
            "next": f"?page={page + 1}" if page < 3 else None,
        }
        return reply(json.dumps(answer), type="application/json")

    output = run("json_api.py", serve(route).url)
    assert [line.split()[-1] for line in output.splitlines()] == ["id", *"234567"]


def test_a_post_api_that_is_killed_five_times_gives_each_item_once(serve):
    def route(hit):
        number = json.loads(hit.body)["page"]
        results = [{"id": each} for each in range(10 * number - 10, 10 * number)]
        return reply(json.dumps({"results": results, "pages": 60}), type="application/json")

    server = serve({"/api/search": route})
    Path("post_api.py").write_text(
        (EXAMPLES / "post_api.py").read_text().replace("https://site.example", server.url)
    )
    chance = random.Random(0)
    for requests in sorted(chance.sample(range(1, 55), 5)):
        with psutil.Popen([sys.executable, "post_api.py"]) as script:
            goal = max(requests, len(server.pages) + 1)
            wait_until(lambda goal=goal: len(server.pages) >= goal)
            time.sleep(chance.uniform(0, 0.1))
            kill_each([script, *script.children(recursive=True)])
    run("post_api.py", server.url)
    assert [int(row["id"]) for row in rows_of("results.csv")] == list(range(600))
    assert_is_sound("search")


def test_a_site_behind_a_login(serve, monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    Path("fastcrawl.toml").write_text('rate = "inf"')
    run("login.sh", serve(Members(pages=60)).url)
    assert len(list(Job("members").records())) == len(list(Path("pages").rglob("*.md"))) == 60


def test_a_link_check_in_ci():
    Path("public").mkdir()
    Path("public/index.html").write_text('<a href="https://site.example/#setup">Set up</a>')
    with pytest.raises(subprocess.CalledProcessError, match="status 3"):
        run("check.sh", "https://site.example")
    assert 'message="missing anchor">on public/index.html: "Set up"' in Path("links.xml").read_text()


def test_a_mirror_and_then_a_takedown(serve):
    server = serve(
        {"/": links("/private/a", "/a.zip"), "/private/a": reply("Leak"), "/a.zip": reply("PK", type="a/b")}
    )
    run("mirror.sh", server.url)
    assert sorted(path.name for path in Path("mirror").glob("*/**/*.*")) == ["a.html", "a.zip", "index.html"]
    assert Path("sitemap.xml").read_text().count("<url>") == 2 and zipfile.is_zipfile("site.wacz")
    run("takedown.sh", server.url)
    assert b"Leak" not in unpacked("site") and len(list(Job("site").records())) == 2


def test_an_index_that_cron_keeps_fresh(serve):
    hours = in_turn(*(reply(f"<h1>Shop</h1><p>Opening hours: {hour} to 6.") for hour in (9, 8)))
    sale = in_turn(reply("<h1>Sale</h1><p>Half price."), reply(status=404))
    server = serve({"/": links("/hours", "/sale"), "/hours": hours, "/sale": sale})
    assert "9 to 6" in run("fresh_index.sh", server.url)
    assert "8 to 6" in run("fresh_index.sh", server.url)
    index = {}
    for path in sorted(Path().glob("chunks-*.jsonl")):
        rows = list(map(json.loads, path.read_text().splitlines()))
        index |= {row["id"]: row["markdown"] if row.get("change") != "gone" else None for row in rows}
    assert sorted(row["change"] for row in rows) == ["changed", "gone"]
    kept = {id: markdown for id, markdown in index.items() if markdown}
    assert kept == {chunk.id: chunk.markdown for chunk in Job("docs").chunks()}


def test_what_has_changed(serve):
    server = serve({"/": links("/prices"), "/prices": in_turn(reply("<p>Tea: 2"), reply("<p>Tea: 3"))})
    assert run("changes.sh", server.url).endswith("-Tea: 2\n+Tea: 3\nTea: 3\n")


def test_a_log_of_changes(serve):
    server = serve({"/": in_turn(reply("<p>Tea: 2"), reply("<p>Tea: 3"))})
    run("monitor.sh", server.url)
    row = json.loads(Path("changes.jsonl").read_text())
    assert row["change"] == "changed" and row["diff"].endswith("-Tea: 2\n+Tea: 3")
