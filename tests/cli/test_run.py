"""The command, with its own private Ray instance."""

import contextlib
import os
import pty
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from fastcrawl._runtime.ray import ray_patches as shortcuts
from support.command import COMMAND, export, fastcrawl, status_of, wait_until
from support.server import tree


def test_the_demo_can_be_run_twice():
    for _ in range(2):
        assert "240 books in all" in fastcrawl("demo").stdout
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
    assert "with its --rate inf --workers 64" in fastcrawl("run", "--max-pages", "none").stderr
    assert (status_of()["state"], len(export()), server.repeats()) == ("finished", 50, 0)
    assert "not the demo's" in fastcrawl("demo", "--job", "crawl", status=2).stderr


def test_the_private_instance_is_on_loopback_has_no_probe_and_leaves_nothing(serve, start, tmp_path):
    server = serve(tree(10**6, latency=0.05))
    (home := tmp_path / "home").mkdir()
    run = start("run", server.url, "--rate", "inf", "--quiet", env=os.environ | {"HOME": str(home)})
    wait_until(lambda: len(server.hits) > 5)
    scratch = Path(run.named("engine")[0].cwd())
    # Ray's API server is what probes. Every process here is something else.
    harmless = "ray::", "raylet", "gcs_server", "engine_main", "-I -S", "read line"
    assert not list(scratch.glob("session_*/logs/dashboard.log"))
    connections = []
    for process in run.processes():
        # A spare worker may end at any moment.
        with contextlib.suppress(psutil.NoSuchProcess):
            title = " ".join(process.cmdline()[:3])
            assert not title or any(part in title for part in harmless)
            connections += process.net_connections()
    addresses = {end.ip for each in connections for end in (each.laddr, each.raddr) if end}
    assert any(each.status == psutil.CONN_LISTEN for each in connections)
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert [len(run.named(f"ray::{actor}")) for actor in ("Scheduler", "Store", "RateLimiter")] == [1, 1, 1]
    run.process.send_signal(signal.SIGINT)
    assert run.finish(130) == ""
    assert (run.processes(), list(home.iterdir()), scratch.exists()) == ([], [], False)


def test_ray_still_has_the_private_methods_that_are_replaced(ray_session):
    for module, name in shortcuts.UNWANTED:
        assert f"def {name.rpartition('.')[2]}(" in Path(sys.modules[module].__file__).read_text()
    assert (
        Path(ray_session._private.worker._global_node.get_temp_dir_path()) / "ray_bootstrap_config.yaml"
    ).exists()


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
        errors = fastcrawl("run", url, "--backoff", "0.05", status=1).stderr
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
