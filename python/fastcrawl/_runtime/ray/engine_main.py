"""The engine: a process that leads a process group of its own, with a private Ray instance in it
unless it joins a cluster.

It hears from the command on one channel: a plan, and perhaps a request to stop. If the channel closes,
the command is gone, and the whole group follows it.
"""

import gc
import importlib
import os
import shutil
import signal
import sys
import threading
from multiprocessing.connection import Connection

from fastcrawl._runtime.ray import cluster as joining
from fastcrawl._runtime.ray import forkserver as nursery
from fastcrawl._runtime.ray import instance
from fastcrawl._runtime.ray import ray_patches as shortcuts
from fastcrawl._runtime.ring import BROKEN, FAILED, Ending, Plan


def main() -> None:
    descriptor, scratch = int(sys.argv[1]), os.getcwd()
    os.set_inheritable(descriptor, False)
    channel: Connection[object, Plan] = Connection(descriptor)
    plan, stop = channel.recv(), threading.Event()
    if not plan.settings.address:
        _prepare(scratch, descriptor, plan.hurries)
    listener = threading.Thread(target=_listen, args=(channel, stop, scratch), daemon=True)
    listener.start()
    try:
        channel.send(_reach_ray(plan, scratch) or _drive(plan, channel, stop))
    except ConnectionError:
        _end(scratch)
    listener.join()


def _prepare(scratch: str, channel: int, hurries: bool) -> None:
    """Imports what the actors need, once for all of them. Only on Linux is it safe to fork after that."""
    gc.disable()
    instance.prepare(scratch)
    importlib.import_module("fastcrawl._runtime.ray.driver")
    shortcuts.import_early()
    gc.freeze()
    gc.enable()
    if hurries:
        shortcuts.change_raylet(nursery.start(scratch, [channel]) if sys.platform == "linux" else None)


def _reach_ray(plan: Plan, scratch: str) -> Ending | None:
    """Gives the failure, if there is one."""
    settings = plan.settings
    if settings.address:
        complaint = joining.join(settings.address)
        return Ending(FAILED, complaint) if complaint else None
    try:
        instance.launch(
            scratch, 2 + len(settings.workers_per_fetcher()) + max(1, min(settings.limiters, plan.domains))
        )
    except Exception as error:
        return Ending(BROKEN, f"Ray did not start: {error}")
    return None


def _drive(plan: Plan, channel: "Connection[object, Plan]", stop: threading.Event) -> Ending:
    from fastcrawl._runtime.ray.driver import Driver

    channel.send(None)  # Ray is up. From here on, the driver keeps the deadlines.
    return Driver(plan, channel.send).run(stop.is_set)


def _listen(channel: "Connection[object, Plan]", stop: threading.Event, scratch: str) -> None:
    try:
        while True:
            channel.recv()
            stop.set()
    finally:
        _end(scratch)


def _end(scratch: str) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)
