"""--hours: the times of day at which a site may be crawled."""

from datetime import datetime
from zoneinfo import ZoneInfo

from fastcrawl._settings.values import minutes_of_day

_LOOKAHEAD_MINUTES = 3 * 24 * 60
"""This is far enough to find hours that a change to summer time skips on one day."""


class Hours:
    """A moment is within the hours if the zone's wall clock says so at that moment."""

    def __init__(self, text: str, zone: str | None = None) -> None:
        """Without a zone, this machine's is used."""
        self._zone = ZoneInfo(zone) if zone else None
        self._minutes = minutes_of_day(text)
        self._last_answer = (0.0, 0.0, False)

    def at(self, now: float) -> tuple[bool, float]:
        """Whether a Unix time is within the hours, and until when that stays so."""
        since, until, is_open = self._last_answer
        if not since <= now < until:
            minute = int(now // 60)
            is_open = self._is_open(minute)
            later = range(minute + 1, minute + _LOOKAHEAD_MINUTES)
            until = 60.0 * next((each for each in later if self._is_open(each) != is_open), later.stop)
            self._last_answer = (now, until, is_open)
        return is_open, until

    def _is_open(self, minute: int) -> bool:
        clock = datetime.fromtimestamp(60 * minute, self._zone)
        return 60 * clock.hour + clock.minute in self._minutes
