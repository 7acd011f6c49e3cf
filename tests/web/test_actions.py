"""A crawl presses no button. The rules for single URLs are tested in rust/bloomcore/tests/actions.rs."""

import json

import pytest

import fastcrawl
from support.browser import required_browser
from support.command import fastcrawl_in_process
from support.engine import in_this_process
from support.server import links, redirect, reply

TOKEN = "9f86d081884c7d65"
LOGGED_IN = {"header": ["Authorization: Bearer let-me-in"]}
PAGES = [
    "/docs/sql-rollback.html",
    "/search?q=delete",
    f"/list?page_token={TOKEN[::-1]}",
    "/w?title=A&action=history",
]
BUTTONS = {
    "/posts/1/delete": "",
    "/w?title=A&action=rollback": "rel=nofollow",
    f"/frob?z={TOKEN}": "",
    f"/frob?{TOKEN}=1": "",
    "/posts/2": "data-method=delete",
    "/posts/3": "data-turbo-method=POST",
    "/posts/4": "hx-delete=/posts/4",
    "/posts/5": """onclick="return confirm('Sure?')" """,
    "/posts/6": 'data-confirm="Sure?"',
    "/posts/7": 'class="js-modal-confirm"',
    "/posts/8": """onclick="event.preventDefault(); this.closest('form').submit()" """,
}
HOME = (
    f"<meta name=csrf-token content={TOKEN}>"
    + "".join(f'<a href="{href}" {attributes}>x</a>' for href, attributes in BUTTONS.items())
    + "".join(f'<a href="{href}">x</a>' for href in PAGES)
)


def site_with(serve, home, **routes):
    return serve(
        lambda hit: (
            reply(home) if hit.target in ("/", "/?api_key=1") else routes.get(hit.target[1:], reply("A page"))
        )
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ignore_robots": True},
        {"ignore_nofollow": True},
        {"check_links": True},
        {"check_links": True, "max_depth": 0},
    ],
    ids=str,
)
def test_with_a_credential_no_button_is_requested_and_every_page_is(serve, crawl, options):
    site = site_with(serve, HOME)
    job = crawl(site.url, **LOGGED_IN, **options)
    assert sorted(site.pages) == sorted(["/", *PAGES])
    assert job.status().skipped["action"] == len(BUTTONS)


def test_every_kind_of_credential_counts(serve, crawl, tmp_path):
    site = site_with(serve, HOME)
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tmember\tada\n")
    crawl(site.url, job="cookies", cookies="cookies.txt")
    crawl(site.url.replace("//", "//ada:word@"), job="seed")
    crawl(site.url, job="domain", domains={"127.0.0.1": {"headers": {"X-Key": "1"}}})
    crawl(fastcrawl.Request(site.url, headers={"Authorization": "Bearer 1"}), job="request")
    assert sorted(site.pages) == sorted(4 * ["/", *PAGES])
    crawl(f"{site.url}/?api_key=1", job="query")
    assert set(site.pages) == {"/", "/?api_key=1", *PAGES}


def test_a_login_by_the_users_code_counts_from_then_on(serve, crawl):
    form = "<form method=post action=/in><input type=password name=word></form><a href=/drafts/1/delete>x</a>"
    site = site_with(serve, form, **{"in": reply(HOME, set_cookie="session=1")})

    def log_in(page):
        if page.url.endswith("/"):
            page.submit("form", {"word": "hush"})

    crawl(site.url, extract=log_in)
    assert sorted(site.pages) == sorted(["/", "/in", *PAGES])


def test_the_sessions_cookie_is_known_as_a_token_though_it_is_redacted(serve, crawl):
    home = f"<a href='/frob?id=1&z={TOKEN}'>x</a><a href='/page?id=1&sid={TOKEN}'>x</a>"
    site = serve({"/": reply(home, set_cookie=f"sid={TOKEN}")})
    crawl(site.url, **LOGGED_IN)
    assert site.pages == ["/", f"/page?id=1&sid={TOKEN}"]


def test_without_a_credential_only_what_acts_for_any_visitor_is_skipped(serve, crawl):
    site = serve({"/": links("/?add-to-cart=7", "/cart/add/7", "/cart", "/posts/1/delete")})
    job = crawl(site.url)
    assert sorted(site.pages) == ["/", "/cart", "/posts/1/delete"]
    assert job.status().skipped == {"action": 2}


def test_the_page_that_shares_its_url_with_a_button_is_fetched(serve, crawl):
    home = "<a href=/posts/1 data-method=delete>x</a><a href=/posts/1>x</a>"
    home += "<a href=/a data-confirm>x</a><a href=/a>x</a>"
    site = site_with(serve, home)
    crawl(site.url, **LOGGED_IN)
    assert site.pages == ["/", "/posts/1"]


def test_no_asset_redirect_or_refresh_leads_to_a_button(serve, crawl):
    home = "<img src=/posts/1/delete><img src=/icons/delete.png><img src=/a>"
    home += "<iframe src=/posts/2/delete></iframe>"
    home += "<meta http-equiv=refresh content='5;/posts/3/delete'><a href=/b>x</a>"
    site = site_with(serve, home, a=redirect("/posts/4/delete"), b=redirect("/posts/5/delete"))
    job = crawl(site.url, assets=True, **LOGGED_IN)
    assert sorted(site.pages) == ["/", "/a", "/b", "/icons/delete.png"]
    assert job.status().skipped == {"action": 5}


def test_a_seed_that_redirects_to_a_button_is_a_problem(serve, crawl):
    site = site_with(serve, "", start=redirect("/posts/1/delete"))
    job = crawl(site.url, f"{site.url}/start", **LOGGED_IN)
    assert sorted(site.pages) == ["/", "/start"]
    assert [(each["kind"], each["example"]) for each in job.status().problems] == [
        ("seed_skipped", f"{site.url}/posts/1/delete")
    ]


def test_fetch_follows_no_redirect_to_a_button(serve):
    site = site_with(serve, "", start=redirect("/posts/1/delete"))
    with pytest.raises(fastcrawl.FetchError, match="changes something"):
        fastcrawl.fetch(f"{site.url}/start", **LOGGED_IN)
    assert site.pages == ["/start"]


def test_links_that_were_queued_without_a_credential_are_judged_again(serve, crawl):
    site = serve({"/": links("/posts/1/delete", "/a")})
    crawl(site.url, max_pages=1)
    crawl(max_pages="none", **LOGGED_IN)
    assert site.pages == ["/", "/a"]


def test_only_follow_actions_lifts_the_rule_in_a_later_run(serve, crawl):
    site = site_with(serve, HOME)
    crawl(site.url, include=["nothing"], **LOGGED_IN)
    crawl(include=[], ignore_robots=True, **LOGGED_IN)
    assert sorted(site.pages) == sorted(["/", *PAGES])
    crawl(follow_actions=True, **LOGGED_IN)
    assert sorted(site.pages) == sorted(["/", *PAGES, *BUTTONS])


def test_what_the_user_asks_for_is_sent(serve, crawl):
    site = site_with(serve, "", order=redirect("/orders/1/confirm", 303))

    def act(page):
        page.follow("/posts/2/delete")
        page.follow("/order", form={"tea": 1})

    crawl(site.url, f"{site.url}/posts/1/delete", extract=act, **LOGGED_IN)
    assert sorted(site.pages) == ["/", "/order", "/orders/1/confirm", "/posts/1/delete", "/posts/2/delete"]


def test_explain_names_the_evidence_and_its_advice_works(serve, crawl):
    site = site_with(serve, HOME)
    crawl(site.url, **LOGGED_IN)
    by_verb = fastcrawl_in_process("explain", "crawl", f"{site.url}/w?title=A&action=rollback").stdout
    assert "skipped as action" in by_verb and 'a verb, in "action=rollback"' in by_verb
    assert "give it as a seed" in by_verb and "--" not in by_verb
    assert (
        "a method, a confirmation" in fastcrawl_in_process("explain", "crawl", f"{site.url}/posts/2").stdout
    )
    crawl(f"{site.url}/posts/2", **LOGGED_IN)
    assert sorted(site.pages) == sorted(["/", *PAGES, "/posts/2"])


def test_a_check_reports_buttons_as_unverified_also_on_other_sites(serve):
    other = serve({})
    site = site_with(serve, f"<a href={other.url}/posts/1/delete rel=nofollow>x</a>")
    with in_this_process():
        found = fastcrawl.check(site.url, rate="inf", allow_address=other.url, **LOGGED_IN)
    assert [each["error"] for each in found.unverified] == ["action"]
    assert other.hits == []


def test_a_rendered_page_may_read_but_not_act(serve, crawl):
    required_browser()
    requests = [
        (f"/api/read?_nonce={TOKEN}", {}),
        ("/api/search", {"method": "POST", "body": json.dumps({"query": "delete"})}),
        ("/api/posts/1/delete", {}),
        ("/api/a", {"method": "POST", "body": json.dumps({"query": "mutation { seen }"})}),
        ("/api/b", {"method": "POST", "body": json.dumps({"action": "mark_read"})}),
        ("/api/e", {"method": "POST", "body": json.dumps({"action": "options", "token": TOKEN})}),
        ("/api/more", {"method": "POST", "body": json.dumps({"action": "load_more", "nonce": TOKEN})}),
        ("/api/c", {"method": "POST", "headers": {"X-HTTP-Method-Override": "DELETE"}}),
    ]
    script = "".join(
        f"fetch({json.dumps(url)}, {json.dumps(init)}).catch(() => {{}});" for url, init in requests
    )
    script += "fetch('/api/d', {method: 'POST', body: new URLSearchParams({op: 'publish'})}).catch(() => {});"
    frame = "<iframe srcdoc='<a href=/posts/2 data-method=delete>x</a><a href=/framed>x</a>'></iframe>"
    site = site_with(
        serve,
        f"<p>{'Some words. ' * 40}</p><script>{script}</script>{frame}<a href=/a></a><a href=/b></a>",
        a=reply("<script>location = '/posts/3/delete'</script>"),
        b=reply(f"<meta name=csrf content={TOKEN}><script>location = '/frob?z={TOKEN}'</script>"),
    )
    job = crawl(site.url, render="always", **LOGGED_IN)
    assert sorted(site.pages) == ["/", "/a", "/api/more", requests[0][0], "/api/search", "/b", "/framed"]
    assert job.status().skipped == {"action": 3}
