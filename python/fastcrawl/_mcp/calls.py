"""Runs the work of the tools on threads, so that a call returns in time even if its work goes on."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import NamedTuple

from fastcrawl._mcp.answers import Refusal

ANSWER_WITHIN = 25.0
"""Clients commonly give up on a call after 30 or 60 seconds."""
MAX_UNFINISHED = 16
"""For each tool, so that a slow site holds up only `fetch`."""
KEEP_LATE_ANSWERS = 300.0


class _Call(NamedTuple):
    answer: Future[str]
    began_at: float


class Calls:
    """The calls of one tool whose answers have not been given yet."""

    def __init__(self) -> None:
        self._calls: dict[Hashable, _Call] = {}
        self._lock = threading.Lock()

    def answer(self, arguments: Hashable, work: Callable[[], str]) -> str:
        """Gives the result of `work`, or that of an earlier call with these arguments which was too slow."""
        with self._lock:
            call = self._call_for(arguments, work)
        if not wait([call.answer], ANSWER_WITHIN).done:
            raise Refusal(
                "This is taking a while, and goes on. Call again with the same arguments for the answer."
            )
        with self._lock:
            if self._calls.get(arguments) is call:
                del self._calls[arguments]
        return call.answer.result()

    def _call_for(self, arguments: Hashable, work: Callable[[], str]) -> _Call:
        now = time.monotonic()
        self._calls = {
            key: call
            for key, call in self._calls.items()
            if not call.answer.done() or now - call.began_at < KEEP_LATE_ANSWERS
        }
        if arguments not in self._calls:
            if sum(not call.answer.done() for call in self._calls.values()) >= MAX_UNFINISHED:
                raise Refusal(
                    f"{MAX_UNFINISHED} calls of this tool are under way, which is the limit. Wait for them, "
                    "and call again. For many pages of one site, use `crawl`."
                )
            self._calls[arguments] = call = _Call(Future(), now)
            # A daemon does not keep the server alive once its client has gone.
            threading.Thread(target=_run, args=(work, call.answer), daemon=True).start()
        return self._calls[arguments]


def _run(work: Callable[[], str], answer: Future[str]) -> None:
    try:
        answer.set_result(work())
    except BaseException as error:
        answer.set_exception(error)
