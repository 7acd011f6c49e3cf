"""`compare` on a migration with one planted case of each outcome."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._audit.compare.outcomes import OUTCOMES
from support.command import fastcrawl_in_process as run
from support.content import prose
from support.server import links, redirect, reply


def page(name, *, head="", h1=None, title=None, extra=""):
    text = prose(sum(name.encode()) * len(name))
    return reply(
        f"<title>{title or name}</title>{head}<main><h1>{h1 or name}</h1><p>{text}</p>{extra}</main>"
    )


def home(*paths):
    menu = "".join(f'<a href="{path}">x</a>' for path in paths)
    return reply(f"<title>Home</title><nav>{menu}</nav><main><p>{prose(1)}</p></main>")


def checks_by_path(result):
    found = {}
    for finding in result.findings:
        found.setdefault(finding.url.split("/", 3)[3], set()).add(finding.check)
    return found


EXPECTED = {
    "deleted": {"lost"},
    "broken-redirect": {"lost"},
    "to-home": {"lost_to_home"},
    "to-sorry": {"lost_soft_404"},
    "loop": {"lost_in_loop"},
    "unlinked": {"lost_unlinked"},
    "no-redirect": {"lost_address"},
    "renamed": {"lost_address", "changed_title", "changed_h1", "changed_text"},
    "moved-and-edited": {"lost_address", "changed_text"},
    "nofollow": {"unverified"},
    "excluded": {"left_out"},
    "permanent": {"moved"},
    "slash": {"moved"},
    "index.html": {"moved"},
    "temporary": {"moved_temporarily"},
    "chain": {"moved_by_chain"},
    "planned": {"moved_off_map"},
    "abroad": {"moved_out_of_scope"},
    "noindex": {"now_noindex"},
    "canonical": {"now_canonical_elsewhere"},
    "forbidden": {"now_disallowed"},
    "title": {"changed_title"},
    "description": {"changed_description"},
    "h1": {"changed_h1", "changed_text"},
    "text": {"changed_text"},
    "fresh": {"new"},
}


def test_each_planted_case_gives_its_outcome_and_no_other(serve, crawl, capsys):
    names = [name for name in EXPECTED if name != "fresh"]
    old, new = serve({}), serve({})
    for server, seconds in ((old, 1), (new, 2)):
        server.routes["/same"] = page(
            "same", extra=f'<p><a href="{server.url}/same">{server.url}/same</a><p>Generated in {seconds} s'
        )
    old.routes |= {f"/{name}": page(name) for name in names} | {"/": home(*names, "same")}
    linked = [name for name in names if name not in ("unlinked", "nofollow")]
    new.routes |= {
        "/": home(*linked, "same", "fresh", "b/no-redirect", "b/renamed", "b/edited"),
        "/robots.txt": reply("User-agent: *\nDisallow: /forbidden", type="text/plain"),
        "/broken-redirect": redirect("/nowhere", 301),
        "/to-home": redirect("/", 301),
        "/index.html": redirect("/b/index", 301),
        "/b/index": page("index.html"),
        "/to-sorry": redirect("/sorry", 301),
        "/sorry": reply("<title>Page not found</title><p>Sorry. <a rel=nofollow href=/nofollow>x</a>"),
        "/loop": redirect("/loop2", 301),
        "/loop2": redirect("/loop", 301),
        "/b/no-redirect": page("no-redirect"),
        "/b/renamed": page("renamed", title="Other", h1="Other"),
        "/b/edited": page("moved-and-edited", extra=f"<p>{prose(2)}"),
        "/slash": redirect("/slash/", 301),
        "/slash/": page("slash"),
        "/permanent": redirect("/b/permanent", 308),
        "/temporary": redirect("/b/temporary", 302),
        "/chain": redirect("/chain2", 301),
        "/chain2": redirect("/b/chain", 301),
        "/planned": redirect("/b/planned", 301),
        **{f"/b/{name}": page(name) for name in ("permanent", "temporary", "chain", "planned")},
        "/abroad": redirect("http://other.invalid/", 301),
        "/noindex": page("noindex", head="<meta name=robots content=noindex>"),
        "/canonical": page("canonical", head=f'<link rel=canonical href="{old.url}/canonical">'),
        "/title": page("title", title="Another"),
        "/description": page("description", head="<meta name=description content=New>"),
        "/h1": page("h1", h1="Another"),
        "/text": page("text", extra=f"<p>{prose(3)}"),
        "/fresh": page("fresh"),
    }
    crawl(old.url, job="old", quiet=True)
    crawl(new.url, job="new", quiet=True, exclude="excluded")
    requests = len(old.hits), len(new.hits)
    result = fastcrawl.compare("old", "new", map={"/planned": "/elsewhere", "/typo/": "/b/"})
    assert checks_by_path(result) == EXPECTED
    assert set().union(*EXPECTED.values()) == {outcome.name for outcome in OUTCOMES}
    targets = {each.url: each.target for each in result.findings if each.check == "lost_address"}
    assert targets[f"{old.url}/renamed"] == f"{new.url}/b/renamed"
    assert result.unrequested == [f"{new.url}/unlinked", f"{new.url}/nofollow"]
    assert (len(old.hits), len(new.hits)) == requests
    errors = capsys.readouterr().err
    assert f"{old.url} are looked for on {new.url}" in errors and "/typo/ applies to no page" in errors

    written = json.loads(run("compare", "old", "new", "--format", "json", status=3).stdout)
    assert len(written["findings"]) == len(result.findings)
    lost = "|".join(f"/{each.url.split('/', 3)[3]}$" for each in result.findings if each.severity == "error")
    assert 'failures="0"' in run("compare", "old", "new", "--exclude", lost, "--format", "junit").stdout


def test_the_suggested_command_requests_the_old_urls_and_follows_no_link(serve, crawl):
    site = serve({"/": home("a?id=1", "b", "c"), "/a?id=1": page("a"), "/b": page("b"), "/c": page("c")})
    crawl(site.url, job="old job")
    site.routes |= {"/": home("a"), "/a": page("a"), "/a?id=1": redirect("/a", 301), "/b": reply(status=404)}
    site.routes["/c"] = links("/more")
    crawl(site.url, job="new")
    command = re.search("compare again: (.*)", run("compare", "old job", "new", status=3).stdout)[1]
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, shell=True, env=os.environ | path, capture_output=True, text=True)
    assert done.returncode == 3 and "Not checked" not in done.stdout, done.stderr
    found = checks_by_path(fastcrawl.compare("old job", "new", also="new-old-urls"))
    assert (found["a?id=1"], found["b"]) == ({"moved"}, {"lost"})
    assert "/more" not in site.targets

    site.routes["/b"] = page("b")
    fastcrawl.recrawl("new-old-urls", all=True)
    assert "b" not in checks_by_path(fastcrawl.compare("old job", "new", also="new-old-urls"))


def test_a_mapping_is_taken_on_trust_until_the_old_address_is_requested(serve, crawl):
    site = serve({"/": home("blog/a"), "/blog/a": page("a")})
    old = crawl(site.url, job="old")
    site.routes = {"/": home("news/a"), "/news/a": page("a")}
    new = crawl(site.url, job="new")
    result = fastcrawl.compare(old, new, map="/blog/=/news/")
    assert (result.findings, result.unrequested) == ([], [f"{site.url}/blog/a"])
    crawl(site.url, *result.unrequested, job="more", follow=False)
    (finding,) = fastcrawl.compare(old, new, map="/blog/=/news/", also="more").findings
    assert (finding.check, finding.target) == ("lost_address", f"{site.url}/news/a")


def test_what_a_job_lacks_is_not_called_lost_or_unchanged(serve, crawl):
    site = serve({"/": home("a"), "/a": page("a")})
    crawl(site.url, job="old")
    crawl(site.url, job="new", max_pages=1, bodies=False)
    result = fastcrawl.compare("old", "new")
    assert checks_by_path(result) == {"a": {"unverified"}} and result.has_errors
    assert "the text of 1 page" in result.unchecked[0].what
    with pytest.raises(fastcrawl.JobError, match="no job in missing"):
        fastcrawl.compare("old", "missing")


def test_a_title_that_all_pages_share_is_no_sign_of_a_move(serve, crawl):
    def untitled(number):
        return reply(f"<title>Shop</title><p>{prose(number)}")

    site = serve({"/": home("a", "b"), "/a": untitled(2), "/b": untitled(3)})
    crawl(site.url, job="old")
    site.routes |= {"/": home("a", "b", "c"), "/b": reply(status=410), "/c": untitled(4)}
    crawl(site.url, job="new")
    assert checks_by_path(fastcrawl.compare("old", "new")) == {"b": {"lost"}, "c": {"new"}}


def test_a_new_site_that_keeps_the_crawl_out_does_not_pass(serve, crawl):
    site = serve({"/": home()})
    crawl(site.url, job="old")
    site.routes["/robots.txt"] = reply("User-agent: *\nDisallow: /", type="text/plain")
    with pytest.raises(fastcrawl.CrawlError):
        crawl(site.url, job="new")
    assert "new has no page" in run("compare", "old", "new", status=2).stderr


def test_a_link_with_a_new_token_is_the_same_page(serve, crawl):
    site = serve({})
    for job, token in (("old", "a1b2c3d4e5f6"), ("new", "f6e5d4c3b2a1")):
        site.routes = {"/": home(f"a?nonce={token}"), f"/a?nonce={token}": page("a")}
        crawl(site.url, job=job)
    result = fastcrawl.compare("old", "new")
    assert (result.pages, result.findings, result.unrequested) == (2, [], [])
