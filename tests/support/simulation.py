"""The whole ring without Ray, sockets or a clock: the real policies and storage, on a seeded schedule."""

import heapq
import itertools
import math
import random
import re
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.concurrency import Seats
from fastcrawl._fetcher.queue import Desk, Outcome
from fastcrawl._fetcher.slots import Lookup
from fastcrawl._jobs import opening
from fastcrawl._model import SCHEDULER, STORE, Answer, Capture, Gone, Page, Pulse, Retry
from fastcrawl._politeness.rate_limiter import Limiter
from fastcrawl._scheduler.disk import checkpoint
from fastcrawl._scheduler.disk.state import DiskMemory
from fastcrawl._scheduler.scheduler import Scheduler
from fastcrawl._store.admission.links import rules_of
from fastcrawl._store.catalog import catalog as database
from fastcrawl._store.store import Store
from support.memory_folder import Crash, MemoryFolder

ROBOTS = b"User-agent: *\nDisallow: /private"
TICK = 1.0
SERVER = "the address that all sites share"


class Hit(NamedTuple):
    domain: str
    url: str
    arrived: float
    ended: float


@dataclass
class Web:
    """Pages by URL, each with its links; a str in place of the links is a redirect."""

    pages: dict
    seeds: list
    edition: str = "first"

    @classmethod
    def random(cls, chance, size, hosts=("a.com", "x.a.com", "b.com")):
        urls = [
            f"http://{chance.choice(hosts)}/{chance.choice(['p'] * 7 + ['private'])}{n}" for n in range(size)
        ]
        pages = {url: chance.sample(urls, min(size, chance.randint(1, 4))) for url in urls}
        for url in chance.sample(urls, size // 6):
            pages[url] = chance.choice([other for other in urls if other != url])
        seed = f"http://{hosts[0]}/"
        return cls(pages | {seed: urls[:3]}, [seed])

    def depths(self, max_depth=None):
        """The right answer: each reachable page, and its least depth."""
        depths, waiting = {}, deque((seed, 0) for seed in self.seeds)
        while waiting:
            url, depth = waiting.popleft()
            if url in depths or "/private" in url or (max_depth is not None and depth > max_depth):
                continue
            depths[url] = depth
            if isinstance(links := self.pages[url], str):
                waiting.appendleft((links, depth))
            else:
                waiting.extend((link, depth + 1) for link in links)
        return depths


@dataclass
class Faults:
    """Chances, of which all end after `budget` faults so that every schedule does."""

    drop: float = 0.0
    repeat: float = 0.0
    delay: float = 0.0
    crash: float = 0.0
    death: float = 0.0
    bad_reply: float = 0.0
    damage: float = 0.0
    budget: int = 12
    most_deaths: int = 4
    met: Counter = field(default_factory=Counter)


class Fetcher:
    def __init__(self, name, threads, per_address, chance):
        self.name, self.idle, self.threads = name, threads, threads
        self.desk = Desk(
            name, Seats(threads, per_address), lambda url: chance.choice([SERVER, SERVER, None]), 0.5, chance
        )
        self.skew = chance.uniform(-1000, 1000)
        self.alarm = math.inf


class Simulation:
    def __init__(self, seed, web, faults=None, *, latency=(0.01, 0.3), places=2, **given):
        self.chance = random.Random(seed)
        self.web, self.faults = web, faults or Faults()
        self.latency, self.places = latency, places
        self.folder = MemoryFolder(self.chance)
        self.given = {
            "urls": tuple(web.seeds),
            "scope": "any",
            "fetchers": 2,
            "workers": 4,
            "retries": 50,
        } | given
        self.settings = opening.create(self.folder, self.given, self.fail).settings
        self.folder.crashes_now = lambda step: self.happens("crash", step, 1 if "pages" in step else 3)
        self.rules = self.settings.rules("any")
        self.now, self.order = 1e9, itertools.count()
        self.hits, self.warnings = [], []
        self.absent = lambda slot: False
        self.quiet_since = -math.inf

    def fail(self, text):
        raise AssertionError(text)

    def happens(self, kind, name=None, weight=1):
        faults = self.faults
        if faults.budget <= 0 or self.chance.random() >= weight * getattr(faults, kind):
            return False
        faults.budget -= 1
        faults.met[name or kind] += 1
        return True

    def run(self, seconds=20_000, revisit=None, **changes):
        """Runs until there is a verdict, resuming after every crash."""
        resuming, began = bool(changes or revisit), self.now
        while True:
            try:
                if resuming:
                    self.settings = opening.resume(
                        self.folder, self.given | changes, self.warnings.append, revisit
                    ).settings
                    resuming = False
                self.start()
                while not (verdict := self.scheduler.verdict):
                    assert self.now < began + seconds, "the crawl does not end"
                    self.now, _, action, arguments = heapq.heappop(self.events)
                    action(*arguments)
                self.scheduler.checkpoint(self.now)
                self.folder.kill()
                self.quiet_since = self.now
                return verdict
            except Crash:
                self.chance.choice([self.folder.kill, self.folder.lose_power])()
                self.damage_checkpoint()
                self.hits = [
                    hit._replace(ended=min(hit.ended, self.now))
                    for hit in self.hits
                    if hit.arrived <= self.now
                ]
                self.quiet_since = self.now

    def damage_checkpoint(self):
        files = self.folder.files
        if checkpoint.CURRENT in files and checkpoint.PREVIOUS in files and self.happens("damage"):
            file = files[checkpoint.CURRENT]
            file.content = file.durable = file.content[:-1]

    def records(self):
        return dict(self.query("SELECT url, depth FROM pages WHERE NOT failed"))

    def archived(self):
        """The URLs in the archive's files, and those at the places that the records name."""
        content = b"".join(
            file.content for name, file in self.folder.files.items() if name.startswith("warc")
        )
        places = self.query("SELECT offset, length FROM pages JOIN captures ON captures.id = capture")
        named = [content[offset + 1 : offset + length - 1] for offset, length in places]
        return [
            sorted(map(bytes.decode, urls)) for urls in (re.findall(rb"<(http://[\w./]+)>", content), named)
        ]

    def query(self, sql):
        return self.folder.connect(database.FILE).execute(sql).fetchall()

    def start(self):
        start = opening.start(self.folder, self.warnings.append, again=True)
        self.events, self.arrivals, self.limiters = [], {}, {}
        self.store = Store(self.folder, self.settings, sieve_slots=16)
        self.held = []
        rules = rules_of(self.folder.connect(database.FILE), self.settings)
        memory = DiskMemory(self.folder, self.settings)
        self.scheduler = Scheduler(
            self.settings, memory, rules, start.epoch, self.now, self.places, recrawling=start.recrawling
        )
        self.fetchers = [self.hire(slot) for slot in range(len(self.settings.workers_per_fetcher()))]
        self.at(self.now, self.tick)

    def hire(self, slot):
        return Fetcher(
            f"fetcher-{slot}.{next(self.order)}",
            self.settings.workers_per_fetcher()[slot],
            self.settings.address_connections_per_fetcher()[slot],
            self.chance,
        )

    def at(self, moment, action, *arguments):
        heapq.heappush(self.events, (moment, next(self.order), action, arguments))

    def tick(self):
        for slot, fetcher in enumerate(self.fetchers):
            if (
                fetcher.desk.in_flight
                and self.faults.met["death"] < self.faults.most_deaths
                and self.happens("death")
            ):
                self.post([(SCHEDULER, Gone(fetcher.name, self.chance.random() < 0.8))])
                self.fetchers[slot] = self.hire(slot)
                continue
            if self.absent(slot):
                continue
            clock = self.now + fetcher.skew
            fetcher.desk.tick(clock)
            self.work(fetcher)
            self.post(
                self.scheduler.handle(
                    Pulse(slot, fetcher.name, clock, fetcher.desk.busy(clock), fetcher.threads), self.now
                )
            )
        for limiter in self.limiters.values():
            self.post(limiter.tick(self.now))
        self.post(self.scheduler.tick(self.now))
        if self.scheduler.is_checkpoint_due(self.now):
            self.scheduler.checkpoint(self.now)
        # Nothing is under way but a wait for some lease to lapse: time may as well go faster.
        self.at(self.now + (TICK if self.events else 4 * TICK), self.tick)

    def post(self, mail):
        for name, message in mail:
            if self.happens("drop"):
                continue
            moment = self.arrivals[name] = max(
                self.arrivals.get(name, 0), self.now + self.chance.uniform(0, 0.01)
            )
            if self.happens("delay"):
                moment += self.chance.choice([0.1, 2, 15, 100])
            self.at(moment, self.deliver, name, message)
            if self.happens("repeat"):
                self.at(moment + self.chance.choice([0, 0.1, 2, 15, 100]), self.deliver, name, message)

    def deliver(self, name, message):
        if name == SCHEDULER:
            self.post(self.scheduler.handle(message, self.now) + self.scheduler.step(self.now))
        elif name == STORE:
            self.held.append(message)
            if self.faults.delay and self.chance.random() < 0.3:
                self.at(self.now + 0.02, self.commit)
            else:
                self.commit()
        elif name.startswith("limiter"):
            if name not in self.limiters:
                self.limiters[name] = Limiter(name, self.settings.timeout, self.quiet_since)
            self.post(self.limiters[name].handle(message, self.now))
        for fetcher in self.fetchers:
            if fetcher.name == name:
                fetcher.desk.handle(message, self.now + fetcher.skew)
                self.work(fetcher)

    def commit(self):
        held, self.held = self.held, []
        self.post(self.store.handle_all(held, self.now))

    def work(self, fetcher):
        if fetcher not in self.fetchers:
            return
        desk, now = fetcher.desk, self.now + fetcher.skew
        while fetcher.idle and (request := desk.take(now)):
            fetcher.idle -= 1
            if isinstance(request, Lookup):
                self.at(self.now + 0.02, self.found, fetcher, request)
                continue
            url = request.task.url
            ended = self.now + (
                self.latency(url) if callable(self.latency) else self.chance.uniform(*self.latency)
            )
            self.hits.append(Hit(_core.domain_of(url), url, self.chance.uniform(self.now, ended), ended))
            self.at(ended, self.finish, fetcher, request, ended - self.now)
        if now >= desk.next_flush_at:
            self.post(desk.flush(now))
        moment = min(desk.next_request_at if fetcher.idle else math.inf, desk.next_flush_at) - fetcher.skew
        if moment < math.inf and not self.now < fetcher.alarm <= moment + 1e-4:
            fetcher.alarm = moment + 1e-4
            self.at(fetcher.alarm, self.work, fetcher)

    def found(self, fetcher, lookup):
        fetcher.idle += 1
        fetcher.desk.found(lookup, SERVER, self.now + fetcher.skew)
        self.work(fetcher)

    def finish(self, fetcher, request, latency):
        fetcher.idle += 1
        fetcher.desk.finish(
            request,
            self.reply(request.run.lease, request.task)._replace(latency=latency),
            self.now + fetcher.skew,
        )
        self.work(fetcher)

    def reply(self, lease, task):
        if self.happens("bad_reply"):
            kind = self.chance.choice(["failure", "overload", "unreachable"])
            return Outcome(
                Retry(lease.id, task, kind, kind), False, kind == "overload", self.chance.choice([None, 20])
            )
        if lease.errand:
            return Outcome(Answer(lease.id, ROBOTS))
        links = self.web.pages[task.url]
        redirects = isinstance(links, str)
        packed = self.rules.links(
            task.url, [links] if redirects else links, robots=_core.Robots(lease.robots, "x")
        )
        location = links if redirects else None
        page = Page(task, self.now, 200, location=location, links=packed, redirects=redirects)
        capture = Capture(task.url, "", "", 200, None, "", b"", b"", f"<{task.url}>".encode(), b"")
        return Outcome(page._replace(capture=capture, title=self.web.edition, size=1))
