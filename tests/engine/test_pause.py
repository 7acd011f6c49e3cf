"""Ctrl+Z pauses a crawl, and `fg` goes on."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

from fastcrawl._engine import suspension
from support.command import export, press_ctrl_z, status_of, wait_until
from support.politeness import offences
from support.server import tree

PAGES = 40
OPTIONS = {"rate": 10, "burst": 2, "fetchers": 1, "limiters": 1, "retries": 0, "stall_timeout": 1}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
both_engines = pytest.mark.parametrize("engine", ["embedded", "ray"])


def assert_is_whole(server):
    assert [record["status"] for record in export()] == [200] * PAGES
    assert (status_of()["complete"], server.repeats()) == (True, 0)
    assert offences(server.hits, rate=10, burst=2, connections=2, jitter=0.05) == {}


@both_engines
def test_no_request_leaves_until_fg_and_nothing_fails(serve, start, engine):
    server = serve(tree(PAGES, latency=0.1))
    run = start("run", server.url, "--engine", engine, *FLAGS)
    wait_until(lambda: len(server.pages) > 5)
    press_ctrl_z(run.process, server)
    assert len(server.pages) < PAGES
    os.killpg(run.process.pid, signal.SIGCONT)
    assert "warning" not in run.finish()
    assert_is_whole(server)


@both_engines
def test_a_kill_of_a_suspended_command_leaves_no_process(serve, start, engine):
    server = serve(tree(10**6))
    run = start("run", server.url, "--engine", engine, *FLAGS)
    wait_until(lambda: len(server.pages) > 5)
    press_ctrl_z(run.process, server)
    assert run.processes()
    run.process.kill()
    wait_until(lambda: not run.processes(), 20)


@pytest.mark.parametrize(
    "script",
    [
        "for record in fastcrawl.stream(URL, **OPTIONS): pass",
        "instance.start(SCRATCH, 4); fastcrawl.crawl(URL, **OPTIONS)",
    ],
    ids=["stream", "the caller's Ray"],
)
def test_a_program_is_paused_too(serve, script):
    server = serve(tree(PAGES))
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))
        code = "import fastcrawl; from fastcrawl._engine.ray import instance\n"
        code += f"URL, OPTIONS, SCRATCH = {server.url!r}, {OPTIONS!r}, {scratch!r}\n{script}"
        process = stack.enter_context(subprocess.Popen([sys.executable, "-c", code], process_group=0))
        stack.callback(process.kill)
        wait_until(lambda: len(server.pages) > 5)
        press_ctrl_z(process, server)
        assert len(server.pages) < PAGES
        process.send_signal(signal.SIGCONT)
        assert process.wait(100) == 0
    assert_is_whole(server)


def test_a_pause_does_not_count_as_time_of_the_run(monkeypatch):
    moments = iter([100.0, 100.5, 3700.5, 3700.75])
    monkeypatch.setattr(suspension, "time", SimpleNamespace(monotonic=lambda: next(moments)))
    clock = suspension.AwakeClock()
    assert [clock.now() for _ in range(3)] == [0.5, 1.5, 1.75]
