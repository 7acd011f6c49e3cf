"""Real processes are killed, stopped and starved of disk in mid-crawl."""

import ctypes
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fastcrawl._engine.plan import Ending, Interruption
from fastcrawl.cli.main import main
from support.command import COMMAND, export, fastcrawl, fastcrawl_in_process, kill_each, status_of, wait_until
from support.engine import EngineHere
from support.server import links, tree

PAGES = 1200
OPTIONS = ["--rate", "inf", "--per-domain", "8", "--checkpoint-pages", "100"]
ENGINES = {"embedded": ["--engine", "embedded"], "ray": ["--engine", "ray", "--fetchers", "2"]}
both_engines = pytest.mark.parametrize("engine", ENGINES)


class Site:
    """A site that crawls slowly until it is told to hurry, so that no test races the crawl's end."""

    def __init__(self, serve, engine):
        slow, fast = tree(PAGES, latency=0.2), tree(PAGES)
        self.hurry = False
        self.server = serve(lambda hit: (fast if self.hurry else slow)(hit))
        self.command = ["run", self.server.url, *OPTIONS, *ENGINES[engine]]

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
def engine():
    return "ray"


@pytest.fixture
def site(serve, engine):
    return Site(serve, engine)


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


@pytest.mark.parametrize("engine", ["embedded"])
def test_when_the_embedded_engine_dies_the_run_goes_on_on_ray(site, start):
    run = start(*site.command)
    site.wait_for_more(120)
    assert status_of()["engine"] == "embedded"
    run.engine().kill()
    site.wait_for_more()
    site.hurry = True
    assert "warning: the engine died; resuming on Ray." in run.finish()
    site.assert_whole()
    assert (run.processes(), status_of()["engine"]) == ([], "ray")


def test_a_hung_fetcher_is_replaced(site, start):
    run = start(*site.command)
    site.wait_for_more()
    run.named("ray::Fetcher")[0].suspend()
    site.hurry = True
    assert "stopped answering; another takes over" in run.finish()
    site.assert_whole()
    assert run.processes() == []


def test_restarts_are_bounded(site, crawl, monkeypatch, capsys):
    class CrashesSoon(EngineHere):
        def run(self, plan, report, signals, time_left):
            enough = len(site.server.hits) + 3
            super().run(plan, report, signals, lambda: enough - len(site.server.hits))
            return Ending(Interruption.CRASH, "store died")

    with monkeypatch.context() as patch:
        patch.setattr("fastcrawl._engine.engines.EngineProcess", CrashesSoon)
        patch.setattr("fastcrawl._engine.engines.has_ray_session", lambda: False)
        assert main(site.command) == 1
    errors = capsys.readouterr().err
    assert errors.count("store died; resuming on Ray.") == 1
    assert errors.count("store died; resuming.") == 5
    assert "gave up after 5 restarts, with the job saved: store died" in errors
    assert status_of()["stop_reason"] == "error"
    site.finish()


@pytest.mark.parametrize("engine", ["auto", "ray"])
def test_a_page_that_kills_fetchers_fails_alone(serve, start, engine):
    def poison(hit):
        (run.named("ray::Fetcher") or [run.engine()])[0].kill()
        return [5]

    others = [f"/{number}" for number in range(20)]
    server = serve({"/": links(*others[:10], "/poison", *others[10:]), "/poison": poison})
    run = start("run", server.url, "--rate", "inf", "--fetchers", "1", "--engine", engine)
    run.finish()
    errors = {record["url"].removeprefix(server.url): record["error"] for record in export()}
    assert errors == dict.fromkeys(["/", *others]) | {"/poison": "crashed"}


@both_engines
def test_a_kill_of_the_command_and_the_engine_leaves_no_process_where_nothing_reaps_orphans(site, start):
    set_child_subreaper = functools.partial(ctypes.CDLL(None).prctl, 36)
    set_child_subreaper(1)
    try:
        run = start(*site.command)
        site.wait_for_more()
        assert run.processes()
        leader = run.engine()
        leader.suspend()
        run.process.kill()
        kill_each([leader])
        run.finish(-signal.SIGKILL)
        wait_until(lambda: not run.processes(), 20)
    finally:
        set_child_subreaper(0)


@both_engines
@pytest.mark.parametrize("whole_tree", [False, True])
def test_kill_9_leaves_no_process_and_the_folder_resumes_elsewhere(site, start, engine, whole_tree):
    run = start(*site.command)
    site.wait_for_more(150)
    others = run.processes()
    scratch = Path(run.engine().cwd())
    if whole_tree:
        # The engine must get no chance to tidy up.
        run.engine().suspend()
    run.process.kill()
    if whole_tree:
        kill_each(others)
    run.finish(-signal.SIGKILL)
    wait_until(lambda: not run.processes(), 20)
    assert (status_of()["state"], status_of()["stop_reason"]) == ("stopped", "killed")
    shutil.move("crawl", "moved é")
    site.hurry = True
    fastcrawl("run", "--job", "moved é")
    site.assert_whole("moved é")
    assert status_of("moved é")["engine"] == engine
    assert engine == "embedded" or not scratch.exists()


@both_engines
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


@pytest.mark.parametrize(
    ("engine", "stage"), [("embedded", ""), ("ray", "engine_main"), ("ray", "gcs_server"), ("ray", "ray::")]
)
def test_a_signal_during_start_up(site, start, stage):
    run = start(*site.command)
    # The engine starts before the job is open, and a signal at that time leaves no job.
    wait_until(lambda: run.named(stage) and Path("crawl/status.json").exists())
    os.killpg(run.process.pid, signal.SIGINT)
    run.finish(130)
    assert (run.processes(), status_of()["stop_reason"]) == ([], "interrupted")


@both_engines
def test_ctrl_c_in_python_saves_and_then_raises(site, engine):
    script = f"""
import signal, fastcrawl

# A suite that was started in the background passes on an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    fastcrawl.crawl("{site.server.url}", engine="{engine}")
except KeyboardInterrupt:
    print(fastcrawl.Job("crawl").status().stop_reason)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        site.wait_for_more(3)
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "interrupted\n"


@both_engines
def test_a_second_ctrl_c_does_not_wait_and_loses_nothing(site, start):
    run = start(*site.command)
    site.wait_for_more()
    (run.named("ray::Store") or [run.engine()])[0].suspend()
    run.process.send_signal(signal.SIGINT)
    wait_until(lambda: "Saving" in run.errors())
    run.process.send_signal(signal.SIGINT)
    run.finish(130)
    assert run.processes() == []
    site.finish()


@pytest.mark.parametrize("engine", ["embedded"])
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


@both_engines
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
