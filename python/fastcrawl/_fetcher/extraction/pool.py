"""Calls the user's function away from the workers, and gives up a call that passes --extract-timeout.

Calls run on threads. A thread cannot be killed, and one that hangs may hold a lock that every later call
needs. So after the first timeout, or once a Fetcher has hung, calls run in processes.
"""

import contextlib
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from typing import NamedTuple

from fastcrawl._fetcher.extraction import debugging
from fastcrawl._fetcher.extraction.items import Extraction, ExtractorOutput, Failed
from fastcrawl._fetcher.extraction.process import ExtractorProcess
from fastcrawl._fetcher.extraction.timeouts import ExtractorTimeout, interrupt_thread
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._settings import Settings

MAX_PROCESSES = 4


class Call(NamedTuple):
    given: Callable[[], Body | Failed]
    options: RequestOptions
    must_be_isolated: bool
    on_output: Callable[[ExtractorOutput], None]


class ExtractorPool:
    def __init__(
        self,
        extraction: Extraction,
        settings: Settings,
        max_threads: int,
        start_thread: Callable[[Callable[[], None]], None],
    ) -> None:
        self._extraction = extraction
        self._max_threads = max_threads
        self._start_thread = start_thread
        self._calls: queue.SimpleQueue[Call | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._threads = 0
        self._unfinished = 0
        self._running: dict[int, tuple[float, Call]] = {}
        """The deadline and the call of each thread that is inside the function, by the thread's id."""
        self._has_timed_out = False
        self._processes: queue.LifoQueue[ExtractorProcess] = queue.LifoQueue()
        self._all_processes = [ExtractorProcess(extraction, settings) for _ in range(MAX_PROCESSES)]
        for process in self._all_processes:
            self._processes.put(process)

    def submit(self, call: Call) -> None:
        with self._lock:
            self._unfinished += 1
            self._add_thread_if_needed()
        self._calls.put(call)

    def give_up_late_calls(self) -> None:
        now = debugging.clock()
        with self._lock:
            late = [thread for thread, (deadline, _) in self._running.items() if now >= deadline]
            is_culprit_known = len(self._running) == 1 and not self._has_timed_out
            given_up = [self._abandon(thread) for thread in late]
        for call, output in given_up:
            if is_culprit_known:
                call.on_output(output)
            else:
                # It may only have waited for a lock that another call holds, so it gets a second try.
                self.submit(call)

    def close(self) -> None:
        """Ends the processes, and each thread once it has no call left."""
        for _ in range(self._threads):
            self._calls.put(None)
        for process in self._all_processes:
            process.kill()

    def _abandon(self, thread: int) -> tuple[Call, ExtractorOutput]:
        _, call = self._running.pop(thread)
        output = self._extraction.timed_out(traceback.extract_stack(sys._current_frames()[thread]))
        # A thread that waits in a system call is left behind.
        interrupt_thread(thread)
        self._has_timed_out = True
        self._threads -= 1
        self._unfinished -= 1
        self._add_thread_if_needed()
        return call, output

    def _add_thread_if_needed(self) -> None:
        if self._threads < min(self._unfinished, self._max_threads):
            self._threads += 1
            self._start_thread(self._loop)

    def _loop(self) -> None:
        with contextlib.suppress(ExtractorTimeout):
            while call := self._calls.get():
                is_isolated = call.must_be_isolated or self._has_timed_out
                output = self._call_in_process(call) if is_isolated else self._call_here(call)
                with self._lock:
                    self._unfinished -= 1
                call.on_output(output)

    def _call_here(self, call: Call) -> ExtractorOutput:
        thread, given = threading.get_ident(), call.given()
        with self._lock:
            self._running[thread] = debugging.clock() + self._extraction.timeout, call
        output = self._extraction.call(given, call.options)
        with self._lock:
            if self._running.pop(thread, None) is None:
                raise ExtractorTimeout
        return output

    def _call_in_process(self, call: Call) -> ExtractorOutput:
        process = self._processes.get()
        try:
            return process.call(call.given(), call.options)
        finally:
            self._processes.put(process)
