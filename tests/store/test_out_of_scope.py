"""Links that leave the scope are stored by page. The view `skipped` and the count have each of them once."""

import contextlib
import random
import sqlite3

import pytest

from fastcrawl._catalog import FILE, Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._model.batch import Batch
from fastcrawl._model.reasons import SkipReason
from fastcrawl._settings import Settings
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.admission.removed import RemovedUrls

SITE = "http://a.test/"


@pytest.fixture
def catalog(tmp_path):
    with Catalog.creating(Folder(tmp_path)) as catalog:
        catalog.scope.add_roots([SITE])
    with Catalog.open(Folder(tmp_path)) as catalog:
        yield catalog


def commit(catalog, admission, *pages):
    """Takes the path, the depth of the links and the links of each page."""
    with catalog.transaction():
        packed = [(admission.rules.pack(urls), depth, SITE + path, None) for path, depth, urls in pages]
        admission.admit_pages(packed, Batch())
        admission.before_commit()


def skipped(catalog):
    """Reads the view as a user does."""
    with contextlib.closing(sqlite3.connect(catalog.folder.path / FILE)) as db:
        return sorted(db.execute("SELECT url, reason, depth, referrer FROM skipped"))


def test_of_several_links_to_a_url_the_first_at_the_least_depth_is_shown(catalog):
    url = "http://b.test/x?path=c:\\d"
    for page in [("deep", 3, [url]), ("first", 2, [f"{url}&utm_id=1"]), ("second", 2, [url])]:
        commit(catalog, admission := LinkAdmission(catalog, Settings()), page)
    assert skipped(catalog) == [(f"{url}&utm_id=1", "out_of_scope", 2, f"{SITE}first")]
    assert catalog.out_of_scope.find(admission.rules, url).referrer == f"{SITE}first"
    assert catalog.skipped.counts() == {"out_of_scope": 1}


def test_each_spelling_has_its_own_account(catalog):
    urls = ["http://b.test/x", "http://b.test/x/"]
    commit(catalog, admission := LinkAdmission(catalog, Settings()), ("", 1, urls))
    assert [row[0] for row in skipped(catalog)] == urls
    assert [catalog.out_of_scope.find(admission.rules, url).url for url in urls] == urls
    assert catalog.out_of_scope.find(admission.rules, "http://b.test/y") is None


@pytest.mark.parametrize("recent_links", [100, 10_000], ids=["with merges", "in memory"])
def test_the_count_is_exact_at_the_end_whatever_was_killed_or_has_another_account(catalog, recent_links):
    chance = random.Random(1)
    urls = [f"http://b.test/{number}" for number in range(2000)]
    expected = {}
    for number in range(40):
        if number % 7 == 0:
            admission = LinkAdmission(catalog, Settings(), recent_links)
        links, other = chance.sample(urls, 50), chance.choice(urls)
        expected = dict.fromkeys(links, "out_of_scope") | expected | {other: "robots"}
        catalog.skipped.add_links([(admission.rules.key(other), other, SkipReason.ROBOTS, 1, None)])
        commit(catalog, admission, (str(number), 1, links))
    assert bool(catalog.meta.get("merged_marks", None)) == (recent_links == 100)
    admission.close()
    assert [row[:2] for row in skipped(catalog)] == sorted(expected.items())
    reasons = list(expected.values())
    assert catalog.skipped.counts() == {reason: reasons.count(reason) for reason in reasons}


def test_a_wider_scope_admits_a_link_once_and_at_its_least_depth(catalog):
    admission = LinkAdmission(catalog, Settings())
    commit(catalog, admission, ("deep", 3, ["http://b.test/x", "http://c.test/"]))
    commit(catalog, admission, ("near", 2, ["http://b.test/x"]))
    with catalog.transaction():
        admission.widen_scope(["http://b.test/"])
        admission.reconsider(only_out_of_scope=True)
    (batch,) = catalog.journal.after(0)
    assert [(links.depth, links.referrer) for links in batch.links] == [(2, f"{SITE}near")]
    assert skipped(catalog) == [("http://c.test/", "out_of_scope", 3, f"{SITE}deep")]
    assert catalog.out_of_scope.find(admission.rules, "http://c.test/").depth == 3
    assert catalog.skipped.counts() == {"out_of_scope": 1}


def test_a_removal_takes_the_matching_links_and_those_of_matching_pages(catalog):
    admission = LinkAdmission(catalog, Settings())
    kept = ("open", 1, ["http://b.test/secret", "http://b.test/kept"])
    commit(catalog, admission, kept, ("secret", 1, ["http://b.test/its-link"]))
    removed = RemovedUrls(catalog, ["secret"])
    catalog.rewrites.begin()
    catalog.takedown.choose(removed)
    assert list(catalog.takedown.chosen_urls()) == ["http://b.test/secret"]
    with catalog.transaction():
        removed.purge_links(admission.rules)
    assert [row[:2] for row in skipped(catalog)] == [("", "removed"), ("http://b.test/kept", "out_of_scope")]
    assert catalog.skipped.counts() == {"removed": 1, "out_of_scope": 1}
