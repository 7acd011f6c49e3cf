"""The checks of `audit`, on sites with planted faults."""

import re

import pytest

import fastcrawl
from fastcrawl._audit.checks.languages import hreflang_mistake
from fastcrawl._audit.checks.not_found import says_not_found
from fastcrawl._audit.checks.run import CHECKS
from support.audited_site import NOINDEX, Site, canonical, clean_site, faulty_site, hreflangs, link, page
from support.server import certified, redirect, reply
from support.shared import ROOT


@pytest.fixture
def audit_all(serve, crawl):
    """Serves a site over HTTPS, and audits a crawl that has all the options that help."""

    def audit(build):
        site = build(serve({}, tls=certified("127.0.0.1"))).publish()
        options = {"follow_sitemaps": True, "assets": True, "check_links": True, "max_size": "100kB"}
        job = crawl(site.url, ca_bundle="ca.pem", exclude=["elsewhere"], retries=0, **options)
        return site, job.audit()

    return audit


def test_a_clean_site_has_no_findings(audit_all):
    site, result = audit_all(clean_site)
    assert site.found(result.findings) == []
    assert not result.has_errors
    assert [each.what for each in result.unchecked] == ["1 page that robots.txt forbids"]


def test_each_planted_fault_gives_its_finding_and_no_other(audit_all):
    site, result = audit_all(faulty_site)
    assert site.found(result.findings) == sorted(site.expected)
    assert {check for check, _ in site.expected} | {"sitemap_failed"} == {check.name for check in CHECKS}
    details = {each.check: each.detail.replace(site.url, "") for each in result.findings}
    assert details["link_broken"] == "/dead (404)"
    assert details["hreflang_no_return"] == "it has no hreflang back to /en"
    assert details["redirect_chain"] == "2 redirects, by /chain-on to /plain"
    assert details["content_duplicate"] == "a copy of /original"


def site_with_sitemap(serve):
    site = Site(serve({}))
    site.add("/linked")
    site.add("/alone", linked=False, finds="orphan")
    site.add("/hidden", head=NOINDEX, finds="sitemap_noindex")
    site.add("/gone", reply(status=404), linked=False, finds="sitemap_broken")
    site.add("/unlisted", listed=False, finds="sitemap_lacks_page")
    return site.publish()


@pytest.mark.parametrize("way", ["follow_sitemaps", "sitemap", "sitemap alone"])
def test_the_sitemap_is_checked_however_it_was_given(serve, crawl, way):
    site = site_with_sitemap(serve)
    sitemap = f"{site.url}/sitemap.xml"
    seeds, options = {
        "follow_sitemaps": ([site.url], {"follow_sitemaps": True}),
        "sitemap": ([site.url], {"sitemap": sitemap}),
        "sitemap alone": ([], {"sitemap": sitemap}),
    }[way]
    assert site.found(crawl(*seeds, **options).audit().findings) == sorted(site.expected)


def test_a_sitemap_that_was_given_as_a_seed_is_named_as_unchecked(serve, crawl):
    site = site_with_sitemap(serve)
    result = crawl(f"{site.url}/sitemap.xml").audit()
    assert result.findings == []
    assert "If it is a sitemap, give it with --sitemap." in [each.remedy for each in result.unchecked]


def test_without_a_home_page_an_orphan_is_a_page_with_no_links_to_it(serve, crawl):
    site = Site(serve({}))
    site.listed.clear()
    site.add("/docs/a", body=link("/docs/b"))
    site.add("/docs/b", body=link("/docs/a"))
    site.add("/docs/alone", body=link("/docs/a"), finds="orphan")
    assert site.found(crawl(sitemap=f"{site.publish().url}/sitemap.xml").audit().findings) == site.expected


def test_broken_files_are_reported_where_they_are_named(serve, crawl):
    site = Site(serve({}))
    site.add("/styled", head='<link rel="stylesheet" href="/a.css">')
    site.hide("/a.css", reply("p { background: url(/dead.png) }", type="text/css"), finds="asset_broken")
    site.add("/shared", head='<meta property="og:image" content="/card.png">', finds="asset_broken")
    site.add(
        "/feed", head='<link rel="alternate" type="application/rss+xml" href="/rss">', finds="asset_broken"
    )
    result = crawl(site.publish().url, assets=True, check_links=True).audit()
    assert site.found(result.findings) == sorted(site.expected)


def test_no_page_is_missing_from_sitemaps_of_which_one_failed(serve, crawl):
    site = Site(serve({}))
    site.add("/unlisted", listed=False)
    site.sitemaps.append("/more.xml")
    result = crawl(site.publish().url, follow_sitemaps=True).audit()
    assert site.found(result.findings) == [("sitemap_failed", "/more.xml")]


@pytest.mark.parametrize("limit", [{"max_depth": 1}, {"follow": False}], ids=str)
def test_a_crawl_that_was_cut_short_calls_no_page_an_orphan(serve, crawl, limit):
    site = Site(serve({}))
    site.add("/a", body=link("/b"))
    site.hide("/b", body=link("/c"))
    site.hide("/c", body=link("/d"))
    site.add("/d", linked=False)
    result = crawl(site.publish().url, follow_sitemaps=True, **limit).audit()
    assert result.findings == []
    assert any(each.what.startswith("orphans") for each in result.unchecked)


def test_what_a_plain_crawl_did_not_request_is_unchecked_and_no_finding(serve, crawl):
    site = Site(serve({}))
    body = '<img src="/dead.png" alt="">' + link("http://x.example/")
    site.add("/a", head=canonical("http://x.example/original"), body=body)
    result = crawl(site.publish().url).audit()
    assert result.findings == []
    assert [tuple(each) for each in result.unchecked] == [
        ("1 canonical or hreflang target that the crawl did not request", "Crawl with --check-links."),
        ("1 link target that the crawl did not request", "Crawl with --check-links."),
        ("whether images, scripts and stylesheets exist", "Crawl with --assets."),
        ("sitemaps and orphans", "Crawl with --follow-sitemaps or --sitemap URL."),
    ]


def test_a_plain_crawl_checks_a_canonical_that_nothing_links_to(serve, crawl):
    site = Site(serve({}))
    site.add("/a", head=canonical("/dead"), finds="canonical_broken")
    site.add("/kettle-in-red", page("/kettle", head=canonical("/kettle"), h1=""))
    site.hide("/kettle", head=canonical("/kettle"), h1="", finds="h1_missing")
    assert site.found(crawl(site.publish().url).audit().findings) == sorted(site.expected)


def test_a_job_without_bodies_has_its_failures_and_titles_checked(serve, crawl):
    site = Site(serve({}))
    site.add("/untitled", title="", h1="", finds="title_missing")
    site.add("/dead", reply(status=404), listed=False, finds="page_failed")
    site.add("/picture", body='<img src="/dead.png">', finds="asset_broken")
    result = crawl(site.publish().url, follow_sitemaps=True, assets=True, bodies=False).audit()
    assert site.found(result.findings) == sorted(site.expected)
    assert "3 pages with no stored body" in [each.what for each in result.unchecked]


def test_a_fault_that_two_checks_could_see_is_reported_once(serve, crawl):
    site = Site(serve({}))
    site.add("/crash", reply(status=500), finds="sitemap_broken")
    site.add("/a", body=link("/moved"), finds="link_broken")
    site.hide("/moved", redirect("/dead"))
    site.add("/b", body=link("http://[bad"), finds="link_broken")
    site.add("/framing", body='<iframe src="/dead-frame"></iframe>', finds="link_broken")
    site.add("/stub", reply('<meta http-equiv="refresh" content="0; /a">'), listed=False)
    site.add("/en", head=hreflangs(de="/de"))
    site.add("/de", head=hreflangs(en="/english"), finds="hreflang_not_canonical")
    site.hide("/english", redirect("/en"))
    site.add("/old", redirect("/new"), linked=False, finds="sitemap_redirect")
    site.add("/new", listed=False)
    site.add("/one", title="", finds="title_missing")
    site.add("/one-more", page("/one", title=""), finds="content_duplicate")
    result = crawl(site.publish().url, follow_sitemaps=True, retries=0).audit()
    assert site.found(result.findings) == sorted(site.expected)


def test_a_page_and_an_image_that_were_taken_down_with_their_links_are_no_faults(serve, crawl):
    site = Site(serve({}))
    site.add("/a", body=link("/old") + '<img src="/old.png" alt="">')
    site.hide("/old")
    site.hide("/old.png", reply(b"\x89PNG", type="image/png"))
    job = crawl(site.publish().url, assets=True)
    assert job.audit().findings == []
    del site.server.routes["/old.png"], site.server.routes["/old"]
    site.server.routes["/a"] = page("/a", h1="")
    assert site.found(fastcrawl.recrawl(job.path, all=True).audit().findings) == [("h1_missing", "/a")]


def test_a_link_without_the_closing_slash_leads_to_a_redirect(serve, crawl):
    site = Site(serve({}))
    site.add("/a", body=link("/docs"), finds="link_to_redirect")
    site.hide("/docs", redirect("/docs/", 301))
    site.add("/docs/", head=canonical("/docs/"), linked=False)
    assert site.found(crawl(site.publish().url).audit().findings) == site.expected


def test_a_start_page_that_does_not_exist_is_an_error(serve, crawl):
    site = Site(serve({})).publish()
    assert site.found(crawl(site.url, f"{site.url}/dead").audit().findings) == [("page_failed", "/dead")]


@pytest.mark.parametrize("code", ["en", "EN-gb", "zh-Hant", "zh-Hans-CN", "es-419", "x-default", " de "])
def test_valid_hreflang_codes(code):
    assert hreflang_mistake(code) is None


@pytest.mark.parametrize("code", ["", "en_US", "en-UK", "jp", "eng", "english", "us-en", "de-"])
def test_invalid_hreflang_codes(code):
    assert hreflang_mistake(code)


def test_only_a_whole_part_of_a_title_says_that_the_page_is_missing():
    missing = ["404", "Shop - Page Not Found", "Oops! That page can’t be found.", "Seite nicht gefunden"]
    present = ["Peugeot 404", "Lost and not found again", "Room 404 | Hotel", "", None]
    assert [text for text in missing + present if says_not_found(text)] == missing


def test_the_guide_lists_every_check():
    rows = re.findall(
        r"^\| `(\w+)` \| (error|warning|notice) \| (.*?)(?:\. .*)? \|$",
        (ROOT / "docs/audit.md").read_text(),
        re.MULTILINE,
    )
    assert rows == [(check.name, check.severity, check.title) for check in CHECKS]
