"""The migrations of the checkpoint and of frontier.sqlite. No other module knows an earlier format.

A checkpoint is migrated whenever it is read. frontier.sqlite is migrated in place when a Scheduler opens it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from fastcrawl._scheduler.spill_queue import CHUNK_ITEMS


class Migration(NamedTuple):
    """The step up to one version. Each function takes a part in the format before, and gives it anew."""

    version: int
    state: Callable[[dict[str, Any]], dict[str, Any]]
    """For the state in a checkpoint, with its active domains."""
    domain: Callable[[list[Any]], list[Any]]
    site: Callable[[list[Any]], list[Any]]
    """For a domain and a site that are in frontier.sqlite."""


def _state_to_6(state: dict[str, Any]) -> dict[str, Any]:
    frontier = state["frontier"]
    return {
        "cursor": state["cursor"],
        "records": state["records"],
        "leased": state["leased"],
        "errors": state.get("errors", 0.0),
        "frontier": {
            "active": {name: _domain_to_6(domain) for name, domain in frontier["active"].items()},
            "waiting": _queue_to_6(frontier["line"]),
            "parked": _queue_to_6(frontier["parked"]),
            "cancelled": frontier["done"],
            "queued": frontier["queued"],
            "has_priorities": frontier.get("has_priorities", False),
        },
        "reference_sites": state.get("witnesses", [[], []]),
        "linked_first": state.get("linked_first", []),
    }


def _domain_to_6(domain: list[Any]) -> list[Any]:
    sites, waiting, *rest = domain
    return [{origin: _site_to_6(site) for origin, site in sites.items()}, _queue_to_6(waiting), *rest]


def _site_to_6(site: list[Any]) -> list[Any]:
    """Versions 3 to 5 each added fields at the end, and left the sites on disk as they were."""
    queue, delayed, robots_read_at, not_before, last_good_url, parked, is_waiting, *later = site
    defaults: list[Any] = [0, None, 0.0, [], False, [], {}]
    epoch, health, answered_at, redirects, sets_cookies, by_priority, notes = later + defaults[len(later) :]
    queues = [(priority, _queue_to_6(each)) for priority, each in [(0, queue), *by_priority]]
    robots = [robots_read_at, redirects, sets_cookies]
    unchanged = [delayed, not_before, last_good_url, parked, is_waiting, epoch, health, answered_at]
    return [queues, *unchanged, robots, notes]


def _queue_to_6(queue: list[Any]) -> list[Any]:
    """Before version 4 every chunk was full, and the size was not stored."""
    head, first, last, tail, *size = queue
    return queue if size else [*queue, len(head) + (last - first) * CHUNK_ITEMS + len(tail)]


MIGRATIONS = [Migration(6, _state_to_6, _domain_to_6, _site_to_6)]
"""Versions 1 to 5 differ only in what they lack, so one step takes them all."""
VERSION = MIGRATIONS[-1].version


def after(version: int) -> list[Migration]:
    """The steps that lead from a version to the current one."""
    return [step for step in MIGRATIONS if step.version > version]
