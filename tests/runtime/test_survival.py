"""Real processes are killed, stopped and starved of disk in mid-crawl."""

import contextlib
import ctypes
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from fastcrawl._runtime.plan import Ending, Interruption
from fastcrawl.cli.main import main
from support.command import COMMAND, export, fastcrawl, fastcrawl_in_process, status_of, wait_until
from support.ring import run_ring
from support.server import links, tree

PAGES = 1200
OPTIONS = ["--rate", "inf", "--per-domain", "8", "--fetchers", "2", "--checkpoint-pages", "100"]


class Site:
    """A site that crawls slowly until it is told to hurry, so that no test races the crawl's end."""

    def __init__(self, serve):
        slow, fast = tree(PAGES, latency=0.2), tree(PAGES)
        self.hurry = False
        self.server = serve(lambda hit: (fast if self.hurry else slow)(hit))
        self.command = ["run", self.server.url, *OPTIONS]

    def wait_for_more(self, hits=30):
        goal = len(self.server.hits) + hits
        wait_until(lambda: len(self.server.hits) >= goal)

    def assert_whole(self, job="crawl"):
        expected = [f"{self.server.url}/{number or ''}" for number in range(PAGES)]
        assert sorted(record["url"] for record in export(job) if not record["error"]) == sorted(expected)
        assert status_of(job)["state"] == "finished"

    def finish(self):
        self.hurry = True
        fastcrawl_in_process(*self.command)
        self.assert_whole()


@pytest.fixture
def site(serve):
    return Site(serve)


@pytest.mark.parametrize(
    ("victim", "words"),
    [
        ("ray::Fetcher", "died; another takes over"),
        ("ray::Scheduler", "scheduler died; resuming"),
        ("ray::Store", "store died; resuming"),
        ("ray::RateLimiter", "limiter-0 died; resuming"),
        ("raylet/raylet", "Finished"),
        ("engine_main", "the engine died"),
    ],
)
def test_the_crawl_outlives_any_process(site, start, victim, words):
    run = start(*site.command)
    site.wait_for_more(120)
    run.named(victim)[0].kill()
    site.wait_for_more()
    site.hurry = True
    assert words in run.finish()
    site.assert_whole()
    assert run.processes() == []


def test_a_hung_fetcher_is_replaced(site, start):
    run = start(*site.command)
    site.wait_for_more()
    run.named("ray::Fetcher")[0].suspend()
    site.hurry = True
    assert "stopped answering; another takes over" in run.finish()
    site.assert_whole()
    assert run.processes() == []


def test_restarts_are_bounded(site, crawl, monkeypatch, capsys):
    def crash_soon(plan, report, should_stop, should_abort):
        enough = len(site.server.hits) + 3
        run_ring(plan, report, lambda: len(site.server.hits) >= enough, should_abort)
        return Ending(Interruption.CRASH, "store died")

    with monkeypatch.context() as patch:
        patch.setattr("fastcrawl._runtime.run.run_engine", crash_soon)
        assert main(site.command) == 1
    errors = capsys.readouterr().err
    assert errors.count("store died; resuming") == 5
    assert "gave up after 5 restarts, with the job saved: store died" in errors
    assert status_of()["stop_reason"] == "error"
    site.finish()


def test_a_page_that_kills_fetchers_fails_alone(serve, start):
    def poison(hit):
        run.named("ray::Fetcher")[0].kill()
        return [5]

    others = [f"/{number}" for number in range(20)]
    server = serve({"/": links(*others[:10], "/poison", *others[10:]), "/poison": poison})
    run = start("run", server.url, "--rate", "inf", "--fetchers", "1")
    run.finish()
    errors = {record["url"].removeprefix(server.url): record["error"] for record in export()}
    assert errors == dict.fromkeys(["/", *others]) | {"/poison": "crashed"}


def test_a_kill_of_the_command_and_the_engine_leaves_no_process_where_nothing_reaps_orphans(site, start):
    set_child_subreaper = functools.partial(ctypes.CDLL(None).prctl, 36)
    set_child_subreaper(1)
    try:
        run = start(*site.command)
        site.wait_for_more()
        engine = run.named("engine_main")[0]
        engine.suspend()
        run.process.kill()
        engine.kill()
        run.finish(-signal.SIGKILL)
        wait_until(lambda: not run.processes(), 20)
    finally:
        set_child_subreaper(0)


@pytest.mark.parametrize("whole_tree", [False, True])
def test_kill_9_leaves_no_process_and_the_folder_resumes_elsewhere(site, start, whole_tree):
    run = start(*site.command)
    site.wait_for_more(150)
    others = run.processes()
    scratch = Path(run.named("engine_main")[0].cwd())
    if whole_tree:
        # The engine must get no chance to tidy up.
        run.named("engine_main")[0].suspend()
    run.process.kill()
    for process in others if whole_tree else ():
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    run.finish(-signal.SIGKILL)
    wait_until(lambda: not run.processes(), 20)
    assert (status_of()["state"], status_of()["stop_reason"]) == ("stopped", "killed")
    shutil.move("crawl", "moved é")
    site.hurry = True
    fastcrawl("run", "--job", "moved é")
    site.assert_whole("moved é")
    assert not scratch.exists()


def test_signals_save_and_repeat_nothing(site, start):
    for number, kill, status in [
        (signal.SIGINT, os.killpg, 130),
        (signal.SIGTERM, os.kill, 143),
        (signal.SIGTERM, os.killpg, 143),
        (signal.SIGHUP, os.killpg, 143),
    ]:
        run = start(*site.command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
        site.wait_for_more()
        run.processes()
        kill(run.process.pid, number)
        assert "Interrupted and saved" in run.finish(status)
        assert (run.processes(), Path("crawl/checkpoint.msgpack").exists()) == ([], True)
    site.finish()
    assert site.server.repeats() == 0


@pytest.mark.parametrize("stage", ["engine_main", "gcs_server", "ray::"])
def test_a_signal_during_start_up(site, start, stage):
    run = start(*site.command)
    wait_until(lambda: run.named(stage))
    os.killpg(run.process.pid, signal.SIGINT)
    run.finish(130)
    assert (run.processes(), status_of()["stop_reason"]) == ([], "interrupted")


def test_ctrl_c_in_python_saves_and_then_raises(site):
    script = f"""
import signal, fastcrawl

# A suite that was started in the background passes on an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    fastcrawl.crawl("{site.server.url}")
except KeyboardInterrupt:
    print(fastcrawl.Job("crawl").status().stop_reason)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        site.wait_for_more(3)
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "interrupted\n"


def test_a_second_ctrl_c_does_not_wait_and_loses_nothing(site, start):
    run = start(*site.command)
    site.wait_for_more()
    run.named("ray::Store")[0].suspend()
    run.process.send_signal(signal.SIGINT)
    wait_until(lambda: "Saving" in run.errors())
    run.process.send_signal(signal.SIGINT)
    run.finish(130)
    assert run.processes() == []
    site.finish()


def test_a_live_job_refuses_a_second_run_and_can_be_read(site, start):
    run = start(*site.command)
    site.wait_for_more(60)
    assert f"in use by process {run.process.pid} on" in fastcrawl(*site.command, status=1).stderr
    status = wait_until(lambda: (status := status_of())["domains"] and status["fetched"] and status)
    assert (status["state"], status["stop_reason"], status["domains"][0]["domain"]) == (
        "running",
        None,
        "127.0.0.1",
    )
    assert len(export()) >= status["fetched"]
    site.hurry = True
    run.finish()
    site.assert_whole()


FILL_THE_DISK = """
    set -e
    mkdir disk && mount -t tmpfs -o size=16k none disk
    for size in 16k 120k 200k 400k 700k; do
        mount -o remount,size=$size disk
        "$@" --job disk/job 2>> errors || echo $? >> statuses
    done
    $FASTCRAWL export disk/job > while-full.jsonl
    mount -o remount,size=64m disk
    "$@" --job disk/job
    cp -r disk/job crawl
"""


def test_a_full_disk_stops_the_crawl_and_it_resumes_whole(site):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs a mount namespace, for a small disk")
    site.hurry = True
    environment = os.environ | {"FASTCRAWL": " ".join(COMMAND)}
    subprocess.run(
        [*private, "sh", "-c", FILL_THE_DISK, "sh", *COMMAND, *site.command], env=environment, check=True
    )
    errors = Path("errors").read_text()
    assert (Path("statuses").read_text().split(), errors.count("the disk is full")) == (["1"] * 5, 5), errors
    assert 0 < len([json.loads(line) for line in Path("while-full.jsonl").read_text().splitlines()]) < PAGES
    site.assert_whole()
