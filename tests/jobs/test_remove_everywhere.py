"""`fastcrawl remove` beyond the records: the queue, the links that were not followed, and later runs.

The pages write their links with an entity, so that their own bodies do not hold the text that is looked for.
"""

import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._files import partial
from fastcrawl._files.folder import Folder
from fastcrawl._scheduler import domain
from fastcrawl._store.admission.removed import stored_form
from support.archive import assert_is_sound, files_holding
from support.command import fastcrawl_in_process as run
from support.server import by_path, links, redirect, reply

HR = "/&#104;r/"


def requested(server):
    return [target for target in server.targets if "/hr/" in target]


@pytest.mark.both_stores
def test_no_link_redirect_or_sitemap_keeps_or_brings_back_a_match(serve, crawl):
    server = serve({}, hosts=2)
    sitemap = f"<urlset><url><loc>{server.url}{HR}listed</loc></url></urlset>"
    hrefs = [f"{HR}page", f"{HR}excluded", f"{HR}forbidden", f"{server.urls[1]}{HR}checked", "/old", "/moved"]
    server.routes = {
        "/robots.txt": reply("User-agent: *\nDisallow: /*forbidden", type="text/plain"),
        "/": links(*hrefs, head=f"<img src={HR}photo>"),
        "/hr/page": links("/child"),
        "/hr/map.xml": reply(sitemap, type="text/xml"),
        "/old": redirect("hr/target"),
        "/moved": redirect("/hr/earlier"),
        "/child": reply("child"),
    }
    options = {"assets": True, "check_links": True, "max_depth": 5, "allow_address": server.urls[1]}
    job = crawl(server.url, sitemap=f"{server.url}/hr/map.xml", exclude="excluded", **options)
    server.routes["/moved"] = redirect("/child")
    server.routes["/child"] = reply("changed")
    run("recrawl", "crawl", "--all")
    names = "checked earlier excluded forbidden listed map.xml page photo target".split()  # noqa: SIM905
    planned = job.remove("/hr/", dry_run=True)
    assert job.remove("/hr/") == planned
    assert sorted(url.partition("/hr/")[2] for url in planned.urls) == names
    assert files_holding("hr/") == []
    assert sorted(by_path(job)) == ["/", "/child", "/moved", "/old"]
    assert (by_path(job)["/old"].status, by_path(job)["/old"].location) == (302, None)

    server.hits.clear()
    server.routes["/"] = links(*hrefs, f"{HR}new", "/fresh", head=f"<img src={HR}newer>")
    server.routes["/fresh"] = redirect("/hr/fresh")
    run("recrawl", "crawl", "--all", "--exclude", "other")
    crawl(sitemap=f"{server.url}/hr/other.xml", ignore_robots=True, exclude=(), retry_failed=True)
    assert requested(server) == [] and "/fresh" in by_path(job)
    assert files_holding("hr/") == []
    for name in ("page", "new", "never-met"):
        assert "fastcrawl remove" in run("explain", "crawl", f"{server.url}/hr/{name}").stdout
    assert job.status().skipped["removed"] > len(names)
    run("verify", "crawl")
    assert_is_sound()


def test_a_pattern_that_only_queued_urls_match_empties_every_queue(serve, crawl, monkeypatch):
    """The queues are long enough to be on disk, and some of the domains wait there too."""
    monkeypatch.setattr("fastcrawl._scheduler.scheduler.MIN_ACTIVE_DOMAINS", 1)
    monkeypatch.setattr("fastcrawl._scheduler.scheduler.ACTIVE_DOMAINS_PER_WORKER", 0)
    server = serve({}, hosts=3)
    kept = [f"{url}/{number}" for url in server.urls[:2] for number in range(70)]
    hidden = [f"{url}{HR}{number}" for url in server.urls for number in range(150)]
    server.routes = {"/": links(*random.Random(1).sample(kept + hidden, len(kept + hidden)))}
    job = crawl(server.url, scope="any", max_pages=1, allow_address=server.urls)
    assert run("remove", "crawl", "/hr/").stderr == f"Removed {len(hidden)} URLs\n"
    assert files_holding("/hr/") == []
    assert (job.status().queued, job.status().skipped) == (len(kept), {"removed": len(hidden)})
    assert job.remove("/hr/").urls == []
    crawl(max_pages=None)
    assert sorted(record.url for record in job.records()) == sorted([f"{server.url}/", *kept])
    assert (requested(server), job.status().stop_reason, job.status().queued) == ([], "finished", 0)


def test_the_sites_of_a_domain_that_wait_on_disk_are_searched(serve, crawl):
    servers = [serve({}) for _ in range(domain.LOADED_SITES + 4)]
    servers[0].routes = {"/": links(*(f"{each.url}{path}" for each in servers for path in ("/a", HR)))}
    job = crawl(servers[0].url, scope="any", max_pages=1, allow_address="127.0.0.1")
    assert len(job.remove("/hr/").urls) == len(servers) and files_holding("/hr/") == []
    crawl(max_pages=None)
    assert [each.pages[-1:] for each in servers] == [["/a"]] * len(servers)
    assert not any(map(requested, servers))


def hand_over(page):
    if page.url.endswith("/hr/list"):
        page.follow("/fetched", data={"salary": "FROM" + "-HR"}, priority=2)
    elif page.url.endswith("/start"):
        page.follow("/hr/list", priority=3)
        page.follow("/hr/queued", data={"name": "FOR" + "-HR"})
        page.follow("/other", data={"next": page.url.replace("/start", "/hr/next"), "n": 1})
    return {"got": page.data}


def test_handed_over_data_goes_with_its_giver_or_its_receiver(serve, crawl):
    server = serve(lambda hit: redirect("/final") if hit.target == "/fetched" else reply(hit.target[-3:]))
    job = crawl(f"{server.url}/start", extract=hand_over, max_pages=3, workers=1)
    job.remove("/hr/")
    assert files_holding("/hr/", "FROM-HR", "FOR-HR") == []
    crawl(extract=hand_over, max_pages=None)
    assert by_path(job)["/final"].data == {"got": None}
    assert by_path(job)["/other"].data == {"got": {"next": f"{server.url}/", "n": 1}}


def test_a_part_of_a_download_goes(serve, crawl):
    whole = reply(random.Random(1).randbytes(3_000_000), type="a/b", etag='"1"')
    server = serve({"/": links(f"{HR}big", "/big"), "/hr/big": [whole[:-500]], "/big": [whole[:-500]]})
    job = crawl(server.url, files=True, retries=0)
    assert len(partial.keys_in(job.path)) == 2
    with Catalog.open(Folder("crawl")) as catalog:
        # A download that a kill has cut off has no record.
        catalog.pages.delete(_core.Rules("any", (), ()).key(f"{server.url}/hr/big"))
    job.remove("/hr/")
    assert [note.url for note, _ in partial.downloads_in(job.path)] == [f"{server.url}/big"]


@pytest.mark.parametrize(("name", "header", "row"), [("a.txt", "", "{}\n"), ("a.csv", "n,url\n", "1,{}\n")])
@pytest.mark.parametrize("last_kept", [4, 40])
def test_seeds_go_from_a_long_list_and_from_the_scope(
    serve, crawl, monkeypatch, name, header, row, last_kept
):
    monkeypatch.setattr("fastcrawl._jobs.seeding.LONG_LIST_BYTES", 100)
    monkeypatch.setattr("fastcrawl._store.admission.seeds.SEEDS_PER_BATCH", 8)
    server = serve(lambda hit: reply("page"))
    paths = [f"/hr/{number}" if number % 2 or number > last_kept else f"/{number}" for number in range(99)]
    Path(name).write_text(header + "".join(row.format(server.url + path) for path in paths))
    job = crawl(seeds=name, max_pages=1)
    assert list(job.path.glob("unread-seeds.*"))
    kept = [path for path in paths if "/hr/" not in path]
    assert len(job.remove("/hr/").urls) == len(paths) - len(kept)
    assert files_holding("/hr/") == []
    crawl(f"{server.url}/hr/again", max_pages=None)
    assert sorted(by_path(job)) == sorted(kept) and requested(server) == []
    assert files_holding("/hr/") == []


def test_links_that_wait_for_another_shard_go(serve, crawl, redis, names):
    hosts = [f"http://site{number}.example" for number in range(8)]
    server = serve({"/": links(*(f"{host}{path}" for host in hosts for path in ("/a", HR)))})
    own = _core.shard_of(server.url, 2)
    others = [host for host in hosts if _core.shard_of(host, 2) != own]
    job = crawl(server.url, scope="any", shard=f"{own}/2", redis=redis.url, max_pages=1, max_time=2)
    assert len(job.remove("/hr/").urls) == len(hosts) and files_holding("/hr/") == []
    with Catalog.reading(Folder("crawl")) as catalog:
        assert sorted(catalog.forwarding.urls()) == [f"{host}/a" for host in others]
        assert sum(catalog.forwarding.waiting_urls().values()) == len(others) > 0


def test_a_secret_that_is_the_pattern_is_not_kept(serve, crawl):
    server = serve(lambda hit: reply("page"))
    Path("fastcrawl.toml").write_text(f'urls = ["{server.url}/"]')
    run("run", seed := f"{server.url}/reset?key=SECRET")
    run("remove", "crawl", f"^{seed}$".replace("?", r"\?"))
    assert files_holding("SECRET") == []
    server.hits.clear()
    run("run", seed, f"{seed}2")
    assert server.pages == ["/reset?key=SECRET2"]


@given(
    st.sampled_from(["", "^"]),
    st.lists(st.sampled_from(["a", "b", "/", ".", r"\.", r"\?"]), min_size=1, max_size=4).map("".join),
    st.sampled_from(["", "$"]),
    st.text("ab/.?", max_size=6),
)
def test_a_hashed_pattern_matches_what_the_pattern_does(start, text, end, url):
    stored = stored_form(start + text + end)
    assert stored.startswith("(?hashed:")
    assert _core.Rules("any", (), [stored]).is_excluded(url) == bool(re.search(start + text + end, url))
