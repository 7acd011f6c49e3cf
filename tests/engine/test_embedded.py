"""The embedded engine: when it is chosen, what it leaves in its caller, and when a run leaves it for Ray."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from fastcrawl import Job, UsageError, api
from fastcrawl._engine import engines, process
from fastcrawl._engine.cpu_load import CpuShortage, Load
from fastcrawl._scheduler.progress import DomainProgress, Progress, SeenStats
from fastcrawl._scheduler.scheduler import Scheduler
from fastcrawl._settings import Settings
from support.command import export, fastcrawl, status_of, wait_until
from support.server import tree


@pytest.fixture(autouse=True)
def _without_the_tests_ray(monkeypatch):
    monkeypatch.setattr(engines, "has_ray_session", lambda: False)


@pytest.mark.parametrize(
    ("options", "engine"),
    [
        ({}, "embedded"),
        ({"workers": 16, "fetchers": 1}, "embedded"),
        ({"workers": 17}, "ray"),
        ({"fetchers": 2}, "ray"),
        ({"address": "auto"}, "ray"),
        ({"shard": "1/2"}, "ray"),
        ({"engine": "ray"}, "ray"),
        ({"engine": "embedded", "workers": 64, "shard": "1/2"}, "embedded"),
    ],
)
def test_the_choice_of_an_engine(options, engine):
    assert engines.choose_engine(Settings(**options)) == engine


def test_a_callers_ray_is_used_unless_the_embedded_engine_is_named(monkeypatch):
    monkeypatch.setattr(engines, "has_ray_session", lambda: True)
    assert engines.choose_engine(Settings()) == "ray"
    assert engines.choose_engine(Settings(engine="embedded")) == "embedded"


@pytest.mark.parametrize("options", [{"fetchers": 2}, {"address": "auto"}])
def test_what_cannot_work_embedded_is_refused_before_the_job_is_made(tmp_path, options):
    with pytest.raises(UsageError, match="give --engine ray"):
        api.crawl("http://127.0.0.1:9/", engine="embedded", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_resumed_job_is_judged_by_its_saved_options(serve, crawl):
    crawl(serve(tree(1)).url, fetchers=2)
    assert engines._saved_options({})["fetchers"] == 2


def test_by_default_a_small_crawl_imports_no_ray(serve):
    Path("e.py").write_text(
        "import sys\ndef f(page):\n    print('noise')\n    return {'ray': 'ray' in sys.modules}"
    )
    done = fastcrawl("run", serve(tree(3)).url, "--rate=inf", "--extract=e.py:f", "--quiet")
    assert [record["data"] for record in export()] == [{"ray": False}] * 3
    assert (done.stdout, done.stderr, status_of()["engine"]) == (3 * "noise\n", "", "embedded")


def test_a_status_file_of_version_1_is_from_ray(serve, crawl):
    crawl(serve(tree(1)).url)
    Path("crawl/status.json").write_text('{"version": 1, "stop_reason": "finished", "seen": 1}')
    status = Job("crawl").status()
    assert (status.engine, status.state, status.seen) == ("ray", "finished", 1)


LIBRARY_CALLER = """
import gc, json, logging, os, resource, signal, sys, threading, psutil, fastcrawl

def state():
    own = psutil.Process()
    return [
        own.num_threads(), own.num_fds(), own.children(), os.getcwd(), dict(os.environ), list(sys.path),
        resource.getrlimit(resource.RLIMIT_NOFILE), list(map(signal.getsignal, signal.valid_signals())),
        gc.get_threshold(), gc.get_freeze_count(), logging.getLogger("fastcrawl").level, "ray" in sys.modules,
    ]

def crawl(job):
    status = fastcrawl.crawl(sys.argv[1], job=job, rate="inf", extract=lambda page: {"job": job}).status()
    print(json.dumps([status.engine, status.items]))

resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
before = state()
crawl("first")
assert state() == before, (before, state())
thread = threading.Thread(target=crawl, args=["second"])
thread.start()
thread.join()
"""


def test_a_script_with_no_main_guard_crawls_twice_and_is_left_as_it_was(serve):
    Path("script.py").write_text(LIBRARY_CALLER)
    done = subprocess.run([sys.executable, "script.py", serve(tree(3)).url], capture_output=True, text=True)
    assert list(map(json.loads, done.stdout.splitlines())) == [["embedded", 3]] * 2, done.stderr


def test_while_a_crawl_waits_the_scheduler_gets_few_ticks(serve, crawl, monkeypatch):
    server, ticks, tick = serve(tree(1, latency=1.5)), [], Scheduler.tick
    monkeypatch.setattr(Scheduler, "tick", lambda *args: ticks.append(len(server.pages)) or tick(*args))
    status = crawl(server.url).status()
    assert (status.fetched, len(ticks) < 15 + 3 * status.seconds) == (1, True), ticks


HOLDS_THE_GIL = """
import ctypes, pathlib

def f(page):
    if page.url.endswith("/15"):
        pathlib.Path("hangs").touch()
        ctypes.PyDLL(None).sleep(200)
    return {"url": page.url}
"""


def test_after_a_hang_the_run_goes_on_on_ray_and_only_that_page_is_lost(serve, monkeypatch, capsys):
    Path("e.py").write_text(HOLDS_THE_GIL)
    monkeypatch.setattr(process, "HANG_TIMEOUT", 4.0)
    options = {"rate": "inf", "fetchers": 1, "extract": "e.py:f", "extract_timeout": 2}
    job = api.crawl(serve(tree(16)).url, engine="embedded", **options)
    assert [record.url[-3:] for record in job.records() if not record.data] == ["/15"]
    errors = capsys.readouterr().err
    assert "the engine stopped answering; resuming on Ray." in errors
    assert ("another takes over" in errors, job.status().engine) == (False, "ray")


def test_a_kill_of_the_command_ends_an_engine_whose_gil_is_held(serve, start):
    Path("e.py").write_text(HOLDS_THE_GIL)
    run = start("run", serve(tree(16)).url, "--rate=inf", "--extract=e.py:f")
    wait_until(Path("hangs").exists)
    assert run.processes()
    run.process.kill()
    wait_until(lambda: not run.processes(), 20)


SHORT_OF_CPU = """
import os, sys
from fastcrawl._engine.cpu_load import CpuShortage
from fastcrawl.cli.main import main

os.sched_getaffinity = lambda _: {0, 1}
CpuShortage.calls_for_ray = lambda self, progress: progress.records > 0
sys.exit(main())
"""


@pytest.mark.parametrize(("given", "ended_on"), [("auto", "ray"), ("embedded", "embedded")])
def test_only_an_engine_that_was_not_named_is_left_for_want_of_cpu(serve, given, ended_on):
    server = serve(tree(20, latency=0.1))
    command = [sys.executable, "-c", SHORT_OF_CPU, "run", server.url, "--rate=inf", "--engine", given]
    errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert ("goes on on Ray" in errors, "warning" in errors) == (given == "auto", False)
    assert (status_of()["engine"], len(export()), server.repeats()) == (ended_on, 20, 0)


BUSY = Load(used=1.0, idle=0.9, cores=2)


@pytest.mark.parametrize(
    ("loads", "queued", "domains", "options", "moves"),
    [
        ([BUSY] * 6, 10_000, 2, {}, True),
        ([BUSY] * 6, 10_000, 1, {"rate": float("inf")}, True),
        ([BUSY] * 5, 10_000, 2, {}, False),
        ([BUSY, BUSY, BUSY._replace(used=0.5), BUSY, BUSY, BUSY], 10_000, 2, {}, False),
        ([BUSY._replace(idle=0.3)] * 6, 10_000, 2, {}, False),
        ([BUSY] * 6, 1000, 2, {}, False),
        ([BUSY] * 6, 10_000, 2, {"max_pages": 1000}, False),
        ([BUSY] * 6, 10_000, 2, {"max_time": 15}, False),
        ([BUSY] * 6, 10_000, 1, {}, False),
    ],
    ids=[
        "short",
        "no rate",
        "briefly",
        "with a gap",
        "loaded",
        "nearly done",
        "max pages",
        "max time",
        "rate",
    ],
)
def test_the_move_to_ray_must_pay_for_itself(monkeypatch, loads, queued, domains, options, moves):
    monkeypatch.setattr("fastcrawl._engine.cpu_load._cpu_quota", lambda: 2.0)
    shortage = CpuShortage(Settings(**options))
    busy = [DomainProgress(f"site{number}.test", 0, queued, None, None) for number in range(domains)]
    progress = Progress(0, queued, 0, SeenStats("exact", 0, None, 0.0), {}, [], busy)
    verdicts = [
        shortage.judge(load, progress._replace(records=100 * at), at) for at, load in enumerate(loads)
    ]
    assert verdicts == [False] * (len(loads) - 1) + [moves]
