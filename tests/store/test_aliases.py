"""Spellings of one key, such as /a and /a/: each site can refute the guess that they are one page."""

import pytest

import fastcrawl
from fastcrawl import Request
from support.command import fastcrawl_in_process
from support.jobs import items_of, skipped_urls
from support.server import by_path, links, redirect, reply


def page(text, *hrefs):
    return links(*hrefs, head=f"<title>{text}</title><p>All about {text}.</p>")


def distinct_pages(*hrefs):
    """A site on which each URL is a page of its own, and whose home page has these links."""
    return lambda hit: page(hit.target, *(hrefs if hit.target == "/" else ()))


def one_page_for_all_spellings(*hrefs):
    def route(hit):
        path = hit.target.partition("?")[0].rstrip("/")
        return page(path, *(() if path else hrefs))

    return route


def skips(job):
    return {"/" + url.split("/", 3)[3]: reason for url, reason in skipped_urls(job).items()}


def test_spellings_that_are_different_pages_are_all_fetched_once(serve, crawl):
    hrefs = ["/talk?session=1", "/talk?session=2", "/talk?session=3", "/docs", "/docs/", "/api/", "/api"]
    server = serve(distinct_pages(*hrefs))
    job = crawl(server.url)
    assert sorted(server.pages) == sorted(["/", *hrefs])
    assert {path: record.title for path, record in by_path(job).items()} == {
        each: each for each in server.pages
    }
    assert (skips(job), job.status().complete) == ({}, True)


@pytest.mark.parametrize(
    "endings", [("", "/", "?session=a1"), ("/", "?session=1", "/?session=2"), ("?utm_source=b", "/", "")]
)
def test_forty_pages_in_three_spellings_cost_at_most_46_requests(serve, crawl, endings):
    hrefs = [f"/p{number}{endings[(number + turn) % 3]}" for number in range(40) for turn in range(3)]
    server = serve(one_page_for_all_spellings(*hrefs))
    job = crawl(server.url, select="text=p")
    assert len(server.hits) <= 46
    assert len(list(job.records())) == len(items_of(job)) == 41
    assert set(skips(job).values()) == {"alias"}
    assert job.status().complete


def test_a_spelling_that_redirects_to_its_twin_costs_one_request(serve, crawl):
    hrefs = [f"/p{number}{ending}" for ending in ("/", "") for number in range(10)]
    same = one_page_for_all_spellings(*hrefs)
    server = serve(lambda hit: same(hit) if hit.target.endswith("/") else redirect(f"{hit.target}/", 301))
    job = crawl(server.url, ignore_robots=True)
    assert (len(server.pages), server.repeats(), job.status().skipped) == (1 + 10 + 2, 0, {"alias": 10})


def test_a_link_for_a_campaign_and_its_plain_form_cost_one_request(serve, crawl):
    server = serve(one_page_for_all_spellings("/x/?utm_source=b", "/x"))
    job = crawl(server.url)
    assert (server.pages, skips(job)) == (["/", "/x/?utm_source=b"], {"/x": "alias"})
    explanation = fastcrawl_in_process("explain", "crawl", f"{server.url}/x").stdout
    assert "skipped as alias" in explanation
    assert f"{server.url}/x/?utm_source=b" in explanation


def test_a_late_difference_brings_back_the_aliases_that_were_merged(serve, crawl):
    hrefs = [f"/article-{number}{ending}" for number in range(5) for ending in ("", "/")]
    same = one_page_for_all_spellings(*hrefs, "/docs", "/docs/")
    server = serve(lambda hit: page("the index") if hit.target == "/docs/" else same(hit))
    job = crawl(server.url)
    assert by_path(job)["/docs/"].title == "the index"
    assert (set(server.pages), server.repeats()) == ({"/", "/docs", "/docs/", *hrefs}, 0)


def test_spellings_with_one_text_and_other_links_are_different_pages(serve, crawl):
    hrefs = [f"/talk?session={number}" for number in range(6)]
    routes = {href: page("a talk", f"/slides-{href[-1]}") for href in hrefs}
    server = serve(routes | {"/": links(*hrefs)})
    crawl(server.url)
    assert {f"/slides-{number}" for number in range(6)} <= set(server.pages)


def test_a_guess_is_refuted_for_one_site_and_one_rule(serve, crawl):
    hrefs = [f"/p{number}{ending}" for number in range(6) for ending in ("", "/", "?session=1")]
    same = one_page_for_all_spellings(*hrefs)
    first = serve(lambda hit: page(hit.target) if "session" in hit.target else same(hit))
    second = serve(same)
    job = crawl(first.url, second.url)
    merged = set(skipped_urls(job))
    assert merged == {first.url + href for href in hrefs[1::3]} | {
        second.url + href for href in hrefs[1::3] + hrefs[2::3]
    }


def test_an_alias_is_fetched_if_its_twin_gave_no_page(serve, crawl):
    routes = {"/robots.txt": reply("User-agent: *\nDisallow: /b$"), "/a/": page("A"), "/b/": page("B")}
    server = serve(routes | {"/": links("/a", "/a/", "/b", "/b/")})
    job = crawl(server.url)
    statuses = {path: record.status for path, record in by_path(job).items()}
    assert (statuses, skips(job)) == ({"/": 200, "/a": 404, "/a/": 200, "/b/": 200}, {"/b": "robots"})


def test_seeds_are_never_merged_on_a_guess(serve, crawl):
    paths = [f"/p{number}{ending}" for number in range(4) for ending in ("", "/", "?session=1")]
    server = serve(one_page_for_all_spellings())
    job = crawl(*(server.url + path for path in [*paths, "/p0?utm_source=b"]))
    assert sorted(server.pages) == sorted(by_path(job)) == sorted(paths)
    crawl(*(server.url + path for path in paths))
    assert server.repeats() == 0


@pytest.mark.parametrize("pages", [1, 4])
def test_a_later_run_may_give_any_alias_as_a_seed(serve, crawl, pages):
    hrefs = [f"/p{number}{ending}" for number in range(pages) for ending in ("", "/")]
    server = serve(one_page_for_all_spellings(*hrefs))
    assert crawl(server.url).status().skipped == {"alias": pages}
    job = crawl(*(server.url + href for href in hrefs))
    assert (sorted(by_path(job)), skips(job)) == (sorted(["/", *hrefs]), {})


def talk(page):
    return {"title": page.html.css_first("title").text(), "asked": page.data}


@pytest.mark.parametrize("retry", [True, False])
@pytest.mark.parametrize("when", ["before", "while queued", "after"])
def test_each_follow_gets_the_spelling_that_it_asked_for(serve, crawl, when, retry):
    asked = ["/talk/", "/talk?session=1", "/talk?session=2"]
    source = {"before": "/", "while queued": "/first", "after": "/talk"}[when]

    def extract(page):
        if "/" + page.url.split("/", 3)[3] == source:
            for path in asked:
                page.follow(path, handler=talk, data=path, retry=retry)

    server = serve(distinct_pages("/first", "/second", "/third", "/talk", "/talk/"))
    job = crawl(server.url, extract=extract, per_domain=1, rate=30, burst=1)
    items = sorted(items_of(job), key=lambda item: item["asked"])
    assert [(item["title"], item["asked"]) for item in items] == [(path, path) for path in asked]
    assert by_path(job)["/talk"].title == "/talk"


def test_a_follow_keeps_its_handler_if_a_link_to_its_twin_was_refused(serve, crawl):
    def extract(page):
        if page.url.endswith("/first"):
            page.follow("/talk/", handler=talk, data="mine")

    site = distinct_pages("/talk", "/first")
    server = serve(lambda hit: page("first", "/talk") if hit.target == "/first" else site(hit))
    crawl(server.url, extract=extract, exclude="talk")
    assert items_of(crawl(server.url, extract=extract, exclude="")) == [{"title": "/talk/", "asked": "mine"}]


def test_a_follow_is_fetched_on_a_site_whose_guess_holds(serve, crawl):
    hrefs = [f"/p{number}{ending}" for number in range(5) for ending in ("", "/")]

    def extract(page):
        if page.url.endswith("/p4"):
            for href in hrefs:
                page.follow(href)

    server = serve(one_page_for_all_spellings(*hrefs))
    assert sorted(by_path(crawl(server.url, extract=extract))) == sorted(["/", *hrefs])


def test_requests_that_differ_only_in_a_header_are_all_sent(serve, crawl):
    def extract(page):
        if page.url.endswith("/"):
            for language in ("de", "fr", "de", None):
                page.follow("/text", headers=language and {"Accept-Language": language}, handler=talk)
            for key in ("first-key", "second-key"):
                page.follow("/api", json=1, headers={"X-Api-Key": key}, handler=talk)

    def answer(hit):
        return page(hit.headers.get("accept-language") or hit.headers.get("x-api-key", "none")[:5])

    server = serve({"/": links(), "/text": answer, "/api": answer})
    job = crawl(server.url, extract=extract)
    assert sorted(item["title"] for item in items_of(job)) == ["de", "first", "fr", "none", "secon"]
    fastcrawl.recrawl("crawl", all=True, extract=extract)
    assert (len(list(job.records())), len(items_of(job))) == (6, 5)


def test_a_seed_that_may_be_sent_once_is_not_sent_again_for_a_new_header(serve, crawl):
    server = serve({"/order": reply("Thanks")})
    for number in range(2):
        crawl(Request(f"{server.url}/order", json=1, headers={"X-Request-Id": str(number)}, retry=False))
    assert server.pages == ["/order"]


def test_check_finds_a_broken_spelling(serve):
    hrefs = [f"/talk?session={number}" for number in (1, 2, 3, 4, 99)]
    same = one_page_for_all_spellings()
    other = serve(lambda hit: reply(status=404) if "99" in hit.target else same(hit))
    home = links(*hrefs, *(other.url + href for href in hrefs))
    server = serve(lambda hit: home if hit.target == "/" else other.routes(hit))
    done = fastcrawl_in_process("check", server.url, "--rate", "inf", "--allow-address", other.url, status=3)
    assert done.stdout.count("session=99") == 2
    assert "session=4" not in done.stdout


def test_each_refused_spelling_has_its_reason_and_comes_back_with_wider_settings(serve, crawl):
    hrefs = ["/talk?session=1", "/talk?session=2", "/talk?session=3", "/docs/", "/docs"]
    server = serve(distinct_pages(*hrefs))
    assert skips(crawl(server.url, max_depth=0)) == dict.fromkeys(hrefs, "max_depth")
    job = crawl(server.url, max_depth=1, exclude=["=1", "docs$"])
    assert skips(job) == {"/talk?session=1": "excluded", "/docs": "excluded"}
    assert sorted(by_path(job)) == ["/", "/docs/", "/talk?session=2", "/talk?session=3"]


def test_a_site_with_a_new_session_and_new_text_in_each_response_is_finite(serve, crawl):
    def route(hit):
        number = len(server.hits)
        return page(f"visit {number}", *(f"/{name}?session={number:032}" for name in "abc"))

    server = serve(route)
    job = crawl(server.url, max_variants=10)
    assert len(server.pages) < 20
    assert job.status().skipped["trap_session"]


def test_each_spelling_is_looked_up_as_itself(serve, crawl):
    server = serve(distinct_pages("/docs", "/docs/"))
    crawl(server.url)
    for path in ("/docs", "/docs/"):
        assert f"All about {path}." in fastcrawl_in_process("show", "crawl", server.url + path).stdout
        assert "Met as" not in fastcrawl_in_process("explain", "crawl", server.url + path).stdout
