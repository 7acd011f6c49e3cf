"""`--hours`: the times of day at which a site may be crawled."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

_SPAN = re.compile(r"\s*(\d\d?):([0-5]\d)\s*[-–]\s*(\d\d?):([0-5]\d)\s*", re.ASCII)
_DAY = 24 * 60
_HORIZON = 3 * _DAY
"""Long enough for hours that a change of the clocks skips on one day."""


class Hours:
    """A moment is within the hours if the zone's wall clock then says so, whatever the clocks did before."""

    def __init__(self, text: str, zone: str | None = None) -> None:
        """No zone means this machine's."""
        self._zone = ZoneInfo(zone) if zone else None
        self._minutes: set[int] = set()
        for span in text.split(","):
            match = _SPAN.fullmatch(span)
            start, end = (int(match[n]) * 60 + int(match[n + 1]) for n in (1, 3)) if match else (0, 0)
            if start == end or start >= _DAY or end > _DAY:
                raise ValueError(f"must be two different times of day, such as 01:00-06:00, not {text!r}")
            self._minutes.update(minute % _DAY for minute in range(start, end + _DAY * (end < start)))
        self._known = (0.0, 0.0, False)

    def at(self, now: float) -> tuple[bool, float]:
        """Whether a Unix time is within the hours, and until when that stays so."""
        since, until, is_open = self._known
        if not since <= now < until:
            minute = int(now // 60)
            is_open = self._is_open(minute)
            later = range(minute + 1, minute + _HORIZON)
            until = 60.0 * next((each for each in later if self._is_open(each) != is_open), later.stop)
            self._known = (now, until, is_open)
        return is_open, until

    def _is_open(self, minute: int) -> bool:
        clock = datetime.fromtimestamp(60 * minute, self._zone)
        return 60 * clock.hour + clock.minute in self._minutes
