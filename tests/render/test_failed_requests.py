"""A page whose own API has failed is never stored as good in silence."""

import pytest

import fastcrawl
from fastcrawl._login.records import Doubt, Sign
from fastcrawl._login.session import ApiRefusals
from fastcrawl._model.request import Request
from support.applications import exported_texts, scripted, text_of
from support.members import FIELDS, MARKER, Members
from support.server import by_path, in_turn, redirect, reply

ARTICLE = f"<h1>Tides</h1><p>{text_of(1)}</p>"


def asking(url, markup="", notice="Could not load"):
    return scripted(f"fetch('{url}').then(async (r) => show(r.ok ? await r.text() : '<p>{notice}'))", markup)


def test_without_a_login_a_failed_request_is_an_error_or_a_problem(serve, render):
    pages = {
        "/short": asking("/401", notice="Chargement impossible"),
        "/long": asking("/403", ARTICLE),
        "/sent-away": asking("/302"),
        "/graphql": asking("/errors"),
        "/part": asking("/401", ARTICLE, notice=""),
        "/optional": asking("/_sidebar.md", ARTICLE, notice=""),
        "/renewed": scripted("fetch('/once').then(() => fetch('/once')).then((r) => r.text()).then(show)"),
    }
    others = {
        "/401": reply(status=401),
        "/403": reply(status=403),
        "/302": redirect("/login"),
        "/login": reply("Sign in"),
        "/errors": reply('{"errors": [{"message": "No"}]}'),
        "/once": in_turn(reply(status=401), reply("fine")),
    }
    server = serve(pages | others)
    job = render(*(server.url + path for path in pages))
    errors = [by_path(job)[path].error for path in pages]
    assert errors == ["render_incomplete"] * 5 + [None] * 2
    assert {each["kind"]: each["count"] for each in job.status().problems} == {
        "failed": 4,
        "partly_rendered": 1,
    }
    assert text_of(1) in exported_texts(job)["/part"][0]
    with pytest.raises(fastcrawl.IncompleteError):
        render(f"{server.url}/part", job="strict", strict=True)


def test_the_crawl_logs_in_again_when_the_api_refuses(serve, render):
    """The shell is served to anybody, each session is good for three answers, and one API always refuses."""
    members = Members(lifetime=4, ending=401, own={f"/api/{n}": reply(f"Secret {n}") for n in range(7)})

    def route(hit):
        if hit.target.startswith("/app/"):
            return asking(hit.target.replace("app", "api"), MARKER)
        if hit.target == "/admin":
            return asking("/api/admin", MARKER + ARTICLE, notice="")
        return reply(status=401) if hit.target == "/api/admin" else members(hit)

    server = serve(route)
    seeds = [*(f"{server.url}/app/{n}" for n in range(7)), f"{server.url}/admin"]
    login = {"login": f"{server.url}/login", "login_field": FIELDS, "logged_in": "#logout"}
    job = render(*seeds, follow=False, select="root=#root", **login)
    assert {path: (each.error, each.data["root"]) for path, each in by_path(job).items()} == {
        **{f"/app/{n}": (None, f"Secret {n}") for n in range(7)},
        "/admin": ("render_incomplete", ""),
    }
    assert 3 <= members.attempts <= 6


def test_refusals_that_no_login_cures_cost_few_logins():
    def logins_for(doubts, *, with_good_pages):
        refusals, logins = ApiRefusals(), 0
        for page, api, sign in doubts:
            doubt = Doubt(sign, api).retry((1, 1), Request(page.encode(), page, 0, None), "")
            while refusals.needs_login(doubt, may_log_in=True):
                logins += 1
                if with_good_pages:
                    refusals.on_page(b"other")
            assert not refusals.known.isdisjoint((page, api, sign))
        return logins

    pages = [f"/{number}" for number in range(100)]
    assert logins_for([(page, "/me", Sign.LOGGED_OUT) for page in pages], with_good_pages=False) == 1
    assert logins_for([(page, f"/api{page}", Sign.TURNED_AWAY) for page in pages], with_good_pages=True) == 2
    assert logins_for([(page, f"/api{page}", Sign.LOGGED_OUT) for page in pages], with_good_pages=True) == 20
