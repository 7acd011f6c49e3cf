"""What counts as a change, and the rows that `export --changes` gives for it."""

import shutil
from datetime import UTC, datetime
from random import Random
from urllib.parse import quote, unquote

import pytest

import fastcrawl
from fastcrawl._recrawl import comparison
from fastcrawl._recrawl.appearance import Appearance
from fastcrawl._recrawl.noise import Clock, differ_only_by_clock
from support.changes import changes_of, path_of, recrawl_and_agree, rows_of
from support.content import prose
from support.server import by_path, links, redirect, reply

GERMAN = "Der Stadtrat hat am Montag beschlossen, die alte Brücke nach dem Hochwasser zu erneuern. " * 3
NOON = datetime(2026, 3, 2, 12, 0, 20, tzinfo=UTC).timestamp()
DAY = 86_400


def page(seed, head="", main="", outside="", **headers):
    return reply(f"<meta charset=utf-8>{head}{outside}<main><p>{prose(seed, 70)}</p>{main}</main>", **headers)


def crawl_pages(serve, crawl, routes, **options):
    server = serve(routes)
    return server, crawl(*(server.url + path for path in routes), follow=False, per_domain=1, **options)


CHANGES = {
    "link": ("main", "<p>Get <a href=/tool-{}.0.tgz>the tool</a>."),
    "query": ("main", "<p>Get <a href=/get?version={}&token=0a1b2c3d4e5f>the tool</a>."),
    "image": ("main", "<p><img src=/chart-{}.png alt=Chart>"),
    "indentation": ("main", "<pre>if ok:\n {0:{0}}\n</pre>"),
    "last-line": ("main", "<p>The plant generated {}00 MWh."),
    "ferry": ("main", "<p>The ferry leaves at 25:0{}, and takes 2 hours."),
    "title": ("head", "<title>Edition {}</title>"),
    "canonical": ("head", "<link rel=canonical href=/edition-{}>"),
    "description": ("head", "<meta name=description content='Edition {}'>"),
    "json-ld": ("head", '<script type=application/ld+json>{{"@type": "Offer", "price": {}}}</script>'),
    "tex": ("main", "<p>It is <script type=math/tex>x^{}</script>."),
    "canonical-header": ("link", "</edition-{}>; rel=canonical"),
}
NO_CHANGES = {
    "menu": ("outside", "<nav><a href=/{0}>Offer {0}</a></nav>"),
    "comment": ("main", "<!-- Cached at 0{} -->"),
    "token": ("main", "<input type=hidden name=csrf value={}>"),
    "script": ("head", "<script nonce={0} src=/app-{0}.js></script>"),
    "token-in-link": ("main", "<p><a href=/print?id=7&token=0a1b2c3d4e5f{}>Print</a> this text."),
    "signed-image": ("main", "<p><img src=/a.png?Expires=170000000{0}&Signature=0a1b2c3d4e5f{0} alt=Map>"),
    "duration": ("main", "<p>Page generated in 0.{} s"),
}


def test_recrawl_changes_and_diff_agree_on_what_a_change_is(serve, crawl):
    def routes(version):
        edits = enumerate((CHANGES | NO_CHANGES).items())
        pages = {
            f"/{name}": page(seed, **{part: text.format(version)}) for seed, (name, (part, text)) in edits
        }
        robots = "noindex" if version == 2 else "all"
        return pages | {
            "/noindex": page(50, f"<meta name=robots content={robots}>"),
            "/noindex-header": page(51, x_robots_tag=robots),
            "/noindex-304": lambda hit: (
                reply(status=304, x_robots_tag=robots) if version == 2 else page(52, etag='"1"')
            ),
            "/status": redirect("/title", 300 + version),
            "/latest": redirect(["/title", "/menu"][version - 1]),
            "/random": redirect(["/title", "/menu"][version - 1]),
            "/file.zip": reply(type="application/zip", etag=f'"{version}"'),
        }

    server, job = crawl_pages(serve, crawl, routes(1))
    server.routes = routes(2)
    expected = server.routes.keys() - {f"/{name}" for name in [*NO_CHANGES, "random"]}
    assert recrawl_and_agree(job) == dict.fromkeys(expected, "changed")
    assert {path for path, record in by_path(job).items() if record.changed_at} == expected
    added = {line for line in job.diff().splitlines() if line.startswith("+")}
    link = f"+Get [the tool]({server.url}/tool-2.0.tgz)."
    assert added >= {link, '+title: "Edition 2"', f'+canonical: "{server.url}/edition-2"', "+noindex: true"}
    assert recrawl_and_agree(job) == {}


@pytest.mark.parametrize("comment", ["Thanks, that helped.", prose(1, 60)], ids=["short", "long"])
def test_a_new_comment_on_wordpress_is_a_change_exactly_if_the_export_shows_it(wordpress, crawl, comment):
    job = crawl(wordpress.url, max_depth=1, exclude=["^https?://(?!127)", "/feed/", "wp-json"])
    before = {row["url"]: row["markdown"] for row in rows_of(job, markdown=True)}
    wordpress.sql(
        "INSERT INTO wp_comments (comment_post_ID, comment_author, comment_content, comment_date) "
        f"SELECT ID, 'Reader', '{comment}', NOW() FROM wp_posts WHERE post_title = 'Harbour';"
        "UPDATE wp_posts SET comment_count = comment_count + 1 WHERE post_title = 'Harbour';"
    )
    changes = recrawl_and_agree(job)
    (post,) = (url for url in before if url.endswith("/harbour/"))
    assert comment[:20] in job.show(post).text
    after = rows_of(job, markdown=True)
    assert changes == {
        path_of(row["url"]): "changed" for row in after if row["markdown"] != before[row["url"]]
    }


def test_a_row_says_what_has_left_or_entered_a_filtered_export(serve, crawl):
    paths = ["/gone", "/hidden", "/translated", "/shown", "/original", "/same"]
    routes = {path: page(seed, main="<h2>Tea</h2>") for seed, path in enumerate(paths)}
    routes |= {"/shown": page(3, x_robots_tag="noindex"), "/copy": routes["/original"]}
    server, job = crawl_pages(serve, crawl, routes, select={"name": "h2"})
    server.routes = routes | {
        "/gone": reply(status=404),
        "/hidden": page(1, main="<h2>Tea</h2>", x_robots_tag="noindex"),
        "/translated": reply(f"<meta charset=utf-8><p>{GERMAN}"),
        "/shown": page(3),
        "/original": reply(status=410),
    }
    fastcrawl.recrawl(all=True)
    gone = {"/gone": "gone", "/original": "gone"}
    entered = {"/shown": "new", "/copy": "new"}
    assert changes_of(job, indexable=True) == gone | entered | {"/hidden": "gone", "/translated": "changed"}
    assert changes_of(job, lang="de") == {"/translated": "new"}
    assert changes_of(job, lang="en").items() >= (gone | {"/translated": "gone"}).items()
    assert changes_of(job, items=True) == gone | {"/translated": "gone", "/hidden": "changed"}
    (row,) = (
        row for row in rows_of(job, changes=True, status=200, text=True) if row["url"].endswith("/gone")
    )
    assert {name for name, value in row.items() if value is not None} == {"url", "method", "change"}


def test_an_item_that_has_left_a_listing_gets_a_row(serve, crawl):
    def listing(**prices):
        return reply("".join(f"<li><b>{name}</b> <i>{price}</i>" for name, price in prices.items()))

    select = {"name": "b", "change": "i"}
    server, job = crawl_pages(serve, crawl, {"/": listing(tea=1, rum=2, jam=3)}, each="li", select=select)
    server.routes["/"] = listing(tea=1, jam=4, oil=5)
    fastcrawl.recrawl(all=True)

    def items(**options):
        rows = rows_of(job, changes=True, items=True, **options)
        return [(row["name"], int(row["item_change"]), row["change"]) for row in rows]

    assert items() == [
        ("rum", 2, "gone"),
        ("tea", 1, "changed"),
        ("jam", 4, "changed"),
        ("oil", 5, "changed"),
    ]
    assert sorted(items(item_key="name")) == [("jam", 4, "changed"), ("oil", 5, "new"), ("rum", 2, "gone")]


def test_a_selector_of_the_export_sees_a_change_outside_the_main_content(serve, crawl):
    server, job = crawl_pages(serve, crawl, {"/": page(1, outside="<nav><b>4</b></nav>")})
    server.routes["/"] = page(1, outside="<nav><b>5</b></nav>")
    assert recrawl_and_agree(job) == {}
    assert [row["price"] for row in rows_of(job, changes=True, items=True, select={"price": "b"})] == ["5"]


def test_requests_that_share_a_url_are_all_given_if_one_has_changed(serve, crawl):
    answers = {b"q=a": "1", b"q=b": "2"}
    server = serve({"/find": lambda hit: reply(f"<p>{answers[hit.body]}")})
    seeds = [fastcrawl.Request(f"{server.url}/find", method="POST", form={"q": q}) for q in "ab"]
    job = crawl(*seeds, select={"answer": "p"})
    answers[b"q=b"] = "3"
    fastcrawl.recrawl(all=True)
    assert sorted((row["answer"], row["change"]) for row in rows_of(job, changes=True, items=True)) == [
        ("1", "changed"),
        ("2", "gone"),
        ("3", "changed"),
    ]


def test_pages_that_a_stopped_recrawl_has_not_compared_are_compared_when_they_are_needed(serve, crawl):
    def routes(version):
        return {f"/{name}": page(1, **{part: text.format(version)}) for name, (part, text) in edits.items()}

    edits = {"link": CHANGES["link"], "menu": NO_CHANGES["menu"]}
    server, job = crawl_pages(serve, crawl, routes(1))
    server.routes = routes(2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(comparison, "log_uncompared", lambda *_: False)
        fastcrawl.recrawl(all=True)
    assert (changes_of(job), "tool-2.0" in job.diff()) == ({"/link": "changed"}, True)
    assert (recrawl_and_agree(job), len(server.pages)) == ({"/link": "changed"}, 4)


@pytest.mark.parametrize("bodies", [True, False], ids=["moved away", "never kept"])
def test_without_the_earlier_bodies_the_records_and_fingerprints_decide(serve, crawl, bodies):
    routes = {"/text": page(1), "/title": page(2), "/menu": page(3)}
    server, job = crawl_pages(serve, crawl, routes, bodies=bodies)
    if bodies:
        shutil.rmtree("crawl/warc")
    server.routes = {
        "/text": page(4),
        "/title": page(2, "<title>New</title>"),
        "/menu": page(3, outside="<nav>New</nav>"),
    }
    fastcrawl.recrawl(all=True)
    assert changes_of(job) == {"/text": "changed", "/title": "changed"}


def test_pages_that_change_alike_stay_copies_and_the_others_are_judged_again(serve, crawl):
    server, job = crawl_pages(serve, crawl, dict.fromkeys(["/a", "/b", "/c", "/d"], page(1)))
    server.routes |= {"/a": page(2), "/b": page(2)}
    fastcrawl.recrawl(all=True)
    originals = {path: record.duplicate_of for path, record in by_path(job).items()}
    assert originals == {"/a": None, "/b": f"{server.url}/a", "/c": None, "/d": f"{server.url}/c"}


def test_a_removed_page_leaves_no_trace_among_the_earlier_records(serve, crawl):
    routes = {"/secret": page(1), "/copy": page(1), "/old": redirect("/secret")}
    server, job = crawl_pages(serve, crawl, routes)
    server.routes = routes | {"/secret": page(1, "<title>Classified</title>"), "/old": page(2)}
    for _ in range(2):
        fastcrawl.recrawl(all=True)
    job.remove("/secret")
    stored = (job.path / "pages.sqlite").read_bytes()
    assert (server.url + "/secret").encode() not in stored and b"Classified" not in stored
    assert changes_of(job, unique=True) == {"/copy": "new"}


def shop_with_history(cookie):
    def route(hit):
        if hit.target == "/":
            return links(*(f"/product/{number}" for number in range(6)))
        if not (number := hit.target.partition("/product/")[2]):
            return reply(status=404)
        jar = dict(pair.split("=") for pair in hit.headers.get("cookie", "").split("; ") if pair)
        seen = unquote(jar[cookie]).split(",") if cookie in jar else []
        history = "".join(
            f"<p>You have looked at <a href=/product/{each}>product {each}</a>." for each in seen
        )
        return page(
            int(number), main=history, set_cookie=f"{cookie}={quote(','.join([*seen, number]))}; Path=/"
        )

    return route


@pytest.mark.parametrize(("cookie", "repeats"), [("recently_viewed", 0), ("c7", 1)])
def test_a_cookie_that_lists_the_crawled_pages_is_not_sent_back(serve, crawl, cookie, repeats):
    server = serve(shop_with_history(cookie))
    job = crawl(server.url, per_domain=1)
    assert (server.repeats(), "looked at" in str(rows_of(job, text=True))) == (repeats, False)
    assert recrawl_and_agree(job) == {}


def test_a_session_cookie_that_every_page_rewrites_is_sent_back(serve, crawl):
    random, tokens = Random(1), []

    def route(hit):
        tokens.append(f"token={random.randbytes(8).hex()}")
        return reply(f"<a href=/{len(tokens) % 4}>Next</a>", set_cookie=tokens[-1])

    server = serve(dict.fromkeys(["/", "/1", "/2", "/3", "/0"], route))
    crawl(server.url)
    assert [hit.headers.get("cookie") for hit in server.hits[2:]] == tokens[:-1]


def test_a_fixed_time_that_was_once_the_present_is_no_change():
    old, new = (
        Appearance(["12:00", "", now], [], Clock(NOON + elapsed, frozenset()))
        for now, elapsed in [("12:00", 0), ("12:05", 300)]
    )
    assert not new.differs_from(old)


@pytest.mark.parametrize(
    ("old", "new", "elapsed", "is_clock"),
    [
        ("Generated at 10:31", "Generated at 10:32", 5, True),
        ("Dinner is served at 19:30", "Dinner is served at 20:00", 5, False),
        ("It is 2026-03-02 13:00:19.", "It is 2026-03-03 13:00:19.", DAY, True),
        ("As of 12:00, 2 March 2026", "As of 12:05, 2 March 2026", 300, True),
        ("Posted 3 days ago", "Posted 4 days ago", DAY, True),
        ("Posted 59 minutes ago", "Posted an hour ago", 120, True),
        ("Fix | 0 min. |", "Fix | 1 min. |", 60, True),
        ("Posted 3 days ago", "Posted 2 hours ago", DAY, False),
        ("Ships in 2 days", "Ships in 3 days", DAY, False),
        ("Concert on 2026-03-02 19:00:00", "Concert on 2026-03-03 19:00:00", DAY, False),
        ("Last updated on 1 March 2026", "Last updated on 2 March 2026", DAY, False),
        ("5 left, generated in 0.1 s", "4 left, generated in 0.2 s", 5, False),
    ],
)
def test_text_is_taken_for_the_clock_only_with_evidence(old, new, elapsed, is_clock):
    old_clock, new_clock = Clock(NOON, frozenset(["0 min."])), Clock(NOON + elapsed, frozenset(["1 min."]))
    assert differ_only_by_clock(old, old_clock, new, new_clock) == is_clock
