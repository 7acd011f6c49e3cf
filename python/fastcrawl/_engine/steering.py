"""The driver's part of `fastcrawl steer`: watches steering.json, and hands each change to the actors."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future

from fastcrawl._engine.handles import ActorHandle, ActorStatus
from fastcrawl._engine.plan import Plan, Update
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.steering import file
from fastcrawl._model import SCHEDULER, STORE
from fastcrawl._model.steering import Steering

CHECK_INTERVAL = 0.1
"""The driver does not wake up for the file, and looks at it no more often than this."""


class SteeringWatcher:
    """Hands a change to the Fetchers and the Scheduler, then to the Store, and then reports it as taken.

    The Store is last so that it has the URLs that were skipped for an exclusion which is now undone. Nothing
    here waits, since queuing those again can take long.
    """

    def __init__(self, plan: Plan, report: Callable[[Update], None], wake: Callable[[], None]) -> None:
        self.steering = Steering()
        self._folder = Folder(plan.path)
        self._run_id = plan.run_id
        self._report = report
        self._wake = wake
        self._checked_at = -math.inf
        self._content: bytes | None = None
        self._calls: list[Future[ActorStatus]] = []
        self._store_call: Future[ActorStatus] | None = None
        self._has_just_finished = False

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    @property
    def halts_crawl(self) -> bool:
        return self.steering.is_paused or self.steering.must_stop

    def may_end_crawl(self) -> bool:
        """Whether to believe that the crawl is over. The Scheduler may have said so before seeds came."""
        is_in_doubt, self._has_just_finished = self.is_busy or self._has_just_finished, False
        return not is_in_doubt

    def check_file(self) -> bool:
        """Returns whether `steering` has changed. Raises JobError if the file is damaged."""
        if (now := time.monotonic()) < self._checked_at + CHECK_INTERVAL:
            return False
        self._checked_at = now
        earlier, self._content = self._content, self._folder.read(file.FILE)
        if self._content == earlier or (steering := file.read(self._folder)).serial <= self.steering.serial:
            return False
        self.steering = steering.for_run(self._run_id)
        return True

    def begin_change(self, fetchers: Iterable[ActorHandle], others: Mapping[str, ActorHandle]) -> None:
        """Tells the actors. A Fetcher that has yet to start has no lease, so nobody waits for it."""
        self._calls, self._store_call = [self._call(others[SCHEDULER])], None
        for fetcher in fetchers:
            call = self._call(fetcher)
            if fetcher.has_answered:
                self._calls.append(call)

    def tell_new_fetcher(self, fetcher: ActorHandle) -> None:
        if self.steering.serial:
            self._call(fetcher)

    def continue_change(self, others: Mapping[str, ActorHandle]) -> None:
        """Takes the next step, if the actors have answered. A dead Fetcher's successor is told anew."""
        if not self._calls or not all(call.done() for call in self._calls):
            return
        calls, self._calls = self._calls, []
        statuses = [call.result() for call in calls if not call.exception()]
        for status in statuses:
            for record in status.log:
                self._report(record)
        # The first call is the Scheduler's or the Store's. If either has failed, the ring is about to end,
        # and this change stays unfinished.
        if calls[0].exception() or statuses[0].failure:
            self._calls = [Future()]
        elif self._store_call is None:
            self._store_call = self._call(others[STORE])
            self._calls = [self._store_call]
        else:
            self._has_just_finished = True
            self._report(self.steering)

    def _call(self, actor: ActorHandle) -> "Future[ActorStatus]":
        call = actor.call("steer", self.steering)
        call.add_done_callback(lambda _: self._wake())
        return call
