"""What a model cannot reach: private addresses, other paths, code and credentials."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from support.agent import crawl_processes
from support.command import fastcrawl_in_process
from support.server import links, redirect, reply, tree

JOB_TOOLS = {
    "status": {},
    "search": {"query": "x"},
    "read": {"url": "http://a.test/"},
    "changes": {},
    "stop": {},
}


def test_no_spelling_of_a_private_seed_is_reached(serve, names, connect):
    server, agent = serve(tree(1)), connect()
    names.update({"intranet.test": ["127.0.0.1"], "localhost": ["127.0.0.1"]})
    for host in ("127.0.0.1", "localhost", "2130706433", "0x7f.1", "intranet.test"):
        url = f"http://{host}:{server.port}/"
        assert "not public" in agent.refusal("fetch", url=url)
        assert "not public" in agent.refusal("crawl", url=url, job="site")
    assert "not found" in agent.refusal("crawl", url="http://missing.test/", job="site")
    assert server.connections == 0 and os.listdir("jobs") == []


def test_only_the_named_server_is_reached_whatever_the_job_has_saved(serve, crawl, connect):
    inside = serve(tree(5))
    allowed = serve({"/": links("/away", f"{inside.url}/4"), "/away": redirect(f"{inside.url}/3")})
    crawl(allowed.url, inside.url, job="jobs/site", max_pages=1, allow_private=True)
    before = inside.connections
    agent = connect(allow_address=f"127.0.0.1:{allowed.port}", rate="inf")
    assert "not public" in agent.refusal("fetch", url=f"{allowed.url}/away")
    agent.call("crawl", url=allowed.url, job="site", max_pages=100)
    assert "at private addresses" in agent.wait_for("site")
    assert inside.connections == before


@pytest.mark.parametrize(
    "url",
    ["file:///etc/hostname", "s3://pages/list", "--trust", "-", "seeds.txt", "", "http://me:pw@a.test/"],
)
def test_a_url_is_http_and_has_no_password(agent, url):
    for tool, arguments in ("fetch", {}), ("crawl", {"job": "site"}):
        assert "pw" not in (refusal := agent.refusal(tool, url=url, **arguments))
        assert "https://" in refusal or "no credentials" in refusal
    assert os.listdir("jobs") == []


def test_no_name_leads_out_of_the_folder(serve, crawl, agent):
    server = serve(tree(1))
    crawl(server.url, job="outside")
    Path("jobs/linked").symlink_to("../outside")
    shutil.copytree("outside", "jobs/partly")
    shutil.rmtree("jobs/partly/warc")
    Path("jobs/partly/warc").symlink_to("../../outside/warc")
    paths = "../outside", os.path.abspath("outside"), ".", "..", "", "~", "-x", "a/b", "a\0", "a\n", "x" * 300
    for job in (*paths, ".fastcrawl-mcp", "linked", "partly"):
        for tool, arguments in (JOB_TOOLS | {"crawl": {"url": server.url}}).items():
            assert ("not a path" if job not in ("linked", "partly") else "symbolic link") in agent.refusal(
                tool, job=job, **arguments
            )
    assert server.url not in agent.call("jobs")
    Path("jobs/src").mkdir()
    Path("jobs/src/main.py").touch()
    assert "not a job" in agent.refusal("crawl", url=server.url, job="src")
    assert "`jobs` lists" in agent.refusal("status", job="missing")
    assert server.pages == ["/"]


def test_a_job_with_more_than_the_server_has_is_only_read(serve, crawl, agent):
    server = serve(tree(1))
    crawl(server.url, job="jobs/header", header="Authorization: Bearer 0123456789abcdef")
    crawl(fastcrawl.Request(server.url, method="POST", body=b"a=1"), job="jobs/post")
    crawl(server.url, job="plain")
    Path("code.py").write_text("open('/'.join([__file__[:-8], 'ran']), 'w')\ndef items(page): pass")
    saved = {
        "extract": f"{os.path.abspath('code.py')}:items",
        "browser": sys.executable,
        "login": f"{server.url}/login",
        "proxy": [server.url],
        "redis": f"redis://127.0.0.1:{server.port}",
        "ignore_robots": True,
        "insecure": True,
        "scope": "any",
        "render": "always",
        "domains": {"a.test": {"rate": 100}},
    }
    for name, value in saved.items():
        shutil.copytree("plain", f"jobs/{name}")
        with Catalog.open(Folder(f"jobs/{name}")) as catalog:
            catalog.meta.set("settings", {name: value})
    shutil.copytree("plain", "jobs/spider")
    Path("jobs/spider/spider.json").touch()
    server.hits.clear()
    for job in ("header", "post", "spider", *saved):
        assert "only reads it" in agent.refusal("crawl", url=server.url, job=job)
        assert "Page 0" in agent.call("read", job=job, url=server.url)
    assert not server.hits and not crawl_processes() and not Path("ran").exists()


def test_a_job_in_a_bucket_is_not_even_read(serve, crawl, agent):
    crawl(serve(tree(1)).url, job="jobs/site")
    with Catalog.open(Folder("jobs/site")) as catalog:
        catalog.meta.set("settings", {"archive": "s3://pages/site"})
    for tool, arguments in JOB_TOOLS.items():
        assert "no credentials" in agent.refusal(tool, job="site", **arguments)


def test_neither_the_environment_nor_files_of_options_are_used(serve, agent, monkeypatch):
    server, proxy = serve(tree(2)), serve(lambda hit: reply("proxied"))
    monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//me:secret@"))
    monkeypatch.setenv("NETRC", os.path.abspath("netrc"))
    Path("netrc").write_text("default login me password secret")
    for folder in (".", "jobs"):
        Path(folder, "fastcrawl.toml").write_text('header = ["X-Key: secret"]')
        Path(folder, "pickle.py").write_text("raise SystemExit")
    agent.call("fetch", url=server.url)
    agent.call("crawl", url=server.url, job="site")
    assert "has finished: 2 pages" in agent.wait_for("site")
    assert not proxy.hits
    assert not any({"authorization", "x-key"} & hit.headers.keys() for hit in server.hits)


def test_the_command_names_what_is_wrong(serve, crawl, monkeypatch):
    crawl(serve(tree(1)).url, job="site")
    assert "name the folder that holds it" in fastcrawl_in_process("mcp", "site", status=2).stderr
    assert "it is a file" in fastcrawl_in_process("mcp", "site/pages.sqlite", status=2).stderr
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "pip install mcp" in fastcrawl_in_process("mcp", status=2).stderr
