"""The whole ring without Ray, sockets or a clock: the real policies and storage, on a seeded schedule."""

import errno
import gzip
import heapq
import itertools
import math
import os
import random
import re
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl import _catalog as catalog
from fastcrawl import _core
from fastcrawl._archive.archive import archive_of
from fastcrawl._archive.exchanges import as_site_file
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._core import Exchange
from fastcrawl._engine.plan import Plan
from fastcrawl._engine.tracker import Tracker
from fastcrawl._engine.wiring import wire
from fastcrawl._fetcher.http.failures import failed
from fastcrawl._fetcher.outcome import DownloadOutcome, retry_for, unless_in_doubt
from fastcrawl._fetcher.sender import ANSWER_TIMEOUT
from fastcrawl._fetcher.slots import DnsLookup
from fastcrawl._inputs.access import Access
from fastcrawl._jobs import opening
from fastcrawl._jobs.status import status_with_problems
from fastcrawl._model import SCHEDULER, STORE
from fastcrawl._model.capture import KnownPayloads, Place
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.lease import FetcherLost
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.result import Failure, Result, ResultBatch, Retry, SiteCheck
from fastcrawl._scheduler.disk import checkpoint
from support.memory_folder import Crash, MemoryFolder

ROBOTS = b"User-agent: *\nDisallow: /private"
TICK = 1.0
SERVER = "the address that all sites share"
SCHEDULES = int(os.environ.get("FASTCRAWL_SCHEDULES", 600))
"""The number of seeded schedules of faults that the longest test tries."""
START = 1e9

_UNSENT = HttpResponse(was_sent=False)
NO_ANSWER = {
    "no route": failed(_UNSENT, "connection", os.strerror(errno.ENETUNREACH), is_proxied=False),
    "no name server": failed(_UNSENT, "no_answer", "", is_proxied=False),
    "silence": failed(_UNSENT, "timeout", "", is_proxied=False),
    "no such name": failed(_UNSENT, "no_such_name", "", is_proxied=False),
    "refused": failed(_UNSENT, "connection", os.strerror(errno.ECONNREFUSED), is_proxied=False),
    "mute": failed(HttpResponse(), "timeout", "", is_proxied=False),
}
"""The ways in which a request gets no answer, each with what a transport makes of it."""


def payload_of(url):
    """There are only four, so that most pages are copies."""
    return b"payload %d" % (sum(url.encode()) % 4)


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
    outages: list = field(default_factory=list)
    """When our own network is down: the start and the end in seconds, and a key of NO_ANSWER."""
    dead: dict = field(default_factory=dict)
    """By host or by URL: from which second it gives no answer, and a key of NO_ANSWER."""

    orders: int = 0
    """The seed asks for so many requests that may be sent only once, with several priorities."""

    def failure(self, url, began, ended):
        """What becomes of a request that is under way between these times. It is None if it is answered."""
        since, way = self.dead.get(url) or self.dead.get(_core.host_of(url)) or (math.inf, None)
        for start, end, own_way in [*self.outages, (since, math.inf, way)]:
            if START + start <= began < START + end:
                return NO_ANSWER[own_way]
            if began < START + start <= ended:
                return NO_ANSWER["mute"]
        return None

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
    """The real FetchQueue, on a clock of its own, with simulated workers."""

    def __init__(self, ring, name, number, chance):
        self.name = name
        self.queue = ring.fetch_queue(name, number, lambda url: chance.choice([SERVER, SERVER, None]), chance)
        # One in three stands for a Fetcher on another node, which relays its records.
        self.archive = CaptureWriter(name, None) if chance.random() < 1 / 3 else ring.archive(name)
        self.unsent = ResultBatch()
        self.in_hand = self.query = None
        """The batch that waits for the Store's answer, and the query."""
        self.idle = self.queue.concurrency.workers
        self.skew = chance.uniform(-1000, 1000)
        self.alarm = math.inf


class Simulation:
    archives_robots = False

    def __init__(self, seed, web, faults=None, *, latency=(0.01, 0.3), max_active_domains=2, **given):
        self.chance = random.Random(seed)
        self.web, self.faults = web, faults or Faults()
        self.latency, self.max_active_domains = latency, max_active_domains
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
        self.now, self.order = START, itertools.count()
        self.hits, self.warnings = [], []
        self.absent = lambda number: False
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
        """Runs until there is a stop_reason, resuming after every crash."""
        resuming, began = bool(changes or revisit), self.now
        while True:
            try:
                if resuming:
                    self.settings = opening.resume(
                        self.folder, self.given | changes, self.warnings.append, revisit
                    ).settings
                    resuming = False
                self.start()
                while not (stop_reason := self.scheduler.stop_reason):
                    assert self.now < began + seconds, "the crawl does not end"
                    self.now, _, action, arguments = heapq.heappop(self.events)
                    action(*arguments)
                self.scheduler.checkpoint(self.now)
                self.folder.kill()
                opening.end_epoch(self.folder, print)
                self.quiet_since = self.now
                return stop_reason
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

    def status(self):
        """As the run would report it, once it has ended."""
        self.faults.budget = 0
        tracker = Tracker(self.folder, 0, 0, [], is_new=False)
        tracker.update(self.scheduler.progress(self.now))
        tracker.finish(self.scheduler.stop_reason)
        with catalog.Catalog.open(self.folder) as opened:
            return status_with_problems(opened, tracker.report)

    def records(self):
        return dict(self.query("SELECT url, depth FROM pages WHERE NOT failed"))

    def archived(self):
        """The URLs of the responses in the archive's files, and those of the records that can be replayed."""
        files = [file.content for name, file in self.folder.files.items() if name.startswith("warc")]
        plain = b"".join(map(gzip.decompress, files)).decode()
        assert plain.count("Type: warcinfo") == len(files)
        found = re.findall(r"Type: (response|revisit|request)\r.*?Target-URI: (\S+)", plain, re.DOTALL)
        of_robots = Counter((kind, url) for kind, url in found if url.endswith("/robots.txt"))
        found = [each for each in found if each not in of_robots]
        read = {f"{_core.origin_of(url)}/robots.txt" for _, url in found if self.archives_robots}
        assert set(of_robots.values()) <= {1} and all(("response", url) in of_robots for url in read)
        urls = sorted(url for kind, url in found if kind != "request")
        assert urls == sorted(url for kind, url in found if kind == "request")
        payloads = [payload_of(url) for kind, url in found if kind == "response"]
        assert len(payloads) == len(set(payloads))
        with catalog.Catalog.open(self.folder) as opened:
            bodies = archive_of(opened)
        rows = self.query(
            "SELECT pages.url, own.file, own.offset, own.length, first.file, first.offset, first.length, "
            "first.url, first.date FROM pages JOIN captures AS own ON own.id = capture "
            "JOIN captures AS first ON first.id = ifnull(own.original, own.id)"
        )
        for url, *places, first_url, first_date in rows:
            own, first = (gzip.decompress(bodies.read(Place(*each))) for each in (places[:3], places[3:]))
            assert f"WARC-Target-URI: {url}\r".encode() in own and payload_of(url) in first
            refers_to = f"Refers-To-Target-URI: {first_url}\r\nWARC-Refers-To-Date: {first_date}\r"
            assert own == first or refers_to.encode() in own
        return [urls, sorted(row[0] for row in rows)]

    def query(self, sql):
        return self.folder.connect(catalog.FILE).execute(sql).fetchall()

    def start(self):
        epoch = opening.begin_epoch(self.folder, self.warnings.append, is_restart=True)
        plan = Plan(self.settings, "", epoch, self.quiet_since, Access())
        self.ring = wire(plan, self.folder, max_active_domains=self.max_active_domains, recent_links=16)
        self.events, self.arrivals, self.limiters, self.held = [], {}, {}, []
        self.store = self.ring.store()
        self.scheduler = self.ring.scheduler(self.now)
        self.fetchers = [
            self.new_fetcher(number) for number in range(len(self.settings.workers_per_fetcher()))
        ]
        self.at(self.now, self.tick)

    def new_fetcher(self, number):
        return Fetcher(self.ring, f"fetcher-{number}.{next(self.order)}", number, self.chance)

    def at(self, moment, action, *arguments):
        heapq.heappush(self.events, (moment, next(self.order), action, arguments))

    def tick(self):
        heartbeats = []
        for number, fetcher in enumerate(self.fetchers):
            if (
                fetcher.queue.concurrency.in_flight
                and self.faults.met["death"] < self.faults.most_deaths
                and self.happens("death")
            ):
                self.send([(SCHEDULER, FetcherLost(fetcher.name, self.chance.random() < 0.8))])
                self.fetchers[number] = self.new_fetcher(number)
                continue
            if self.absent(number):
                continue
            clock = self.now + fetcher.skew
            fetcher.queue.tick(clock)
            self.work(fetcher)
            heartbeats.append(fetcher.queue.heartbeat(clock))
        for limiter in self.limiters.values():
            self.send(limiter.tick(self.now))
        self.send(self.scheduler.tick(heartbeats, self.now))
        if self.scheduler.is_checkpoint_due(self.now):
            self.scheduler.checkpoint(self.now)
        # Nothing is under way but a wait for some lease to lapse: time may as well go faster.
        self.at(self.now + (TICK if self.events else 4 * TICK), self.tick)

    def send(self, outgoing):
        for name, message in outgoing:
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
            self.send(self.scheduler.receive([message], self.now))
        elif name == STORE:
            self.held.append(message)
            if self.faults.delay and self.chance.random() < 0.3:
                self.at(self.now + 0.02, self.commit)
            else:
                self.commit()
        elif name.startswith("limiter"):
            if name not in self.limiters:
                self.limiters[name] = self.ring.rate_limiter(name, 0.0)
            self.send(self.limiters[name].receive([message], self.now))
        for fetcher in self.fetchers:
            if fetcher.name == name and isinstance(message, KnownPayloads):
                self.write(fetcher, message.serial, message)
            elif fetcher.name == name:
                fetcher.queue.receive([message], self.now + fetcher.skew)
                self.work(fetcher)

    def commit(self):
        held, self.held = self.held, []
        self.send(self.store.receive(held, self.now))

    def work(self, fetcher):
        if fetcher not in self.fetchers:
            return
        queue, now = fetcher.queue, self.now + fetcher.skew
        for job in queue.take(now, fetcher.idle):
            fetcher.idle -= 1
            if isinstance(job, DnsLookup):
                self.at(self.now + 0.02, self.found, fetcher, job)
                continue
            url = job.request.url
            ended = self.now + (
                self.latency(url) if callable(self.latency) else self.chance.uniform(*self.latency)
            )
            failure = self.web.failure(url, self.now, ended)
            if failure and failure.error == "timeout":
                ended = self.now + self.settings.max_silence
            self.hits.append(Hit(_core.domain_of(url), url, self.chance.uniform(self.now, ended), ended))
            self.at(ended, self.finish, fetcher, job, ended - self.now, failure)
        if now >= queue.addresses.claims_due_at:
            self.send(queue.addresses.claims(now))
        if now >= queue.next_flush_at:
            outgoing, results = queue.outbox.flush(now)
            self.send(outgoing)
            fetcher.unsent.extend(results)
        if fetcher.unsent and not fetcher.query:
            fetcher.in_hand, fetcher.unsent = fetcher.unsent, ResultBatch()
            fetcher.query = fetcher.archive.query(fetcher.in_hand)
            if fetcher.query:
                self.send([(STORE, fetcher.query)])
                self.at(self.now + ANSWER_TIMEOUT, self.write, fetcher, fetcher.query.serial, None)
            else:
                self.send_results(fetcher, None)
        next_job_at = queue.next_job_at if fetcher.idle else math.inf
        moment = min(next_job_at, queue.next_message_at) - fetcher.skew
        if moment < math.inf and not self.now < fetcher.alarm <= moment + 1e-4:
            fetcher.alarm = moment + 1e-4
            self.at(fetcher.alarm, self.work, fetcher)

    def write(self, fetcher, serial, answer):
        if fetcher in self.fetchers and fetcher.query and fetcher.query.serial == serial:
            self.send_results(fetcher, answer)
            self.work(fetcher)

    def send_results(self, fetcher, answer):
        results, fetcher.in_hand, fetcher.query = fetcher.in_hand, None, None
        self.send([(STORE, fetcher.archive.write(results, answer))])
        fetcher.queue.outbox.on_sent(results)

    def found(self, fetcher, lookup):
        fetcher.idle += 1
        fetcher.queue.resolved(lookup, SERVER, self.now + fetcher.skew)
        self.work(fetcher)

    def finish(self, fetcher, job, latency, failure):
        fetcher.idle += 1
        lease, request = job.active.lease, job.request
        outcome = self.no_reply(lease, request, failure) if failure else self.reply(lease, request)
        fetcher.queue.finish(job, outcome._replace(latency=latency), self.now + fetcher.skew)
        self.work(fetcher)

    def order_link(self, number):
        options = RequestOptions(method="POST", body=b"order", priority=number % 3, retry=False)
        return self.rules.pack([f"{self.web.seeds[0]}order{number}"], options.key_space), options

    def no_reply(self, lease, request, response):
        record = Result(request, self.now, error=response.error, failed=True, cause=response.cause)
        retry = retry_for(lease.id, request, response, self.settings.retries)
        result = retry or unless_in_doubt(lease.id, record, response)
        return DownloadOutcome(result, healthy=False, was_answered=False)

    def robots_exchange(self, request):
        head = b"OK\r\n\r\n"
        exchange = Exchange(
            request.url, self.now, b"GET /", 200, head, None, ROBOTS, None, False, None, False
        )
        return as_site_file(exchange, HttpResponse(200, body=ROBOTS))

    def reply(self, lease, request):
        if request.retry and self.happens("bad_reply"):
            failure = self.chance.choice([Failure.TEMPORARY, Failure.OVERLOAD, Failure.UNREACHABLE])
            return DownloadOutcome(
                Retry(lease.id, request, failure.name, failure),
                healthy=False,
                overloaded=failure is Failure.OVERLOAD,
                retry_after=self.chance.choice([None, 20]),
            )
        if request.kind.is_site_check:
            is_archived = self.archives_robots and request.kind.is_site_file
            exchanges = (self.robots_exchange(request),) if is_archived else ()
            return DownloadOutcome(SiteCheck(lease.id, ROBOTS), exchanges)
        if not request.retry:
            return DownloadOutcome(Result(request, self.now, 200))
        links = self.web.pages[request.url]
        location = links if isinstance(links, str) else None
        robots = _core.Robots(lease.robots_txt, "x")
        packed, _ = self.rules.links(request.url, [location] if location else links, robots=robots)
        result = Result(request, self.now, 200, location=location, links=packed, is_redirect=bool(location))
        if request.is_seed:
            result = result._replace(follows=tuple(map(self.order_link, range(self.web.orders))))
        edition = b"" if self.web.edition == "first" else self.web.edition.encode()
        exchange = Exchange(
            request.url,
            self.now,
            b"GET /",
            200,
            b"OK\r\n\r\n",
            None,
            payload_of(request.url) + edition,
            None,
            False,
            None,
            False,
        )
        return DownloadOutcome(result._replace(exchange=exchange, title=self.web.edition, size=1))
