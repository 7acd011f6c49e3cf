"""The command, with its own private Ray instance."""

import os
import pty
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import COMMAND, export, fastcrawl, fastcrawl_in_process, status_of
from support.server import tree


def test_the_demo_can_be_run_twice():
    assert "240 books in all" in fastcrawl("demo").stdout
    assert "240 books in all" in fastcrawl_in_process("demo").stdout
    assert sum(record["data"] is not None for record in export("demo-crawl")) == 240
    assert "Finished: 264 fetched, 0 failed" in fastcrawl("status", "demo-crawl").stdout
    fastcrawl("export", "demo-crawl", "-o", "out.jsonl")
    assert Path("out.jsonl").read_text() == fastcrawl("export", "demo-crawl").stdout
    head = subprocess.run(f"{' '.join(COMMAND)} export demo-crawl | true", shell=True, capture_output=True)
    assert head.stderr == b""


def test_a_bare_run_works_from_the_file_and_then_resumes(serve):
    server = serve(tree(50))
    Path("fastcrawl.toml").write_text(f'urls = ["{server.url}"]\nrate = inf\nmax_pages = 20\n')
    Path("requests.py").write_text("raise SystemExit('a file in the working folder was imported')")
    script = Path(sys.executable).with_name("fastcrawl")
    first = subprocess.run([script, "run", "--workers", "64"], capture_output=True, text=True)
    assert (first.returncode, first.stdout) == (0, "")
    assert "Stopped at --max-pages: 20 fetched" in first.stderr
    Path("fastcrawl.toml").unlink()
    Path("requests.py").unlink()
    assert "with its --rate inf --workers 64" in fastcrawl_in_process("run", "--max-pages", "none").stderr
    assert (status_of()["state"], len(export()), server.repeats()) == ("finished", 50, 0)
    assert "not the demo's" in fastcrawl("demo", "--job", "crawl", status=2).stderr


def test_a_terminal_gets_a_live_display(serve):
    server = serve(tree(12))
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, "run", server.url], stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    os.close(theirs)
    screen = b""
    with pytest.raises(OSError), open(ours, "rb", buffering=0) as terminal:
        while True:
            screen += terminal.read(4096)
    assert process.wait() == 0
    for words in (
        b"pages/s",
        b"queued",
        b"waiting for",
        b"its rate limit",
        b" left",
        b"Finished: 12 fetched",
    ):
        assert words in screen


def test_a_seed_that_cannot_be_reached_exits_1_with_the_cause():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        errors = fastcrawl_in_process("run", url, "--backoff", "0.05", status=1).stderr
    assert errors.endswith(f"fastcrawl: no seed could be fetched: {url}: connection refused.\n")


@pytest.mark.parametrize(
    ("arguments", "config", "words"),
    [
        (["run"], None, "there is no seed"),
        (["run", "http://[oops"], None, "http://[oops"),
        (["run"], 'urls = ["http://a.test"]\nwokers = 3', "no option 'wokers'; did you mean workers?"),
        (["run"], "urls = [", "not valid TOML"),
        (["run", "http://a.test", "--workers", "0"], None, "--workers must be at least 1"),
        (["run", "http://a.test", "--wokers", "1"], None, "did you mean --workers?"),
        (["run", "http://a.test", "--job", "/proc/crawl"], None, "cannot use /proc/crawl as the job folder"),
        (["run", "http://a.test", "--job", "/dev/null"], None, "it is a file"),
        (["run", "--seeds", "missing.txt", "--job", "a/b"], None, "cannot read missing.txt"),
        (["run", "--seeds", "/dev/null"], None, "holds no URL"),
        (["export", "-o", "a.xlsx"], None, "JSON Lines"),
        (["http://a.test"], None, "did you mean `fastcrawl run http://a.test`"),
    ],
)
def test_a_mistake_gets_one_sentence_before_ray_and_leaves_nothing(arguments, config, words):
    if config:
        Path("fastcrawl.toml").write_text(config)
    errors = fastcrawl(*arguments, status=2).stderr
    assert words in errors
    assert errors.count("\n") == 1
    assert os.listdir() == (["fastcrawl.toml"] if config else [])


@pytest.mark.parametrize("arguments", ["--help", "run --help", "status", "export", "run", "demo --help"])
def test_commands_that_do_not_crawl_import_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments.split()], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "fastcrawl.cli.main" in imported
    assert not imported & {"ray", "requests", "rich", "selectolax"}


def test_crawl_from_a_script_with_no_ray_of_its_own(serve):
    script = f"""
import sys, fastcrawl
job = fastcrawl.crawl(["{serve(tree(5)).url}"], job="shop", rate="inf", quiet=True)
print(len(list(fastcrawl.Job("shop").records())), job.status().state, "ray" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "5 finished False\n"
