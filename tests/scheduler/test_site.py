"""A site that is put aside on disk comes back as it was."""

import dataclasses

import msgpack

from fastcrawl._model.reasons import StopReason
from fastcrawl._model.result import Failure
from fastcrawl._scheduler.site import Health, Site

ONLY_WHILE_LOADED = {
    "open_leases",
    "is_being_checked",
    "pages_this_turn",
    "unconfirmed",
    "submissions",
    "_spill",
}
"""What goes with open leases, and failures that are simply tried again if they are forgotten."""


class Spill(dict):
    put = dict.__setitem__
    take = dict.pop


def lasting(site):
    fields = {name: value for name, value in vars(site).items() if name not in ONLY_WHILE_LOADED}
    queues = {priority: queue.state() for priority, queue in site._queues.items()}
    return fields | {"_queues": queues, "robots": site.robots.state()}


def test_all_of_its_state_survives_the_round_trip():
    spill = Spill()
    site, new = Site("http://a.com", spill), Site("http://new.com", spill)
    site.enter_epoch(3)
    site.push([b"queued"], 0, at_front=False)
    site.push([b"urgent"], 5, at_front=False)
    site.notes = {"/*": [1, True]}
    site.delay(b"delayed", 5.0)
    site.robots.set(b"User-agent: *", 6.0)
    site.not_before, site.answered_at, site.last_good_url = 7.0, 8.0, "http://a.com/"
    site.parked, site.is_waiting = StopReason.PARKED, True
    site.robots.fetch.redirects, site.robots.sets_cookies = ["http://b.com/robots.txt"], True
    site.health = Health(2, 3, Failure.SILENT, "timed out", "timeout", 1.0, 2.0, True, True, True, True, 1)
    # A field that is added later fails here until it is set above.
    assert all(value != lasting(new)[name] for name, value in lasting(site).items())
    assert all(map(lambda own, default: own != default, *map(dataclasses.astuple, (site.health, new.health))))

    loaded = Site(site.origin, spill, msgpack.unpackb(msgpack.packb(site.state())))
    loaded.enter_epoch(3)
    assert lasting(loaded) == lasting(site)
    loaded.enter_epoch(4)
    assert loaded.health == Health()
