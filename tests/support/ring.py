"""The ring in one process: real storage, threads and sockets, with a queue in the place of Ray.

A crawl starts in milliseconds, and sees what a test has patched, such as a stub resolver.
"""

import contextlib
import pickle
import queue
import time
from unittest import mock

from fastcrawl._files.folder import Folder
from fastcrawl._model import SCHEDULER, STORE
from fastcrawl._model.result import ResultBatch
from fastcrawl._runtime.plan import Ending, Interruption
from fastcrawl._runtime.ring import wire
from fastcrawl.errors import FastcrawlError

TICK = 0.02


def without_ray():
    """Within this context, crawls run in this process."""
    return mock.patch.multiple("fastcrawl._runtime.run", has_ray_session=lambda: False, run_engine=run_ring)


def run_ring(plan, report, should_stop, should_abort):
    """Stands in for `run_engine`."""
    with contextlib.closing(InProcessRing(plan)) as ring:
        try:
            return ring.run(report, should_stop)
        except FastcrawlError as error:
            return Ending(Interruption.FAILURE, str(error))


class InProcessRing:
    def __init__(self, plan):
        self.ring = wire(plan, Folder(plan.path))
        self.inbox = queue.SimpleQueue()
        self.store = self.ring.store()
        self.scheduler = self.ring.scheduler(time.time())
        self.limiters = {}
        self.fetchers = {
            f"fetcher-{number}": self.ring.fetcher(f"fetcher-{number}", number, self.send)
            for number in range(len(plan.settings.workers_per_fetcher()))
        }

    def send(self, outgoing):
        for addressed in outgoing:
            self.inbox.put(pickle.dumps(addressed))

    def run(self, report, should_stop):
        while not (stop_reason := self.scheduler.stop_reason) and not should_stop():
            self.tick()
            until = time.monotonic() + TICK
            while (left := until - time.monotonic()) > 0:
                with contextlib.suppress(queue.Empty):
                    self.deliver(*pickle.loads(self.inbox.get(timeout=left)))
            if self.scheduler.caught_up:
                report(self.scheduler.progress(time.time()))
        self.scheduler.halted = True
        for fetcher in self.fetchers.values():
            fetcher.halt(2)
        while not self.inbox.empty():
            self.deliver(*pickle.loads(self.inbox.get()))
        self.scheduler.checkpoint(time.time())
        report(self.scheduler.progress(time.time()))
        return Ending(stop_reason or Interruption.REQUESTED)

    def tick(self):
        for limiter in self.limiters.values():
            self.send(limiter.tick(time.time()))
        heartbeats = [fetcher.heartbeat() for fetcher in self.fetchers.values()]
        self.send(self.scheduler.tick(heartbeats, time.time()))
        if self.scheduler.is_checkpoint_due(time.time()):
            self.scheduler.checkpoint(time.time())

    def deliver(self, name, message):
        if name in self.fetchers:
            self.fetchers[name].receive([message])
            return
        components = {SCHEDULER: self.scheduler, STORE: self.store}
        if name not in components and name not in self.limiters:
            self.limiters[name] = self.ring.rate_limiter(name, 0.0)
        self.send((components | self.limiters)[name].receive([message], time.time()))

    def close(self):
        self.store.close()
        self.scheduler.close()
        # A Fetcher's threads end with its process. Here they end when they find that the queue is gone.
        for fetcher in self.fetchers.values():
            with fetcher._lock:
                fetcher._queue = None
                for _ in range(fetcher._workers):
                    fetcher._wake_worker()
            fetcher._costly.put(None)
            fetcher._sender._archive = None
            fetcher._sender._is_closed = False
            fetcher._sender.submit(ResultBatch(pauses=[None]))
