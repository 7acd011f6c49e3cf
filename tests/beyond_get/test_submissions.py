"""A POST that is answered by a redirect: the target is fetched for that POST, before the next is sent."""

import itertools
import json
import time
from urllib.parse import parse_qs

import pytest

import fastcrawl
from fastcrawl import Request
from support.jobs import items_of
from support.server import in_turn, redirect, reply

WORDS = ["tea", "rope", "tar", "oars", "nets", "salt"]
_FORM = '<form method="post" action="/search"><input name="q"></form>'


def shop(results=None):
    """It keeps only the latest search, as a site does that has it in the session."""
    latest = []

    def search(hit):
        is_json = hit.body.startswith(b"{")
        latest.append(json.loads(hit.body)["q"] if is_json else parse_qs(hit.body.decode())["q"][0])
        time.sleep(0.01)
        return redirect("/results", 303)

    def answer(hit):
        return reply(f"<title>{latest[-1]}</title>")

    route = in_turn(*(results or ()), answer)
    return {"/": reply(_FORM), "/search": search, "/results": lambda hit: _call(route(hit), hit)}


def _call(response, hit):
    return response(hit) if callable(response) else response


def found(page):
    return {"asked": page.data, "answer": page.html.css_first("title").text()}


def submit_all(page):
    if page.url.endswith("/"):
        for word in WORDS:
            page.submit("form", {"q": word}, data=word, handler=found)


def answers(job):
    return sorted((item["asked"], item["answer"]) for item in items_of(job))


RIGHT = sorted((word, word) for word in WORDS)


@pytest.mark.both_transports
def test_each_search_gets_its_own_answer_also_in_a_recrawl(serve, crawl):
    server = serve(shop())
    job = crawl(server.url, extract=submit_all, per_domain=8)
    assert answers(job) == RIGHT
    assert server.pages == ["/", *["/search", "/results"] * len(WORDS)]
    records = {(each.method, each.url, each.status, each.location) for each in job.records() if each.data}
    assert records == {("POST", f"{server.url}/search", 200, f"{server.url}/results")}
    assert answers(fastcrawl.recrawl("crawl", all=True, extract=submit_all)) == RIGHT
    assert (
        sorted(
            (each.data["asked"], each.data["answer"]) for each in job.records(extract=submit_all) if each.data
        )
        == RIGHT
    )


def test_a_form_that_is_sent_by_get_has_its_own_answer_too(serve, crawl):
    latest = []

    def route(hit):
        if hit.target.startswith("/search?q="):
            latest.append(hit.target.partition("=")[2])
            return redirect("/results", 302)
        return reply(
            f"<title>{latest[-1]}</title>" if hit.target == "/results" else _FORM.replace("post", "get")
        )

    assert answers(crawl(serve(route).url, extract=submit_all, per_domain=8)) == RIGHT
    assert answers(fastcrawl.recrawl("crawl", all=True, extract=submit_all)) == RIGHT


def test_two_fetchers_do_not_mix_the_answers_of_an_api(serve, crawl_on_ray):
    def handler(page):
        return {"asked": page.data, "answer": page.html.css_first("title").text()}

    server = serve(shop())
    seeds = [Request(f"{server.url}/search", json={"q": word}, data=word, handler=handler) for word in WORDS]
    assert answers(crawl_on_ray(*seeds, fetchers=2, per_domain=8)) == RIGHT


@pytest.mark.parametrize("retry", [True, False])
@pytest.mark.parametrize("status", [500, 503])
def test_an_answer_that_fails_is_asked_for_again_before_the_next_search(serve, crawl, status, retry):
    server = serve(shop([reply(status=status, retry_after=0)]))
    seeds = [
        Request(f"{server.url}/search", form={"q": word}, data=word, handler=found, retry=retry)
        for word in WORDS
    ]
    assert answers(crawl(*seeds)) == RIGHT
    assert server.pages.count("/search") == len(WORDS)


def test_an_api_that_answers_directly_gets_several_requests_at_once(serve, crawl):
    server = serve({"/api": lambda hit: time.sleep(0.05) or reply("{}", type="application/json")})
    crawl(*(Request(f"{server.url}/api", json=number) for number in range(12)), per_domain=4)
    hits = server.hits
    assert any(later.arrived < earlier.ended for earlier, later in itertools.pairwise(hits))


@pytest.mark.parametrize(
    ("options", "reason"),
    [({}, "robots"), ({"exclude": "results"}, "excluded"), ({"scope": "prefix"}, "out_of_scope")],
)
def test_the_rules_judge_the_target(serve, crawl, options, reason):
    def extract(page):
        page.follow("/shop/search", form={"q": "tea"})

    routes = {"/shop/": reply(), "/shop/search": redirect("/results", 303)}
    server = serve(routes | ({} if options else {"/robots.txt": reply("User-agent: *\nDisallow: /results")}))
    job = crawl(f"{server.url}/shop/", extract=extract, **options)
    assert (server.pages, job.status().skipped) == (["/shop/", "/shop/search"], {reason: 1})


def test_a_target_on_another_site_is_fetched_for_each_post(serve, crawl):
    other = serve({"/thanks": reply("<title>Thanks</title>")})
    server = serve({"/search": redirect(f"{other.url}/thanks", 303)})
    seeds = [Request(f"{server.url}/search", form={"q": word}, data=word, handler=found) for word in WORDS]
    assert answers(crawl(*seeds, allow_address=other.url)) == sorted((word, "Thanks") for word in WORDS)
