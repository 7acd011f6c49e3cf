"""Numbers, times and states in words."""

import re
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from fastcrawl._jobs.recrawl import Recrawl
from fastcrawl._jobs.status import Status
from fastcrawl._settings import Settings

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

STOP_REASONS = {
    "finished": "Finished",
    "max_pages": "Stopped at --max-pages",
    "max_time": "Stopped at --max-time",
    "max_pages_per_domain": "Stopped at --max-pages-per-domain",
    "parked": "Stopped with only parked sites left",
    "interrupted": "Interrupted and saved",
    "error": "Stopped by an error",
    "extractor_failed": "Stopped by a failing extractor",
    "killed": "Killed",
}

_WAITS = {
    "rate": "its rate limit",
    "delay": "its delay",
    "connections": "a free connection",
    "response": "responses",
    "robots": "robots.txt",
    "retry": "a retry",
    "pause": "a pause that it asked for",
    "throttle": "AutoThrottle",
    "hours": "its hours",
    "address": "a free connection to its shared server",
    "redis": "Redis",
    "worker": "a free worker",
}


def printable(text: str) -> str:
    """What a site or a file says must not reach the terminal as commands."""
    return _CONTROL.sub("\ufffd", text)


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d {hours}h" if days else f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def speed(status: Status) -> str:
    rate = status.pages_per_second
    return f"{rate:,.0f} pages/s" if rate >= 10 else f"{rate:.1f} pages/s"


def counts(status: Status) -> str:
    return f"{status.fetched:,} fetched, {status.failed:,} failed, {status.queued:,} queued"


def breakdown(by_name: Mapping[Any, int]) -> str:
    return ", ".join(
        f"{name}: {count:,}" for name, count in sorted(by_name.items(), key=lambda item: -item[1])
    )


def pace(settings: Settings) -> str:
    rules = [
        not settings.has_no_rate_limit and f"at most {settings.requests_per_second:g} requests/s a domain",
        settings.delay and f"{settings.delay:g}s after each response",
    ]
    words = ", ".join(rule for rule in rules if rule) or "no rate limit"
    return f"{words}, {settings.hours} {settings.timezone or 'local time'}" if settings.hours else words


def seen(status: Status) -> str:
    dedup = status.dedup
    if not dedup or (dedup["kind"] == "exact" and not dedup["expected_errors"]):
        return f"{status.seen:,} URLs" + (", in an exact set" if dedup else "")
    size = f"{dedup['nbytes'] / 1e6:,.1f} MB"
    held = "an exact set" if dedup["fill"] is None else f"a Bloom filter of {size}, {dedup['fill']:.0%} full"
    return f"{status.seen:,} URLs, in {held}; about {dedup['expected_errors']:,.2f} wrongly skipped"


def time_left(status: Status, settings: Settings) -> str | None:
    """For the URLs that are known now. Their links add to it."""
    pages = status.queued - sum(status.held.values())
    if settings.max_pages:
        pages = min(pages, settings.max_pages - status.fetched - status.failed)
    if pages <= 0 or not status.pages_per_second:
        return None
    seconds = pages / status.pages_per_second
    if settings.max_time:
        seconds = max(0.0, min(seconds, settings.max_time - status.seconds))
    return f"about {duration(seconds)} left"


def limit(status: Status) -> str | None:
    return status.short_of_cpu and "limited by the CPU"


def cpu_advice(status: Status, settings: Settings) -> str:
    if status.short_of_cpu == "store":
        remedy = "the Store has one core, so only several jobs would be faster"
    elif settings.transport == "native":
        remedy = "more cores or a cluster would be faster"
    else:
        remedy = "--transport native needs less of it"
    return f"The CPU was the limit, and not politeness: {remedy}."


def recrawl(latest: Recrawl) -> str:
    words = f"Recrawl {latest.number}: {latest.due:,} pages to revisit"
    if not latest.next_due_at:
        return words
    wait = max(0.0, datetime.fromisoformat(latest.next_due_at).timestamp() - time.time())
    return (
        f"{words}, and {latest.not_due:,} not yet due (the next in {duration(wait)}; --all visits them now)"
    )


def waiting(domain: Mapping[str, Any]) -> str:
    words = _WAITS.get(domain["waiting_for"], domain["waiting_for"] or "")
    if domain["until"]:
        until = datetime.fromisoformat(domain["until"]).astimezone()
        seconds = until.timestamp() - time.time()
        if seconds <= 0:
            return words
        form = "%H:%M:%S" if until.date() == datetime.now().date() else "%a %H:%M"
        return f"{words}, until {until.strftime(form)} ({duration(seconds)})"
    return words
