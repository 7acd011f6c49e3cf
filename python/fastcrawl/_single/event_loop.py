"""A small event loop, which runs coroutines on one thread between the callbacks of a transport.

asyncio cannot wait inside a transport, and importing it would make `fastcrawl get` start a tenth later.
"""

import contextlib
import functools
import heapq
import itertools
import math
import threading
import time
import types
from collections import OrderedDict, deque
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future, InvalidStateError
from typing import Any, NamedTuple, TypeVar

from fastcrawl._model.http import Transport

T = TypeVar("T")

_MAX_SLEEP = 3600.0


@types.coroutine
def wait(future: Future[T]) -> Generator[Future[T], None, T]:
    """Gives a future's result to a coroutine of the loop. Any thread may set the result."""
    if not future.done():
        yield future
    return future.result()


def settle(future: Future[Any], result: object = None) -> None:
    """Sets a future's result, unless it is done or cancelled."""
    with contextlib.suppress(InvalidStateError):
        future.set_result(result)


def fail(future: Future[Any], error: BaseException) -> None:
    """Sets a future's exception, unless it is done or cancelled."""
    with contextlib.suppress(InvalidStateError):
        future.set_exception(error)


class _Task(NamedTuple):
    coroutine: Coroutine[Any, None, Any]
    is_abandoned: Callable[[], bool] | None


class EventLoop:
    """Runs coroutines that await only `wait`. A cancelled one is closed, so its cleanup must not wait.

    Any thread may call `submit` and `stop`. The other methods belong to the thread that calls `run`.
    """

    def __init__(self) -> None:
        self._transport: Transport | None = None
        self._thread_id: int | None = None
        self._tasks: dict[Future[Any], _Task] = {}
        self._ready: deque[Future[Any]] = deque()
        """The results of the tasks that can go on, or that have been cancelled."""
        self._timers: list[tuple[float, int, Future[Any]]] = []
        self._serials = itertools.count()
        self._lock = threading.Lock()
        self._ended_by: BaseException | None = None
        """What the tasks that are left, and any later ones, fail with."""

    @property
    def has_ended(self) -> bool:
        return self._ended_by is not None

    @property
    def transport(self) -> Transport:
        assert self._transport
        return self._transport

    def submit(
        self, coroutine: Coroutine[Any, None, T], is_abandoned: Callable[[], bool] | None = None
    ) -> Future[T]:
        """Starts a coroutine. Cancelling its future ends it, and so does `is_abandoned` at its next step."""
        result: Future[T] = Future()
        with self._lock:
            if self._ended_by:
                coroutine.close()
                result.set_exception(self._ended_by)
                return result
            self._tasks[result] = _Task(coroutine, is_abandoned)
        result.add_done_callback(self._schedule)
        self._schedule(result)
        return result

    def settle_after(self, seconds: float, future: Future[Any]) -> None:
        """Gives a future the result None, if it has none by then."""
        if seconds < math.inf:
            heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._serials), future))

    async def sleep(self, seconds: float) -> None:
        future: Future[None] = Future()
        self.settle_after(seconds, future)
        await wait(future)

    def stop(self, cause: BaseException) -> None:
        """Makes `run` return. It takes no lock, since the garbage collector may call it at any point."""
        self._ended_by = self._ended_by or cause
        if transport := self._transport:
            transport.wake()

    def run(self, new_transport: Callable[[], Transport], close_timeout: float) -> None:
        """Runs until it is stopped or the transport fails. The tasks that are left then get the cause."""
        self._thread_id = threading.get_ident()
        try:
            self._transport = new_transport()
            while not self.has_ended:
                self._run_once()
        except BaseException as error:
            self.stop(error)
        assert self._ended_by
        with self._lock:
            left, self._tasks = self._tasks, {}
        for result, task in left.items():
            task.coroutine.close()
            fail(result, self._ended_by)
        transport, self._transport = self._transport, None
        if transport:
            transport.close()
            transport.join(close_timeout)

    def _run_once(self) -> None:
        for _ in range(len(self._ready)):
            self._step(self._ready.popleft())
        now = time.monotonic()
        while self._timers and (self._timers[0][0] <= now or self._timers[0][2].done()):
            settle(heapq.heappop(self._timers)[2])
        sleep = min(self._timers[0][0] - now, _MAX_SLEEP) if self._timers else _MAX_SLEEP
        self.transport.run_callbacks(0.0 if self._ready else sleep)

    def _step(self, result: Future[Any]) -> None:
        if not (task := self._tasks.get(result)):
            return
        if result.cancelled() or (task.is_abandoned and task.is_abandoned()):
            del self._tasks[result]
            result.cancel()
            task.coroutine.close()
            return
        try:
            awaited: Future[Any] = task.coroutine.send(None)
        except StopIteration as end:
            del self._tasks[result]
            settle(result, end.value)
        except BaseException as error:
            del self._tasks[result]
            fail(result, error)
        else:
            awaited.add_done_callback(functools.partial(self._schedule, result))

    def _schedule(self, result: Future[Any], _awaited: object = None) -> None:
        if result in self._tasks:
            self._ready.append(result)
            if threading.get_ident() != self._thread_id and (transport := self._transport):
                transport.wake()


class Semaphore:
    """A semaphore for the coroutines of one loop, which get it in the order in which they have asked."""

    def __init__(self, count: int = 1) -> None:
        self._free = count
        self._waiting: OrderedDict[Future[None], None] = OrderedDict()

    async def acquire(self) -> None:
        if self._free > 0:
            self._free -= 1
            return
        turn: Future[None] = Future()
        self._waiting[turn] = None
        try:
            await wait(turn)
        except GeneratorExit:
            if turn.done():
                self.release()
            else:
                del self._waiting[turn]
            raise

    def hold_until(self, future: Future[Any]) -> None:
        """Keeps a holder's place taken after its `release`, until the loop's thread has settled a future."""
        self._free -= 1
        future.add_done_callback(lambda _: self.release())

    def release(self) -> None:
        self._free += 1
        if self._free > 0 and self._waiting:
            self._free -= 1
            self._waiting.popitem(last=False)[0].set_result(None)
