"""Starts the ring, keeps its time, and brings it to a stop."""

import contextlib
import secrets
import time
from collections.abc import Callable

import ray

from fastcrawl._model import SCHEDULER, STORE
from fastcrawl._runtime.ray.actors import News, Scheduler
from fastcrawl._runtime.ray.fetcher_pool import REMEDY, Fleet, Unfit
from fastcrawl._runtime.ray.limiter import RateLimiter
from fastcrawl._runtime.ray.messaging import spawn
from fastcrawl._runtime.ray.monitor import FIRST_PATIENCE, Died, Stillborn, Watch
from fastcrawl._runtime.ray.store import Store
from fastcrawl._runtime.ring import BROKEN, FAILED, STOPPED, Ending, Plan
from fastcrawl._scheduler.fetchers import STRAINED_PULSES, limiter_name
from fastcrawl._scheduler.progress import Progress

BEAT = 0.05
PATIENCE = 120.0
HASTE = 30.0
"""If no worker has started by then, the shortcuts have failed."""
MUSTER = 5.0
LAST_RESPONSES = 2.0
"""How long a stop waits for the requests in flight."""


class Driver:
    def __init__(self, plan: Plan, tell: Callable[[Progress | str], None]) -> None:
        self._plan = plan
        self._tell = tell
        self._namespace = f"fastcrawl-{secrets.token_hex(6)}"
        self._others: dict[str, Watch] = {}
        self._fleet = Fleet(plan, self._namespace, tell)
        self._records = 0
        self._store_strained = 0

    def run(self, should_stop: Callable[[], bool]) -> Ending:
        try:
            self._start()
            ending = self._watch(should_stop)
            if ending.cause or not self._others[SCHEDULER].has_answered:
                return ending
            return self._stop() or ending
        except Died as death:
            if isinstance(death, Stillborn) and self._plan.settings.address:
                return Ending(FAILED, f"{death}. {REMEDY}")
            return Ending(BROKEN, str(death))
        except Unfit as error:
            return Ending(FAILED, str(error))
        finally:
            for watch in [*self._fleet.watches.values(), *self._others.values()]:
                watch.kill()

    def _start(self) -> None:
        plan = self._plan
        for actor, name, every in ((Store, STORE, 1.0), (Scheduler, SCHEDULER, 0.15)):
            self._others[name] = Watch(name, spawn(actor, name, self._namespace, plan), every, PATIENCE)
        name, quiet_for = limiter_name(0), time.time() - plan.quiet_since
        limiter = spawn(RateLimiter, name, self._namespace, plan.settings.timeout, quiet_for)
        self._others[name] = Watch(name, limiter, 0.5, PATIENCE, HASTE if plan.hurries else FIRST_PATIENCE)

    def _watch(self, should_stop: Callable[[], bool]) -> Ending:
        now, last = 0.0, time.monotonic()
        while not should_stop():
            watches = [*self._fleet.watches.values(), *self._others.values()]
            calls = [watch.call for watch in watches if watch.call is not None]
            ready = ray.wait(calls, num_returns=len(calls), timeout=0)[0] if calls else []
            self._fleet.update(ready, now)
            for watch in list(self._others.values()):
                if ending := self._hear(watch.answer(ready, now)):
                    return ending
            for watch in [*self._fleet.watches.values(), *self._others.values()]:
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
        if now < MUSTER and not all(each.has_answered for each in self._fleet.watches.values()):
            return []
        mail, self._fleet.mail = self._fleet.mail, []
        return mail

    def _hear(self, answer: News | Ending | bool | None) -> Ending | None:
        if isinstance(answer, bool):
            self._store_strained = (self._store_strained + 1) * answer
            return None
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
                self._records, self._fleet.deaths = results, 0
            is_behind = self._store_strained >= STRAINED_PULSES
            self._tell(answer.progress._replace(short_of_cpu=STORE) if is_behind else answer.progress)
        return Ending(answer.verdict) if answer.verdict else None

    def _stop(self) -> Ending | None:
        """Drains the ring in its own direction. Gives the failure, if there is one."""
        store, scheduler = self._others[STORE], self._others[SCHEDULER]
        scheduler.handle.halt.remote()
        halts = [
            each.handle.halt.remote(LAST_RESPONSES)
            for each in self._fleet.watches.values()
            if each.has_answered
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
