"""The versions of a site's files, and the usage that is worked out from them."""

import sqlite3

import pytest

from fastcrawl import _core
from fastcrawl._catalog import migrating, usages
from fastcrawl._catalog.site_files import SiteFiles, origin_in_sql
from fastcrawl._model.signals import SiteFile
from fastcrawl._model.times import iso_time

SITE = "https://a.example"
ROBOTS = SiteFile.ROBOTS_TXT
REFUSES = b"User-agent: *\nContent-Signal: ai-train=no\n"


@pytest.fixture
def db():
    db = sqlite3.connect(":memory:", isolation_level=None)
    migrating.create(db)
    yield db
    db.close()


def test_a_version_holds_until_the_next_and_the_first_also_before_it(db):
    files = SiteFiles(db)
    sightings = [(10, b"a"), (20, b"a"), (30, b""), (40, b"a")]
    assert [files.add(SITE, ROBOTS, body, time) for time, body in sightings] == [True, False, True, True]
    held = {time: files.at(SITE, ROBOTS, iso_time(time)) for time in (5, 29, 30, 39, 40)}
    assert held == {5: b"a", 29: b"a", 30: b"", 39: b"", 40: b"a"}
    assert files.latest(SITE, SiteFile.TDMREP) == b""
    assert list(files.all_latest()) == [(SITE, b"a")]
    files.add(SITE, ROBOTS, b"", 50)
    assert list(files.all_latest()) == []


def test_versions_may_come_in_any_order(db):
    files = SiteFiles(db)
    for time, body in [(10, b"a"), (30, b"a"), (20, b"b"), (1, b"c")]:
        files.add(SITE, ROBOTS, body, time)
    assert [files.at(SITE, ROBOTS, iso_time(time)) for time in (5, 15, 25, 35)] == [b"c", b"a", b"b", b"a"]
    assert files.latest(SITE) == b"a"


@pytest.mark.parametrize(
    "url", ["http://a/", "https://a/", "http://[::1]:81/a/b?c=/", "https://a.example:8/#/b"]
)
def test_sql_finds_the_origin_that_the_core_does(db, url):
    assert db.execute(f"SELECT {origin_in_sql('?1')}", (url,)).fetchone() == (_core.origin_of(url),)


def test_a_reader_notices_the_files_of_a_running_crawl(db):
    reader = usages.Usages(db)
    assert reader.of(f"{SITE}/", iso_time(20), None).allows("ai-train") is None
    SiteFiles(db).add(SITE, ROBOTS, REFUSES, 10)
    reader.refresh()
    assert reader.of(f"{SITE}/", iso_time(20), None).allows("ai-train") is False


def test_the_cache_of_sites_is_bounded(db, monkeypatch):
    monkeypatch.setattr(usages, "MAX_CACHED_BYTES", 5000)
    origins = [f"https://{number}.example" for number in range(100)]
    for origin in origins:
        SiteFiles(db).add(origin, ROBOTS, REFUSES, 10)
    reader = usages.Usages(db)
    for origin in origins * 2:
        assert reader.of(f"{origin}/", iso_time(20), None).allows("ai-train") is False
        assert len(reader._histories) < 10
