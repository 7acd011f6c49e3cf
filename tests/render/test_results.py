"""What `show`, a mirror, `check` and `remove` make of rendered pages."""

import subprocess
from pathlib import Path

import pytest

from support.archive import assert_is_sound, unpacked
from support.command import COMMAND
from support.command import fastcrawl_in_process as run
from support.server import links, reply

SCRIPT = """fetch(location.pathname + '.json').then(answer => answer.json()).then(words => {
    document.body.innerHTML = `<h1 id=late>${words}</h1><a href="/b#late">b</a> <a href="/b#never">b</a>`})"""


def site(serve):
    shell = "<body><script src=/app.js></script>"
    return serve(
        {
            "/": links("/a", "/b"),
            "/a": reply(f"<title>A</title>{shell}"),
            "/b": reply(f"<title>B</title>{shell}"),
            "/app.js": reply(SCRIPT, type="text/javascript"),
            "/a.json": reply('"SECRET"', type="application/json"),
            "/b.json": reply('"Public"', type="application/json"),
        }
    )


@pytest.mark.both_stores
def test_a_rendered_page_is_shown_mirrored_and_removed_whole(serve, render):
    server = site(serve)
    job = render(server.url, screenshots=True)
    assert "SECRET" not in run("show", f"{server.url}/a").stdout
    assert "SECRET" in run("show", f"{server.url}/a", "--dom").stdout
    assert b"PNG" in subprocess.check_output([*COMMAND, "show", f"{server.url}/a", "--screenshot"])[:4]
    job.export("mirror", format="mirror")
    page = next(Path("mirror").glob("*/a.html")).read_text()
    assert 'href="b.html#late"' in page and "<script" not in page

    assert job.remove("/a$").urls == [f"{server.url}/a", f"{server.url}/a.json"]
    assert b"SECRET" not in unpacked() and SCRIPT.encode() in unpacked()
    assert job.show(f"{server.url}/b").html.css_first("h1").text() == "Public"
    run("verify", "crawl")
    assert_is_sound()


def test_a_check_sees_the_ids_that_scripts_add(serve):
    server = site(serve)
    printed = run(
        "check", server.url, "--render", "always", "--rate", "inf", "--fetchers", 1, status=3
    ).stdout
    assert [line for line in printed.splitlines() if line.startswith("Broken")] == [
        f"Broken: {server.url}/b#never (missing anchor)"
    ]
