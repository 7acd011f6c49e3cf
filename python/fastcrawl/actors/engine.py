"""The engine: a process that leads a process group of its own, with a private Ray instance in it
unless it joins a cluster.

It hears from the command on one channel: a plan, and perhaps a request to stop. If the channel closes,
the command is gone, and the whole group follows it.
"""

import os
import shutil
import signal
import sys
import threading
from multiprocessing.connection import Connection

from fastcrawl.actors import instance, joining
from fastcrawl.actors.plan import FAILED, Ending, Plan


def main() -> None:
    descriptor, scratch = int(sys.argv[1]), os.getcwd()
    os.set_inheritable(descriptor, False)
    channel: Connection[object, Plan] = Connection(descriptor)
    plan, stop = channel.recv(), threading.Event()
    listener = threading.Thread(target=_listen, args=(channel, stop, scratch), daemon=True)
    listener.start()
    settings = plan.settings
    if not settings.address:
        instance.start(scratch, 2 + len(settings.threads()) + max(1, min(settings.limiters, plan.domains)))
    elif complaint := joining.join(settings.address):
        channel.send(Ending(FAILED, complaint))
        listener.join()
    from fastcrawl.actors.driver import Driver

    try:
        channel.send(Driver(plan, channel.send).run(stop.is_set))
    except ConnectionError:
        _end(scratch)
    listener.join()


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
