"""How the ring starts on Ray, and what a crawl says of the CPU."""

import signal
from pathlib import Path

import pytest

from fastcrawl import api
from fastcrawl._display.plain import PlainDisplay
from fastcrawl._engine import process
from fastcrawl._engine.tracker import Tracker
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.status import RunReport
from fastcrawl._model.lease import Heartbeat
from fastcrawl._scheduler.placement import FetcherRegistry
from fastcrawl._scheduler.progress import Progress, SeenStats
from support.command import export, fastcrawl, kill_each, status_of, wait_until
from support.server import tree

OBSERVER = """
import contextlib, os, random, sys, psutil, ray

def observe(page):
    family = ""
    for process in psutil.Process().parent().parent().children(recursive=True):
        # A spare worker may end at any moment.
        with contextlib.suppress(psutil.NoSuchProcess):
            family += " ".join(process.cmdline()[:3])
    return {
        "pid": os.getpid(),
        "chances": [random.random(), ray.WorkerID.from_random().hex()],
        "is_forked": sys.orig_argv[1] == "-c",
        "is_lean": "pyarrow" not in sys.modules and "Agent" not in family,
    }
"""


def test_workers_are_forked_and_share_no_random_numbers(serve):
    Path("observe.py").write_text(OBSERVER)
    fastcrawl(
        "run", *serve(tree(5), hosts=4).urls, "--rate=inf", "--fetchers=2", "--extract=observe.py:observe"
    )
    items = [record["data"] for record in export()]
    assert (
        len({item["pid"] for item in items}),
        {(item["is_forked"], item["is_lean"]) for item in items},
    ) == (2, {(True, True)})
    assert len({chance for item in items for chance in item["chances"]}) == 2 * len(items) == 40


def test_without_the_fork_server_workers_start_as_usual(serve, start):
    server = serve(tree(30))
    run = start("run", server.url, "--engine=ray", "--fetchers=1", "--limiters=1", "--rate=10")
    wait_until(lambda: len(server.hits) > 3)
    engine, *forks = run.named("engine_main")
    (fork_server,) = set(forks) & set(engine.children())
    kill_each([fork_server, *run.named("ray::Fetcher")])
    errors = run.finish()
    assert ("another takes over" in errors, "resuming" in errors, status_of()["fetched"]) == (True, False, 30)


def test_if_the_patches_fail_ray_is_started_without_them(serve, monkeypatch, capsys):
    sabotage = "from fastcrawl._engine.ray import ray_patches as p; p._raylet_command = lambda *_: ['/none']"
    monkeypatch.setattr(process, "_MAIN", f"{sabotage}; {process._MAIN}")
    monkeypatch.setattr("fastcrawl._engine.engines.has_ray_session", lambda: False)
    assert api.crawl([serve(tree(3)).url], engine="ray", fetchers=1).status().fetched == 3
    assert "Ray did not start" in capsys.readouterr().err


def test_a_start_that_hangs_is_given_up_and_made_again(serve, monkeypatch, capsys):
    # No worker is ever born, and Ray waits for them.
    sabotage = "import time, fastcrawl._engine.ray.forkserver as f; f._serve = lambda *_: time.sleep(200)"
    monkeypatch.setattr(process, "_MAIN", f"{sabotage}; {process._MAIN}")
    monkeypatch.setattr(process, "PATCHED_START_TIMEOUT", 4.0)
    monkeypatch.setattr("fastcrawl._engine.engines.has_ray_session", lambda: False)
    assert api.crawl([serve(tree(3)).url], engine="ray", fetchers=1).status().fetched == 3
    assert capsys.readouterr().err.count("Ray did not start in 4 seconds; resuming") == 1


SLOW_FIRST_START = """
import os, time
from fastcrawl._engine import actors, handles

handles.START_TIMEOUT = 4.0
start = actors.Scheduler._start

def slow_start(self, name):
    self._lock_as_writer(name)
    self._lock_as_writer = lambda name: None
    until = time.monotonic() + (0 if os.path.exists({marker!r}) else 7)
    open({marker!r}, "w").close()
    while time.monotonic() < until:
        {step}
    start(self, name)

actors.Scheduler._start = slow_start
"""


@pytest.mark.parametrize(("step", "restarts"), [("pass", 0), ("time.sleep(200)", 1)], ids=["busy", "hung"])
def test_a_long_start_is_waited_for_while_it_works(serve, monkeypatch, capsys, tmp_path, step, restarts):
    patch = SLOW_FIRST_START.format(marker=str(tmp_path / "started"), step=step)
    # The patch imports Ray, so it must run after the engine has set Ray's environment.
    prelude = (
        "from fastcrawl._engine.ray import ray_patches as p; skip = p.skip_services; "
        f"p.skip_services = lambda: (skip(), exec({patch!r}, {{}}))"
    )
    monkeypatch.setattr(process, "_MAIN", f"{prelude}; {process._MAIN}")
    monkeypatch.setattr("fastcrawl._engine.engines.has_ray_session", lambda: False)
    assert api.crawl([serve(tree(3)).url], engine="ray", fetchers=1).status().fetched == 3
    assert capsys.readouterr().err.count("scheduler stopped answering; resuming") == restarts


def test_a_crawl_says_when_the_cpu_is_its_limit(serve, start):
    Path("busy.py").write_text("def spin(page):\n    sum(range(2_000_000))\n")
    run = start("run", serve(tree(10**6)).url, "--rate=inf", "--fetchers=1", "--extract=busy.py:spin")
    wait_until(lambda: getattr(RunReport.read(Folder("crawl")), "short_of_cpu", None) == "fetchers")
    run.process.send_signal(signal.SIGINT)
    run.finish(130)
    assert "CPU" not in fastcrawl("run", "--rate=2", "--max-time=1s").stderr


@pytest.mark.parametrize(
    ("limits", "advice"),
    [
        ([None, "fetchers", "fetchers"], "--transport native"),
        (["store", "store", None], "several jobs"),
        ([None, None, "fetchers"], None),
    ],
)
def test_the_summary_names_what_was_the_limit_for_most_of_the_run(serve, crawl, capsys, limits, advice):
    job = crawl(serve(tree(1)).url)
    tracker = Tracker(Folder("crawl"), 0, 1, [], is_new=False)
    for limit in limits:
        tracker.update(Progress(1, 0, 1, SeenStats("exact", 0, None, 0.0), {}, [], [], short_of_cpu=limit))
    tracker.finish("finished")
    capsys.readouterr()
    PlainDisplay().end(job.status(), {})
    said = [line for line in capsys.readouterr().err.splitlines() if "The CPU was the limit" in line]
    assert [advice in line for line in said] == [True] * bool(advice)


def test_one_busy_moment_is_no_shortage():
    fetchers, verdicts = FetcherRegistry(), []
    for is_cpu_bound in (True, True, False, True, True, True, False):
        fetchers.on_heartbeat(Heartbeat(0, "fetcher-0", 0.0, is_cpu_bound=is_cpu_bound))
        verdicts.append(fetchers.is_cpu_bound)
    assert verdicts == [False] * 5 + [True, False]
