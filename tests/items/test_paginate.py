"""--paginate follows a seed's next pages and its items, and has an account of every other link."""

import pytest

import fastcrawl
from fastcrawl._fetcher.extraction import paginating
from support.changes import path_of, rows_of
from support.command import fastcrawl_in_process, status_of
from support.jobs import skipped_urls
from support.server import redirect, reply
from support.shop import Shop, in_layout

LIST_PAGES = ["/list", "/list?page=2", "/list?page=3"]


def items(*numbers):
    return [f"/item/{number}" for number in numbers]


def listed(job, **options):
    return sorted((row["title"], row["price"]) for row in rows_of(job, items=True, **options))


def explained(url):
    return fastcrawl_in_process("explain", "crawl", url).stdout


def run(*arguments, status=0):
    return fastcrawl_in_process("run", *arguments, "--rate", "inf", status=status).stderr


@pytest.fixture
def shop(serve):
    shop = Shop()
    shop.server = serve(shop)
    shop.url = shop.server.url
    return shop


def test_only_the_list_and_its_items_are_fetched_even_across_runs(shop, crawl):
    job = crawl(f"{shop.url}/list", auto="list", paginate=True, max_pages=3)
    assert not any(url.endswith(("/item/3", "/item/4")) for url in skipped_urls(job))
    job = crawl(f"{shop.url}/list", max_pages=100)
    assert sorted(shop.server.pages) == sorted([*LIST_PAGES, *items(*shop.prices)])
    assert job.status().problems == []
    assert listed(job, no_merge=True) == listed(job, auto="list", no_merge=True) == shop.rows()
    assert sorted((row["name"], row["price"]) for row in rows_of(job, auto="product")) == shop.rows()

    reasons = skipped_urls(job)
    assert reasons.pop("https://elsewhere.invalid/") == "out_of_scope"
    assert set(reasons.values()) == {"not_in_list"}
    assert {"/about", "/list?page=1", "/reviews/1?page=2"} <= set(map(path_of, reasons))
    assert "--paginate follows only" in explained(f"{shop.url}/about")
    assert "the page of an item" in explained(f"{shop.url}/item/9")

    crawl(f"{shop.url}/list", paginate=False)
    assert "/about" in shop.server.pages
    assert shop.server.repeats() == 0
    with pytest.raises(fastcrawl.UsageError, match="crawled without --paginate"):
        crawl(f"{shop.url}/list", paginate=True)


def test_a_request_stays_a_list_or_an_item_through_redirects(shop, crawl):
    shop.routes = {
        "/": reply('<meta http-equiv="refresh" content="0; url=/start">'),
        "/start": redirect("/list"),
        "/list?page=2": redirect("/second"),
        "/second": shop.list_page(2),
        "/item/1": redirect("/moved/1", 301),
        "/moved/1": shop.item_page(1),
    }
    job = crawl(shop.url, auto="list", paginate=True, assets=True)
    assert set(shop.server.pages) == {*shop.routes, *LIST_PAGES, *items(*shop.prices), "/stool.png"}
    assert listed(job, no_merge=True) == shop.rows()


def test_a_recrawl_finds_new_items_and_pages(shop, crawl):
    job = crawl(f"{shop.url}/list", auto="list", paginate=True)
    shop.prices = dict.fromkeys((21, 22, 23, 24), "5.00") | shop.prices
    fastcrawl.recrawl(all=True)
    assert set(shop.server.pages) == {*LIST_PAGES, "/list?page=4", *items(*shop.prices)}
    assert listed(job, no_merge=True) == shop.rows()


def test_the_rules_hold_for_a_list_and_can_be_lifted(shop, crawl):
    shop.routes["/robots.txt"] = reply("User-agent: *\nDisallow: /item/2", type="text/plain")
    shop.link_attributes = {"/item/3": 'rel="nofollow"', "/list?page=3": 'rel="nofollow"'}
    shop.link_attributes["/item/4"] = 'data-method="delete"'
    credentials = ("--header", "Authorization: Bearer 0123456789abcdef")
    errors = run(f"{shop.url}/list", "--paginate", "--exclude", "/item/7", *credentials)
    reasons = {path_of(url): reason for url, reason in skipped_urls(fastcrawl.Job("crawl")).items()}
    assert [reasons[path] for path in items(2, 3, 4, 7)] == ["robots", "nofollow", "action", "excluded"]
    assert f"a list ends before {shop.url}/list?page=3, skipped as nofollow" in errors

    run("--ignore-nofollow", "--exclude", "", *credentials)
    assert sorted(shop.server.pages) == sorted([*LIST_PAGES, *items(1, 3, 5, 6, 7, 8, 9, 10)])


def test_a_depth_limits_the_pages_whose_items_are_fetched(shop, crawl):
    crawl(f"{shop.url}/list", paginate=True, max_depth=1)
    assert sorted(shop.server.pages) == sorted([*LIST_PAGES[:2], *items(1, 2, 3, 4)])
    crawl(f"{shop.url}/list", max_depth="none")
    assert sorted(shop.server.pages) == sorted([*LIST_PAGES, *items(*shop.prices)])


def test_a_long_list_is_no_trap_but_an_endless_one_ends(serve, crawl):
    def endless(hit):
        page = int(hit.target.partition("page=")[2] or 0)
        return in_layout(f'<a rel="next" href="/all?colour=red&size=2&wood=oak&page={page + 1}">Next</a>')

    server = serve(endless)
    job = crawl(
        f"{server.url}/all?colour=red&size=2&wood=oak&page=2025", paginate=True, max_chain=14, max_variants=1
    )
    assert len(server.pages) == 15
    assert job.status().skipped["trap_chain"] == 1


def test_an_extractor_sees_the_list_and_its_items(shop, crawl):
    def read(page):
        return {"price": page.product and page.product.price, "next": page.next_page}

    job = crawl(f"{shop.url}/list", paginate=True, extract=read)
    data = {path_of(record.url): record.data for record in job.records()}
    assert len(data) == 13
    assert data["/list"] == {"price": None, "next": f"{shop.url}/list?page=2"}
    assert data["/item/2"]["price"] == "12.50"


def test_a_seed_without_a_list_or_a_next_page_is_reported(shop):
    errors = run(f"{shop.url}/about", "--paginate", status=3)
    assert "1 seed on which --paginate found no list and no next page" in errors
    assert status_of()["problems"][0]["remedy"].endswith("fastcrawl run --no-paginate")
    assert "found no next page on" in run(f"{shop.url}/list?page=3", "--paginate", "--job", "last")
    assert "choose one" in run(shop.url, "--paginate", "--no-follow", "--job", "none", status=2)


def test_a_failed_search_for_the_next_page_keeps_the_items(shop, crawl, monkeypatch):
    monkeypatch.setattr(paginating, "next_page", lambda body: 1 / 0)
    job = crawl(f"{shop.url}/list", paginate=True, auto="list")
    assert sorted(shop.server.pages) == sorted(["/list", *items(1, 2, 3, 4)])
    assert "ZeroDivisionError" in next(job.records()).extract_error
    assert len(listed(job)) == 4
