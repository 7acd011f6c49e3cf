"""`diff --exit-code` and `recrawl --on-change`."""

import json
import os
import shlex
import signal
import subprocess
import threading
from pathlib import Path

import pytest

import fastcrawl
from support.command import COMMAND
from support.command import fastcrawl_in_process as run
from support.server import links, reply

HOSTILE = "$(touch hacked) `touch hacked`"


def page(title, text):
    return reply(f"<title>{title}</title><main><p>{text}</p></main>")


@pytest.fixture
def site(serve, crawl):
    server = serve(
        {
            "/": links("/tea", "/sale"),
            "/tea": page("Tea", "It costs 2."),
            "/sale": page("Sale", "Half price."),
        }
    )
    crawl(server.url)
    return server


def recrawl(command="cat >> told", status=0):
    return run("recrawl", "crawl", "--all", "--quiet", "--on-change", command, status=status)


def told():
    """Takes the rows that the command has been given, by their paths."""
    rows = [json.loads(line) for line in Path("told").read_text().splitlines()]
    os.remove("told")
    return {row["url"].split("/", 3)[3]: row for row in rows}


def test_the_command_gets_each_change_once_and_only_on_its_input(site):
    recrawl()
    assert not os.path.exists("told")
    site.routes["/tea"] = reply(f"<title>{HOSTILE}</title><p>It costs 3. <a href=/mug>Mug</a>")
    site.routes |= {"/sale": reply("<title>Oops</title>", status=404), "/mug": page("Mug", "Grün.")}
    recrawl('cat >> told; env > seen; echo "$0 $@" >> seen')
    rows = told()
    assert {path: (row["change"], row["title"], row["status"]) for path, row in rows.items()} == {
        "tea": ("changed", HOSTILE, 200),
        "sale": ("gone", "Sale", 404),
        "mug": ("new", "Mug", 200),
    }
    assert "\n-It costs 2.\n+It costs 3." in rows["tea"]["diff"]
    exported = map(json.loads, run("export", "crawl", "--changes").stdout.splitlines())
    assert {(row["url"], row["change"]) for row in exported} == {
        (row["url"], row["change"]) for row in rows.values()
    }
    assert "hacked" not in Path("seen").read_text() and not os.path.exists("hacked")
    recrawl()
    assert not os.path.exists("told")
    assert b"cat >> told" not in b"".join(path.read_bytes() for path in Path("crawl").glob("*.*"))


def test_a_change_is_kept_until_a_command_succeeds(site):
    site.routes["/tea"] = page("Tea", "It costs 3.")
    assert "was not found (exit status 127)" in recrawl("no-such-program-here", status=1).stderr
    site.routes["/sale"] = page("Sale", "Full price.")
    run("recrawl", "crawl", "--all", "--quiet")
    assert "signal 9" in recrawl("kill -9 $$", status=1).stderr
    recrawl()
    rows = told()
    assert rows.keys() == {"tea", "sale"} and "-It costs 2.\n+It costs 3." in rows["tea"]["diff"]


def test_a_change_survives_a_kill_of_the_recrawl(site, start):
    site.routes["/tea"] = page("Tea", "It costs 3.")
    start("recrawl", "--all", "--on-change", "kill -9 $PPID").finish(-signal.SIGKILL)
    recrawl()
    assert told().keys() == {"tea"}


def test_an_interrupted_recrawl_leaves_its_changes_to_the_next(site, start):
    asked, may_answer = threading.Event(), threading.Event()

    def slow_page(hit):
        asked.set()
        may_answer.wait(60)
        return page("Sale", "Full price.")

    site.routes |= {"/tea": page("Tea", "It costs 3."), "/sale": slow_page}
    running = start("recrawl", "--all", "--on-change", "cat >> told")
    assert asked.wait(60)
    running.process.terminate()
    may_answer.set()
    running.finish(143)
    assert not os.path.exists("told")
    recrawl()
    assert told().keys() == {"tea", "sale"}


def test_a_command_need_not_read_its_input(site):
    site.routes["/tea"] = page("Tea", "A long line. " * 10_000)
    recrawl("true")
    recrawl()
    assert not os.path.exists("told")


def test_a_function_gets_the_rows_while_the_job_is_free(serve, crawl):
    server = serve({"/": page("Tea", "It costs 2.")})
    job = crawl(server.url, bodies=False, select={"text": "p"})
    server.routes["/"] = page("Tea", "It costs 3.")
    seen = []

    def on_change(rows):
        seen.extend((row["data"], row["diff"], job.status().state) for row in rows)

    fastcrawl.recrawl(all=True, on_change=on_change)
    assert seen == [({"text": "It costs 3."}, None, "finished")]


def test_only_the_user_can_name_the_command(site):
    assert "takes a command" in recrawl(" ", status=2).stderr
    Path("fastcrawl.toml").write_text('on_change = "touch hacked"')
    assert "on_change" in run("recrawl", "--all", "--trust", status=2).stderr


def test_diff_exits_with_3_only_for_a_change_of_the_last_recrawl(site):
    url = f"{site.url}/tea"
    site.routes["/tea"] = page("Tea", "It costs 3.")
    run("recrawl", "crawl", "--all")
    assert run("diff", "--exit-code", status=3).stdout == run("diff").stdout
    run("diff", url, "--exit-code", status=3)
    run("diff", f"{site.url}/sale", "--exit-code")
    closed_pipe = f"{shlex.join(COMMAND)} diff --exit-code | true"
    assert subprocess.run(["bash", "-o", "pipefail", "-c", closed_pipe]).returncode == 3
    run("recrawl", "crawl", "--all")
    run("diff", "--exit-code")
    run("diff", url, "--exit-code")
    run("diff", url, "--exit-code", "--since", "1h", status=3)
