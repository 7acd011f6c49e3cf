"""The ring in one process: real storage, threads and sockets, with a queue in the place of Ray.

A crawl starts in milliseconds, and sees what a test has patched, such as a stub resolver.
"""

import contextlib
import pickle
import queue
import time

from fastcrawl._fetcher.transports import WORKERS
from fastcrawl._files.folder import Folder
from fastcrawl._model import SCHEDULER, STORE
from fastcrawl._politeness.rate_limiter import Limiter
from fastcrawl._runtime.ring import FAILED, STOPPED, Ending
from fastcrawl._scheduler.disk.state import DiskMemory
from fastcrawl._scheduler.scheduler import Scheduler
from fastcrawl._store.admission.links import rules_of
from fastcrawl._store.catalog.catalog import open_to_read
from fastcrawl._store.store import Store
from fastcrawl.errors import FastcrawlError

TICK = 0.02


def run_ring(plan, tell, should_stop, should_abort):
    """Stands in for `run_engine`."""
    ring = Ring(plan)
    try:
        return ring.run(tell, should_stop)
    except FastcrawlError as error:
        return Ending(FAILED, str(error))
    finally:
        ring.close()


class Ring:
    def __init__(self, plan):
        self.plan, self.inbox, self.limiters = plan, queue.SimpleQueue(), {}
        folder, settings = Folder(plan.path), plan.settings
        self.store, self.memory = Store(folder, settings), DiskMemory(folder, settings)
        with contextlib.closing(open_to_read(folder)) as database:
            rules = rules_of(database, settings)
        self.scheduler = Scheduler(
            settings, self.memory, rules, plan.epoch, time.time(), recrawling=plan.recrawling
        )
        names = [f"fetcher-{slot}" for slot in range(len(settings.workers_per_fetcher()))]
        workers = WORKERS[settings.transport]
        self.fetchers = {
            name: workers(name, settings, slot, self.post, plan.access) for slot, name in enumerate(names)
        }

    def post(self, mail):
        for letter in mail:
            self.inbox.put(pickle.dumps(letter))

    def run(self, tell, should_stop):
        while not (verdict := self.scheduler.verdict) and not should_stop():
            self.tick()
            until = time.monotonic() + TICK
            while (left := until - time.monotonic()) > 0:
                with contextlib.suppress(queue.Empty):
                    self.deliver(*pickle.loads(self.inbox.get(timeout=left)))
            if self.scheduler.caught_up:
                tell(self.scheduler.progress(time.time()))
        self.scheduler.halted = True
        for fetcher in self.fetchers.values():
            fetcher.halt(2)
        while not self.inbox.empty():
            self.deliver(*pickle.loads(self.inbox.get()))
        self.scheduler.checkpoint(time.time())
        tell(self.scheduler.progress(time.time()))
        return Ending(verdict or STOPPED)

    def tick(self):
        for fetcher in self.fetchers.values():
            self.scheduler.handle(fetcher.pulse(), time.time())
        for limiter in self.limiters.values():
            self.post(limiter.tick(time.time()))
        self.post(self.scheduler.tick(time.time()))
        if self.scheduler.is_checkpoint_due(time.time()):
            self.scheduler.checkpoint(time.time())

    def deliver(self, name, message):
        now = time.time()
        if name == SCHEDULER:
            self.post(self.scheduler.handle(message, now) + self.scheduler.step(now))
        elif name == STORE:
            self.post(self.store.handle(message, now))
        elif name in self.fetchers:
            self.fetchers[name].receive([message])
        else:
            if name not in self.limiters:
                self.limiters[name] = Limiter(name, self.plan.settings.timeout, self.plan.quiet_since)
            self.post(self.limiters[name].handle(message, now))

    def close(self):
        self.store.close()
        self.memory.close()
        # A Fetcher's threads end with its process. Here they end on finding no desk.
        for fetcher in self.fetchers.values():
            with fetcher._lock:
                fetcher._desk = None
                for _ in range(fetcher._threads):
                    fetcher._call()
