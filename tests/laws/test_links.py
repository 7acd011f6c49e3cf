"""Every link that was seen is fetched, queued, or has a named reason, in the spelling that it had."""

import random
from urllib.parse import urljoin

import pytest
from selectolax.lexbor import LexborHTMLParser

import fastcrawl
from support.command import fastcrawl_in_process
from support.jobs import skipped_urls
from support.manuals import each_manual
from support.server import links, redirect, reply

_SESSION_NAMES = ["session", "sessionid", "phpsessid", "jsessionid"]
_LOOPBACK_ONLY = r"^https?://(?!127)"


def spelling(url):
    """The normal form without its guesses, or None for what is not an HTTP URL."""
    try:
        return fastcrawl.normalize(url, keep_trailing_slash=True, keep_params=_SESSION_NAMES)
    except ValueError:
        return None


def links_without_record_or_reason(job):
    """The links are read from the archived pages, with no help from the crawl's own parser."""
    records = list(job.records())
    seen = set()
    for record in records:
        if record.status == 200 and record.content_type == "text/html":
            page = job.show(record.url)
            anchors = LexborHTMLParser(page.text).css("a[href]")
            seen.update(spelling(urljoin(page.url, each.attributes["href"] or "")) for each in anchors)
        elif record.location:
            seen.add(spelling(record.location))
    assert len(seen) > 5
    fetched = [record.url for record in records]
    fetched += [record.location for record in records if record.status == 200 and record.location]
    return seen - set(map(spelling, [*fetched, *skipped_urls(job)])) - {None}


@each_manual
def test_on_a_manual(serve, crawl, manual):
    server = serve(manual.files())
    job = crawl(server.url + manual.start, max_depth=1, exclude=r"/(sql-)?[^/a-d][^/-]*\.html$")
    assert links_without_record_or_reason(job) == set()


@pytest.mark.parametrize("name", ["mediawiki", "wordpress", "dokuwiki", "cgit", "oscar"])
def test_on_an_application_before_and_after_edits(request, crawl, name):
    application = request.getfixturevalue(name)
    options = {"exclude": _LOOPBACK_ONLY, "max_depth": 2 if name == "cgit" else 1}
    options |= application.login if name == "mediawiki" else {"ignore_nofollow": name == "cgit"}
    assert links_without_record_or_reason(crawl(application.url, **options)) == set()
    application.edit_at_random(random.Random(1))
    assert links_without_record_or_reason(fastcrawl.recrawl("crawl", all=True, **options)) == set()


class GeneratedSite:
    """Its pages link to each other in many spellings. It heeds the slash, the session, both or neither."""

    def __init__(self, seed):
        self.seed = seed
        rng = random.Random(seed)
        self.heeds_slash, self.heeds_session = rng.random() < 0.4, rng.random() < 0.4
        self.adds_slash = not self.heeds_slash and rng.random() < 0.3

    def page_at(self, target):
        path, _, query = target.partition("?")
        sessions = [each for each in query.split("&") if each.startswith("session=") and self.heeds_session]
        return " ".join([path if self.heeds_slash else path.rstrip("/"), *sessions])

    def __call__(self, hit):
        path, mark, query = hit.target.partition("?")
        if path == "/robots.txt":
            return reply("User-agent: *\nDisallow: /p7/")
        if self.adds_slash and not path.endswith("/"):
            return redirect(f"{path}/{mark}{query}", 301)
        name = self.page_at(hit.target)
        rng = random.Random(f"{self.seed} {name}")
        queries = ["", "", "", "?session=1", "?session=2", "?session=2&gclid=1"]
        hrefs = [f"/p{rng.randrange(8)}{rng.choice(['', '/'])}{rng.choice(queries)}" for _ in range(10)]
        return links(*hrefs[1:], head=f'<title>{name}</title><a rel="nofollow" href="{hrefs[0]}">x</a>')


@pytest.mark.parametrize("seed", range(12))
def test_on_a_generated_site(serve, crawl, seed):
    site = GeneratedSite(seed)
    server = serve(site)
    options = random.Random(seed).choice([{}, {}, {"max_depth": 2}, {"exclude": ["p3$", "p4.*=1"]}])

    unfinished = crawl(server.url, max_pages=4, **options)
    for url in links_without_record_or_reason(unfinished):
        explanation = fastcrawl_in_process("explain", "crawl", url).stdout
        assert "queued" in explanation, explanation

    job = crawl(server.url, max_pages=10_000, **options)
    assert links_without_record_or_reason(job) == set()
    titles = {record.title or "" for record in job.records()}
    aliases = [url.removeprefix(server.url) for url, reason in skipped_urls(job).items() if reason == "alias"]
    assert {site.page_at(alias) for alias in aliases} <= titles
