"""Crawls of real applications as their administrator. Each is judged by the application's own database."""

import contextlib
import sqlite3

import pytest

import fastcrawl
from support.command import fastcrawl_in_process
from support.engine import in_this_process

WITHOUT_MANNERS = {"ignore_robots": True, "ignore_nofollow": True}
"""Nothing but the rules for actions then keeps a crawl from a button."""
ELSEWHERE = "^https?://(?!127)"
BOUNDS = {
    "mediawiki": {
        "max_depth": 3,
        "exclude": ["Special:(?!Contributions|UserLogout)", "api.php", "[=/]User", ELSEWHERE],
    },
    "wordpress": {
        "max_depth": 3,
        "exclude": [
            "orderby=",
            "customize.php",
            "-editor.php",
            "/feed/",
            "wp-json",
            ELSEWHERE,
            r"\.js\b",
        ],
    },
    "dokuwiki": {"max_depth": 4, "exclude": ["do=media", "do=index", "idx=", ELSEWHERE]},
}
"""These only leave out other sites, endless lists and the like."""
RENDERED = {
    "mediawiki": [r"php/[^:]+$", "action=(history|rollback|watch|delete|edit|markpatrolled)"],
    "wordpress": [r"/20\d\d/\d\d/\d\d/[^/]+/$", r"/wp-admin/($|edit|post|comment|plugins)[^&]*$", "action="],
    "dokuwiki": [r"php\?id=[^&]+$", "do=(revisions|revert|edit)", r"rev=\d+$"],
}
BUTTONS = {"mediawiki": "action=rollback", "wordpress": "action=trash", "dokuwiki": "do=revert"}


@pytest.fixture(params=list(BOUNDS))
def name(request):
    return request.param


@pytest.fixture
def application(request, name):
    return request.getfixturevalue(name)


def missing_texts(application, exported):
    text = "\n".join(row["text"] or "" for row in exported("crawl", "--text"))
    return [each for each in application.texts if each not in text]


def skipped_actions(job):
    with contextlib.closing(sqlite3.connect(job.path / "pages.sqlite")) as database:
        return [url for (url,) in database.execute("SELECT url FROM skipped WHERE reason = 'action'")]


def test_a_crawl_changes_nothing_and_has_every_article(crawl, application, name, exported):
    before = application.record()
    job = crawl(application.url, assets=True, **application.login, **WITHOUT_MANNERS, **BOUNDS[name])
    assert application.record() == before
    assert missing_texts(application, exported) == []
    assert any(BUTTONS[name] in url for url in skipped_actions(job))
    assert sum(method == "POST" for method, _ in application.requests) == 1


def test_a_rendered_crawl_changes_nothing_and_has_every_article(crawl, application, name, exported):
    before = application.record()
    options = {"render": "always", "include": RENDERED[name], "per_domain": 4}
    job = crawl(application.url, **options, **application.login, **WITHOUT_MANNERS, **BOUNDS[name])
    assert application.record() == before
    assert missing_texts(application, exported) == []
    assert any(BUTTONS[name] in url for url in skipped_actions(job))
    assert all(record.rendered for record in job.records() if record.status == 200 and record.title)


def test_a_check_changes_nothing_and_names_the_buttons(application, name):
    before = application.record()
    with in_this_process():
        found = fastcrawl.check(
            application.url, rate="inf", **application.login, **WITHOUT_MANNERS, **BOUNDS[name]
        )
    assert application.record() == before
    assert any(BUTTONS[name] in each["target"] and each["error"] == "action" for each in found.unverified)


def test_a_check_of_a_history_page_rolls_nothing_back(mediawiki):
    before = mediawiki.record()
    history = f"{mediawiki.url}/index.php?title=Tides&action=history"
    with in_this_process():
        found = fastcrawl.check(history, rate="inf", max_depth=0, exclude=[ELSEWHERE], **mediawiki.login)
    assert mediawiki.record() == before
    assert any("action=rollback" in each["target"] for each in found.unverified)


def test_a_link_to_the_form_of_mediawiki_is_no_failed_page(crawl, mediawiki):
    job = crawl(mediawiki.url, f"{mediawiki.url}/index.php/Special:UserLogin", max_depth=0, **mediawiki.login)
    assert (job.status().failed, job.status().skipped["login_page"]) == (0, 1)


def test_a_rendered_list_of_changes_saves_no_preference(crawl, mediawiki):
    before = mediawiki.record()
    seeds = (f"{mediawiki.url}/index.php/Special:{name}" for name in ("RecentChanges", "Watchlist"))
    crawl(*seeds, render="always", max_depth=0, **mediawiki.login)
    assert mediawiki.record() == before
    assert ("POST", "/api.php") not in mediawiki.requests


def test_a_login_to_wordpress_needs_no_other_option(wordpress, exported):
    fields = [word for field in wordpress.login["login_field"] for word in ("--login-field", field)]
    login = ("--login", wordpress.login["login"], *fields)
    done = fastcrawl_in_process("run", wordpress.url, *login, "--rate", "inf")
    assert missing_texts(wordpress, exported) == []
    assert ("GET", "/robots.txt") in wordpress.requests
    assert not any(target.startswith("/wp-admin") for _, target in wordpress.requests)
    assert " action" in done.stderr
    assert "--ignore-robots" not in done.stderr


def test_a_password_that_wordpress_refuses_ends_the_crawl(crawl, wordpress):
    with pytest.raises(fastcrawl.CrawlError, match="check --login-field"):
        crawl(wordpress.url, login=wordpress.login["login"], login_field=["log=admin", "pwd=wrong"])


def test_the_hashes_in_cgit_are_not_taken_for_tokens(crawl, cgit):
    options = {"ignore_nofollow": True, "max_depth": 4, "exclude": ["id2?=.*&"]}
    job = crawl(cgit.url, header=["Authorization: Bearer let-me-in"], **options)
    commits = cgit.run("git", "-C", "repository", "rev-list", "HEAD").split()
    urls = {record.url for record in job.records()}
    assert {f"{cgit.url}/tools/commit/?id={each}" for each in commits[1:]} < urls
    assert {f"{cgit.url}/tools/tree/{name}" for name in ("README", "delete", "src/reset.c")} < urls
    assert [url for url in skipped_actions(job) if "/delete" not in url] == []
