"""The domains and sites that earlier versions have put aside in frontier.sqlite come back whole."""

import contextlib

import msgpack
import pytest

from fastcrawl._files.folder import Folder
from fastcrawl._scheduler.disk.spill_store import FILE, DiskSpillStore, Snapshot
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.site import Site

CHUNK = [b"%d" % number for number in range(64)]
OLDEST_SITE = [[[b"head"], 0, 1, [b"tail"]], [[5.0, b"retry"]], 6.0, 7.0, "http://a.com/", None, True]
OF_VERSION_5 = [3, None, 8.0, ["http://b.com/"], True, [[2, [[b"urgent"], 0, 0, [], 1]]], {"/*": [1, True]}]


def requests_of(site):
    taken = []
    while packed := site.peek(1000, now=9.0):
        site.remove(len(packed), now=9.0)
        taken += packed
    return taken


@pytest.mark.parametrize("later_fields", [0, 3, 5, 7])
def test_an_old_frontier_is_migrated_once(tmp_path, later_fields):
    folder, stored = Folder(str(tmp_path)), OLDEST_SITE + OF_VERSION_5[:later_fields]
    with contextlib.closing(DiskSpillStore(folder, Snapshot())) as spill:
        spill.put("a.com", msgpack.packb([{"http://a.com": stored}, [[], 0, 0, []], 67, 1, 0.0, "", True]))
        spill.put("http://a.com", msgpack.packb(stored))
        spill.put("http://a.com 0", msgpack.packb(CHUNK))
        spill.put("http://a.com robots", b"User-agent: *")
        snapshot = spill.snapshot()
    with contextlib.closing(folder.connect(FILE)) as db:
        db.execute("PRAGMA user_version = 5")

    # The first run ends before its checkpoint, so the second migrates again. The third must not.
    for saves in (False, True, False):
        with contextlib.closing(DiskSpillStore(folder, snapshot)) as spill:
            snapshot = spill.snapshot() if saves else snapshot
            site = Site("http://a.com", spill, msgpack.unpackb(spill.get("http://a.com")))
            domain = Domain("a.com", spill, msgpack.unpackb(spill.get("a.com")))
            assert domain.sites["http://a.com"].state() == site.state()
            assert (site.robots.read_at, site.not_before, site.last_good_url) == (6.0, 7.0, "http://a.com/")
            assert site.robots.sets_cookies == (later_fields >= 5)
            assert spill.get("http://a.com robots") == b"User-agent: *"
            urgent = [b"urgent"] if later_fields == 7 else []
            assert len(site) == 67 + len(urgent)
            assert requests_of(site) == [b"retry", *urgent, b"head", *CHUNK, b"tail"]
