"""How often the driver polls the actors. Each call costs CPU, so a slow crawl is polled less often.

Work moves around the ring without the driver. Its calls only end waits, and gather heartbeats and progress.
"""

SPEED_WINDOW = 5.0
MIN_PAGES_PER_SECOND = 10
"""A crawl that is slower than this spends nearly all its time waiting."""
SLOWDOWN = 6
MAX_INTERVAL = 3.0
"""A lease is dated from a heartbeat, and must still last through the longest wait in a Fetcher."""


class PollingRate:
    def __init__(self) -> None:
        self._window: tuple[float, int] | None = None
        """The time at which the present window began, and the number of results then."""
        self._is_slow = False

    def on_progress(self, results: int, now: float) -> None:
        began_at, results_before = self._window = self._window or (now, results)
        if now - began_at >= SPEED_WINDOW:
            self._is_slow = results - results_before < MIN_PAGES_PER_SECOND * (now - began_at)
            self._window = now, results

    def interval(self, usual: float) -> float:
        return min(SLOWDOWN * usual, MAX_INTERVAL) if self._is_slow else usual
