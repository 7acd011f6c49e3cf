"""Calls the user's function away from the workers, and gives up a call that passes --extract-timeout.

Calls run on threads. A thread cannot be killed, and one that hangs may hold a lock that every later call
needs. So after the first timeout, or once a Fetcher has hung, calls run in processes.
"""

import contextlib
import ctypes
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import NamedTuple

from fastcrawl._fetcher.extract import Extraction, ExtractorOutput, ExtractorTimeout
from fastcrawl._fetcher.extractor_process import ExtractorProcess
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.spec import Spec
from fastcrawl._settings import Settings

MAX_PROCESSES = 4


class Call(NamedTuple):
    body: Callable[[], Body]
    spec: Spec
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
        self._calls: queue.SimpleQueue[Call] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._threads = 0
        self._unfinished = 0
        self._running: dict[int, tuple[float, Call]] = {}
        """The deadline and the call of each thread that is inside the function, by the thread's id."""
        self._has_timed_out = False
        self._processes: queue.LifoQueue[ExtractorProcess] = queue.LifoQueue()
        for _ in range(MAX_PROCESSES):
            self._processes.put(ExtractorProcess(extraction, settings))

    def submit(self, call: Call) -> None:
        with self._lock:
            self._unfinished += 1
            self._add_thread_if_needed()
        self._calls.put(call)

    def give_up_late_calls(self) -> None:
        now = time.monotonic()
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

    def _abandon(self, thread: int) -> tuple[Call, ExtractorOutput]:
        _, call = self._running.pop(thread)
        output = self._extraction.timed_out(traceback.extract_stack(sys._current_frames()[thread]))
        # This ends a loop in Python. A thread that waits in a system call is left behind.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(ExtractorTimeout))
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
            while True:
                call = self._calls.get()
                is_isolated = call.must_be_isolated or self._has_timed_out
                output = self._call_in_process(call) if is_isolated else self._call_here(call)
                with self._lock:
                    self._unfinished -= 1
                call.on_output(output)

    def _call_here(self, call: Call) -> ExtractorOutput:
        thread, body = threading.get_ident(), call.body()
        with self._lock:
            self._running[thread] = time.monotonic() + self._extraction.timeout, call
        output = self._extraction.call(body, call.spec)
        with self._lock:
            if self._running.pop(thread, None) is None:
                raise ExtractorTimeout
        return output

    def _call_in_process(self, call: Call) -> ExtractorOutput:
        process = self._processes.get()
        try:
            return process.call(call.body(), call.spec)
        finally:
            self._processes.put(process)
