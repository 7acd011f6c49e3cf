"""The Scheduler: applies what the Store has committed to the frontier, and leases what is next."""

import random
from collections import defaultdict
from typing import Any, Protocol

import msgpack

from fastcrawl import _core
from fastcrawl._model import STORE, Batch, Cookies, Done, Feed, Gone, Mail, Pulse, Sync
from fastcrawl._scheduler.dispatcher import Dispatcher
from fastcrawl._scheduler.fetchers import Crew
from fastcrawl._scheduler.frontier import Frontier
from fastcrawl._scheduler.leases import Leases
from fastcrawl._scheduler.progress import Progress, SeenSet, busiest
from fastcrawl._scheduler.retries import Reviewer
from fastcrawl._scheduler.site import pack
from fastcrawl._scheduler.spill_queue import Shelf
from fastcrawl._settings import Settings

SYNC_EVERY = 1.0


class Memory(Protocol):
    """Where a Scheduler's state lasts."""

    @property
    def shelf(self) -> Shelf: ...

    @property
    def state(self) -> dict[str, Any]:
        """As last saved; empty for a new job."""

    @property
    def trim(self) -> int:
        """The cursor of the oldest checkpoint that may be needed again."""

    @property
    def seen(self) -> _core.Seen: ...

    def admit(self, links: bytes) -> list[tuple[str, bytes, str]]:
        """`seen.admit`, made to last."""

    def save(self, state: dict[str, Any]) -> None:
        """Makes the state, the shelf and the seen set durable, as one cut."""


class Scheduler:
    def __init__(
        self,
        settings: Settings,
        memory: Memory,
        rules: _core.Rules,
        epoch: int,
        now: float,
        places: int = 0,
        *,
        recrawling: bool = False,
    ) -> None:
        state = memory.state
        self._settings = settings
        self._memory = memory
        self._rules = rules
        self._places = places
        self._frontier = Frontier(
            memory.shelf, places or max(2048, 8 * settings.workers), state.get("frontier")
        )
        self._frontier.unpark_all()
        for origin, tasks in reversed(state.get("leased", [])):
            self._frontier.add(origin, tasks, first=True)
        for domain in self._frontier.active.values():
            domain.active_since = now
        self._leases = Leases(epoch)
        self.crew = Crew(settings.limiters)
        self._dispatcher = Dispatcher(
            settings, self._rules, self._frontier, self._leases, self.crew, recrawling
        )
        self._reviewer = Reviewer(settings, self._frontier, self._leases, random.Random(epoch))
        self.cursor: int = state.get("cursor", 0)
        self._records: int = state.get("records", 0)
        self._errors_before: float = state.get("errors", 0.0) - memory.seen.health()[2]
        self._saved_at, self._saved_records = now, self._records
        self._most_records = None if recrawling else settings.max_pages
        self._revisits = 0
        self._synced: tuple[float, Sync] | None = None
        self._drained_at: int | None = None
        self.caught_up = False
        """Nothing is leased before the journal is replayed, or it would be fetched again."""
        self.halted = False

    def handle(self, message: object, now: float) -> Mail:
        match message:
            case Feed():
                return self._on_feed(message, now)
            case Pulse():
                self.crew.on_pulse(message)
                if not self._places:
                    self._frontier.widen(8 * message.threads * len(self.crew.slots))
            case Gone():
                self.crew.on_gone(message.fetcher)
                for held in reversed(list(self._leases)):
                    if held.holder == message.fetcher:
                        self._reviewer.close(held, crashed=message.is_certain)
                return [(limiter, message) for limiter in self.crew.limiters]
        return []

    def step(self, now: float) -> Mail:
        """What to send after a round of messages."""
        mail = self._dispatcher.dispatch(self._records, now) if self.caught_up and not self.halted else []
        sync = Sync(self.cursor, self._memory.trim, self._is_idle())
        if (
            self._synced is None
            or now - self._synced[0] >= SYNC_EVERY
            or (sync.idle and sync != self._synced[1])
        ):
            self._synced = now, sync
            mail.append((STORE, sync))
        return mail

    def tick(self, now: float) -> Mail:
        for held in self._leases:
            if now >= held.expires_at:
                self._reviewer.close(held)
        return self.step(now)

    def is_checkpoint_due(self, now: float) -> bool:
        settings, pages = self._settings, self._records - self._saved_records
        return now - self._saved_at >= settings.checkpoint_every or pages >= settings.checkpoint_pages

    def checkpoint(self, now: float) -> None:
        leased = [(held.site.origin, [pack(task) for task in held.tasks.values()]) for held in self._leases]
        state = {"cursor": self.cursor, "records": self._records, "leased": leased}
        state |= {"errors": self._seen_set().expected_errors}
        self._memory.save(state | {"frontier": self._frontier.state()})
        self._saved_at, self._saved_records = now, self._records

    @property
    def verdict(self) -> str | None:
        """Why the crawl is over, once it is."""
        if self._drained_at != self.cursor or not self._is_idle():
            return None
        if not len(self._frontier):
            return "finished"
        if self._is_full():
            return "max_pages"
        return "parked" if self._frontier.held["parked"] else "max_pages_per_domain"

    def progress(self, now: float) -> Progress:
        frontier = self._frontier
        queued = len(frontier) + self._leases.tasks
        parked = dict(+frontier.held), list(frontier.troubles)
        return Progress(
            self._records,
            queued,
            len(self._memory.seen),
            self._seen_set(),
            *parked,
            busiest(frontier, now),
            revisits=self._revisits,
            short_of_cpu="fetchers" if self.crew.is_strained else None,
        )

    def _seen_set(self) -> SeenSet:
        nbytes, fill, errors = self._memory.seen.health()
        kind = "exact" if fill is None else "bloom"
        return SeenSet(kind, nbytes, fill, max(0.0, self._errors_before + errors))

    def _is_full(self) -> bool:
        return self._most_records is not None and self._records >= self._most_records

    def _is_idle(self) -> bool:
        return self.caught_up and not self._leases and (self._frontier.is_spent or self._is_full())

    def _on_feed(self, feed: Feed, now: float) -> Mail:
        for batch in feed.batches:
            if batch.sequence == self.cursor + 1:
                self._apply(batch)
        for report in feed.reports:
            if isinstance(report, Cookies):
                self._dispatcher.jar.add(*report)
            else:
                self._reviewer.on_report(report, now)
        if self.cursor < feed.head:
            # Asked once for each cursor: the answers to repeats would each ask again.
            if self._synced and self._synced[1].cursor == self.cursor:
                return []
            self._synced = now, Sync(self.cursor, self._memory.trim, False)
            return [(STORE, self._synced[1])]
        self.caught_up = True
        if feed.drained:
            self._drained_at = feed.head
        return []

    def _apply(self, batch: Batch) -> None:
        frontier = self._frontier
        for done in batch.done:
            self._on_done(done)
        for name in batch.unrecorded:
            frontier.domain(name).pages -= 1
            self._revisits += self.caught_up
        new: defaultdict[str, list[bytes]] = defaultdict(list)
        for task in batch.requeued:
            if task.is_seed and not task.hops and task.validators is None:
                # A seed is tried again by someone who may have just mended the site's robots.txt.
                frontier.expire_robots(_core.origin_of(task.url))
            if not frontier.revive(task.key):
                new[_core.origin_of(task.url)].append(pack(task))
        packer = msgpack.Packer()
        for links, depth, referrer, hops, kind, data in batch.found:
            rest = (
                (depth, referrer, hops, 0, 0, None, kind, data) if kind or data else (depth, referrer, hops)
            )
            if depth == 0 and referrer and not kind:
                # A seed has redirected. The scope of the seeds themselves came with `rules`.
                for _, url in _core.unpack_links(links):
                    self._rules.add_root(url)
            for origin, key, url in self._memory.admit(links):
                new[origin].append(packer.pack((key, url, *rest)))
        for origin, tasks in new.items():
            frontier.add(origin, tasks)
        for name, until in batch.pauses:
            domain = frontier.domain(name)
            domain.not_before, domain.why = max(domain.not_before, until), "pause"
        self.cursor, self._records = batch.sequence, batch.records

    def _on_done(self, done: Done) -> None:
        if settled := self._leases.settle(done.key):
            held, task = settled
            if done.outcome != "skipped":
                self._reviewer.on_page(held.site, task, done.outcome == "failed")
        else:
            self._frontier.cancel(done.key)
        if done.outcome != "skipped":
            self._frontier.domain(done.domain).pages += 1
