"""Formats durations, counts and the state of a crawl as short phrases for people."""

import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from fastcrawl._catalog.recrawls import Recrawl
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.status import Status
from fastcrawl._settings import Settings
from fastcrawl._settings.options import cores

STOP_REASONS = {
    "finished": "Finished",
    "max_pages": "Stopped at --max-pages",
    "max_time": "Stopped at --max-time",
    "max_pages_per_domain": "Stopped at --max-pages-per-domain",
    "parked": "Stopped with only parked sites left",
    "interrupted": "Interrupted and saved",
    "error": "Stopped by an error",
    "extractor_failed": "Stopped by a failing extractor",
    "spider_closed": "Closed by the spider",
    "killed": "Killed",
}

_WAIT_REASONS = {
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
    "browser": "the browser",
    "network": "the network or the site to come back",
}


def state(status: Status) -> str:
    """Whether a job is running, or else why it stopped. Only a complete job is called finished."""
    if status.stop_reason == "finished" and not status.complete:
        return "Ended incomplete"
    if status.paused:
        return "Paused"
    reason = stop_reason(status)
    return STOP_REASONS.get(reason, reason) if reason else "Running"


def resume_command(commands: Commands) -> str:
    return commands.on_job("steer", "--resume")


def stop_reason(status: Status) -> str | None:
    """Why the run ended. A recrawl that emptied its queue by skipping for a page limit has not finished."""
    limits = [limit for limit in ("max_pages", "max_pages_per_domain") if limit in status.skipped]
    return limits[0] if limits and status.stop_reason == "finished" else status.stop_reason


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


def pages_and_assets(status: Status) -> dict[str, int]:
    """What was fetched, if not all of it is pages."""
    return {"pages": status.fetched - status.assets, "assets": status.assets} if status.assets else {}


def downloads(status: Status) -> str | None:
    """The progress of large downloads, such as "1,200 of 2,000 MB of disk.iso"."""
    if not status.downloads:
        return None
    received, size = (sum(each[name] for each in status.downloads) / 1e6 for name in ("received", "size"))
    first, count = status.downloads[0]["url"], len(status.downloads)
    what = f"{count:,} large files" if count > 1 else first.partition("?")[0].rpartition("/")[2][:60] or first
    return f"{received:,.0f} of {size:,.0f} MB of {what}"


def breakdown(by_name: Mapping[Any, int]) -> str:
    """The counts as "name: count", the largest first."""
    return ", ".join(
        f"{name}: {count:,}" for name, count in sorted(by_name.items(), key=lambda item: -item[1])
    )


def politeness(settings: Settings) -> str:
    rules = []
    if not settings.has_no_rate_limit:
        rules.append(f"at most {settings.requests_per_second:g} requests/s a domain")
    if settings.delay:
        rules.append(f"{settings.delay:g}s after each response")
    text = ", ".join(rules) or "no rate limit"
    return f"{text}, {settings.hours} {settings.timezone or 'local time'}" if settings.hours else text


def seen_set(status: Status) -> str:
    dedup, urls = status.dedup, f"{status.seen:,} URL{'' if status.seen == 1 else 's'}"
    if not dedup or (dedup["kind"] == "exact" and not dedup["expected_errors"]):
        return urls + (", in an exact set" if dedup else "")
    size = f"{dedup['nbytes'] / 1e6:,.1f} MB"
    kind = "an exact set" if dedup["fill"] is None else f"a Bloom filter of {size}, {dedup['fill']:.0%} full"
    return f"{urls}, in {kind}; about {dedup['expected_errors']:,.2f} wrongly skipped"


def time_left(status: Status, settings: Settings) -> str | None:
    """Estimates the time for the URLs that are known now. The links on those pages will add to it."""
    pages = status.queued - sum(status.held.values())
    if settings.max_pages:
        pages = min(pages, settings.max_pages - status.fetched - status.failed)
    if pages <= 0 or not status.pages_per_second or status.paused:
        return None
    seconds = pages / status.pages_per_second
    if settings.max_time:
        seconds = max(0.0, min(seconds, settings.max_time - status.seconds))
    return f"about {duration(seconds)} left"


def cpu_limit(status: Status) -> str | None:
    return "limited by the CPU" if status.short_of_cpu else None


def cpu_advice(status: Status, settings: Settings) -> str:
    if status.short_of_cpu == "store":
        remedy = "the Store has one core, so only several jobs would be faster"
    elif settings.transport == "native" and status.engine == "embedded" and cores() > 1:
        remedy = "--engine ray can use more cores"
    elif settings.transport == "native":
        remedy = "more cores or a cluster would be faster"
    else:
        remedy = "--transport native needs less of it"
    return f"The CPU was the limit, and not politeness: {remedy}."


def recrawl_plan(latest: Recrawl) -> str:
    text = f"Recrawl {latest.number}: {latest.due:,} pages to revisit"
    if not latest.next_due_at:
        return text
    wait = max(0.0, datetime.fromisoformat(latest.next_due_at).timestamp() - time.time())
    return f"{text}, and {latest.not_due:,} not yet due (the next in {duration(wait)}; --all visits them now)"


def waiting(domain: Mapping[str, Any]) -> str:
    """What a domain of `Status.domains` is waiting for, and until when if that is known."""
    text = _WAIT_REASONS.get(domain["waiting_for"], domain["waiting_for"] or "")
    if domain["until"]:
        until = datetime.fromisoformat(domain["until"]).astimezone()
        seconds = until.timestamp() - time.time()
        if seconds <= 0:
            return text
        form = "%H:%M:%S" if until.date() == datetime.now().date() else "%a %H:%M"
        return f"{text}, until {until.strftime(form)} ({duration(seconds)})"
    return text
