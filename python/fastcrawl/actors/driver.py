"""Starts the ring, keeps its time, replaces dead Fetchers and brings it to a stop."""

import contextlib
import secrets
import time
from collections.abc import Callable

import ray

from fastcrawl.actors.fetcher import Fetcher
from fastcrawl.actors.limiter import RateLimiter
from fastcrawl.actors.plan import BROKEN, STOPPED, Ending, Plan
from fastcrawl.actors.post import spawn
from fastcrawl.actors.scheduler import News, Scheduler
from fastcrawl.actors.store import Store
from fastcrawl.actors.watch import Died, Watch
from fastcrawl.policy.crew import limiter_name
from fastcrawl.policy.messages import SCHEDULER, STORE, Gone
from fastcrawl.policy.progress import Progress

BEAT = 0.05
FETCHER_PATIENCE = 15.0
PATIENCE = 120.0
MUSTER = 5.0
LAST_RESPONSES = 2.0
"""How long a stop waits for the requests in flight."""
MOST_DEATHS = 10
"""Of the Fetchers in one slot, with no record made in between."""


class Driver:
    def __init__(self, plan: Plan, tell: Callable[[Progress | str], None]) -> None:
        self._plan = plan
        self._tell = tell
        self._namespace = f"fastcrawl-{secrets.token_hex(6)}"
        self._others: dict[str, Watch] = {}
        self._fetchers: dict[int, Watch] = {}
        self._replacements = 0
        self._deaths = 0
        self._records = 0
        self._mail: list[object] = []

    def run(self, should_stop: Callable[[], bool]) -> Ending:
        try:
            self._start()
            ending = self._watch(should_stop)
            if ending.cause or not self._others[SCHEDULER].has_answered:
                return ending
            return self._stop() or ending
        except Died as death:
            return Ending(BROKEN, str(death))
        finally:
            for watch in [*self._fetchers.values(), *self._others.values()]:
                watch.kill()

    def _start(self) -> None:
        plan, here = self._plan, ray.get_runtime_context().get_node_id()
        for actor, name, every in ((Store, STORE, 1.0), (Scheduler, SCHEDULER, 0.15)):
            self._others[name] = Watch(
                name, spawn(actor, name, self._namespace, plan, node=here), every, PATIENCE
            )
        name, quiet_for = limiter_name(0), time.time() - plan.quiet_since
        limiter = spawn(RateLimiter, name, self._namespace, plan.settings.timeout, quiet_for)
        self._others[name] = Watch(name, limiter, 0.5, PATIENCE)
        for slot in range(len(plan.settings.threads())):
            self._hire(slot, f"fetcher-{slot}")

    def _hire(self, slot: int, name: str) -> None:
        fetcher = spawn(Fetcher, name, self._namespace, self._plan, slot)
        self._fetchers[slot] = Watch(name, fetcher, 1.0, FETCHER_PATIENCE)

    def _watch(self, should_stop: Callable[[], bool]) -> Ending:
        now, last = 0.0, time.monotonic()
        while not should_stop():
            watches = [*self._fetchers.values(), *self._others.values()]
            calls = [watch.call for watch in watches if watch.call is not None]
            ready = ray.wait(calls, num_returns=len(calls), timeout=0)[0] if calls else []
            self._hear_fetchers(ready, now)
            for watch in list(self._others.values()):
                if ending := self._hear(watch.answer(ready, now)):
                    return ending
            for watch in watches:
                if watch.name == SCHEDULER and watch.is_due(now):
                    watch.ask(now, self._take_mail(now))
                elif watch.is_due(now):
                    watch.ask(now)
            time.sleep(BEAT)
            # Time in which the driver itself stood still, as on a suspended laptop, is no actor's fault.
            moment = time.monotonic()
            now, last = now + min(moment - last, 1.0), moment
        return Ending(STOPPED)

    def _take_mail(self, now: float) -> list[object]:
        """The first Fetcher to start would get every domain, so its pulse waits a moment for the rest."""
        if now < MUSTER and not all(each.has_answered for each in self._fetchers.values()):
            return []
        mail, self._mail = self._mail, []
        return mail

    def _hear_fetchers(self, ready: list[object], now: float) -> None:
        for slot, watch in list(self._fetchers.items()):
            try:
                if pulse := watch.answer(ready, now):
                    self._mail.append(pulse)
            except Died as death:
                watch.kill()
                self._deaths += 1
                if self._deaths > MOST_DEATHS * len(self._fetchers):
                    raise
                self._tell(f"{death}; another takes over its work.")
                self._mail.append(Gone(watch.name))
                self._replacements += 1
                self._hire(slot, f"fetcher-{slot}.{self._replacements}")

    def _hear(self, answer: News | Ending | None) -> Ending | None:
        if not isinstance(answer, News):
            return answer
        for name in answer.limiters:
            if name not in self._others:
                try:
                    self._others[name] = Watch(name, ray.get_actor(name, self._namespace), 0.5, PATIENCE)
                except ValueError:
                    raise Died(f"{name} died") from None
        if answer.progress:
            if (results := answer.progress.records + answer.progress.revisits) != self._records:
                self._records, self._deaths = results, 0
            self._tell(answer.progress)
        return Ending(answer.verdict) if answer.verdict else None

    def _stop(self) -> Ending | None:
        """Drains the ring in its own direction. Gives the failure, if there is one."""
        store, scheduler = self._others[STORE], self._others[SCHEDULER]
        scheduler.handle.halt.remote()
        halts = [
            each.handle.halt.remote(LAST_RESPONSES) for each in self._fetchers.values() if each.has_answered
        ]
        with contextlib.suppress(ray.exceptions.RayError):
            ray.wait(halts, num_returns=len(halts), timeout=LAST_RESPONSES + 1)
        failure: Ending | None = store.result(store.handle.close.remote(LAST_RESPONSES), PATIENCE)
        news = scheduler.result(scheduler.handle.close.remote(), PATIENCE)
        if isinstance(news, Ending):
            return failure or news
        if news.progress:
            self._tell(news.progress)
        return failure
