"""The private Ray instance, with the patches to Ray and without them."""

import contextlib
import os
import signal
import sys
from pathlib import Path
from unittest import mock

import psutil
import pytest

from fastcrawl import Job
from fastcrawl._engine import engines
from fastcrawl._engine.plan import Ending, Engine, Interruption
from fastcrawl._engine.ray import ray_patches
from support.command import wait_until
from support.engine import EngineHere
from support.server import tree

OBSERVER = """
import os, site, sys

def observe(page):
    return {
        "home": os.path.expanduser("~"),
        "user_base": site.getuserbase(),
        "hides_user_packages": bool(sys.flags.no_user_site),
        "is_forked": sys.orig_argv[1] == "-c",
    }
"""


@pytest.mark.parametrize("is_plain", [False, True], ids=["patched", "plain"])
def test_it_is_on_loopback_makes_no_probe_and_leaves_nothing(serve, start, tmp_path, is_plain):
    server = serve(tree(10**6, latency=0.05))
    home = tmp_path / "home"
    home.mkdir()
    Path("observe.py").write_text(OBSERVER)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUSERBASE"}
    environment |= {"HOME": str(home), "FASTCRAWL_PLAIN_RAY": str(int(is_plain))}
    options = "--engine=ray", "--rate=inf", "--quiet", "--extract=observe.py:observe"
    run = start("run", server.url, *options, env=environment)
    wait_until(lambda: len(server.hits) > 5)
    scratch = Path(run.named("engine")[0].cwd())
    connections, others = [], []
    for process in run.processes():
        # A spare worker may end at any moment.
        with contextlib.suppress(psutil.NoSuchProcess):
            title = " ".join(process.cmdline()[:3])
            connections += process.net_connections()
            needed = "ray::", "raylet/raylet", "gcs_server", "engine_main", "-I -S", "read line"
            if title and not any(part in title for part in needed):
                others.append((title, process.environ()["HOME"]))
    if is_plain:
        # Ray's API server probes the metadata addresses, unless its HOME has this file.
        assert {its_home for title, its_home in others if "dashboard.py" in title} == {str(scratch)}
        assert (scratch / "ray_bootstrap_config.yaml").exists()
    else:
        assert others == []
    addresses = {end.ip for each in connections for end in (each.laddr, each.raddr) if end}
    assert any(each.status == psutil.CONN_LISTEN for each in connections)
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert [len(run.named(f"ray::{actor}")) for actor in ("Scheduler", "Store", "RateLimiter")] == [1, 1, 1]
    run.process.send_signal(signal.SIGINT)
    assert run.finish(130) == ""
    assert (run.processes(), list(home.iterdir()), scratch.exists()) == ([], [], False)
    assert next(Job("crawl").records()).data == {
        "home": str(home),
        "user_base": str(home / ".local"),
        "hides_user_packages": False,
        "is_forked": not is_plain,
    }


def test_ray_still_has_the_private_functions_that_are_replaced(ray_session):
    assert not ray_patches.why_not_allowed(), "run the tests on this release of Ray, then add it as tested"
    for module, name in ray_patches.SKIPPED_CALLS:
        assert f"def {name.rpartition('.')[2]}(" in Path(sys.modules[module].__file__).read_text()


@pytest.fixture
def patched_starts(crawl):
    """Whether each start of the ring was patched. `crashes` says when the first starts crash."""

    def crawl_with(url, crashes=()):
        starts = []

        class Crashes(EngineHere):
            def run(self, *arguments):
                starts.append(self.launch.patch_ray)
                crash = dict(enumerate(crashes, 1)).get(len(starts))
                if crash == "at once":
                    self.has_reported = False
                    return Ending(Interruption.CRASH, "it did not start")
                ending = super().run(*arguments)
                return Ending(Interruption.CRASH, "it died") if crash else ending

        with mock.patch.multiple(
            engines, EngineProcess=Crashes, choose_engine=lambda _: Engine.RAY, has_ray_session=lambda: False
        ):
            crawl(url)
        return starts

    return crawl_with


@pytest.mark.parametrize(
    ("release", "plain", "is_patched"),
    [
        ("2.61.3", "", True),
        ("2.61.0", "0", True),
        ("2.61.0", "1", False),
        ("2.610.0", "", False),
        ("3.0.0.dev0", "", False),
    ],
)
def test_only_a_tested_release_is_patched(
    serve, patched_starts, monkeypatch, caplog, release, plain, is_patched
):
    caplog.set_level("INFO", "fastcrawl")
    monkeypatch.setattr("importlib.metadata.version", lambda name: release)
    monkeypatch.setenv("FASTCRAWL_PLAIN_RAY", plain)
    assert patched_starts(serve(tree(1)).url) == [is_patched]
    assert ("starts more slowly" in caplog.text) != is_patched


def test_once_a_patched_start_has_failed_the_run_does_without_patches(serve, patched_starts):
    starts = patched_starts(serve(tree(1)).url, crashes=["later", "at once", "later", "later"])
    assert starts == [True, True, False, False, False]
