"""--render auto."""

import pytest

from fastcrawl._model.routes import route_in
from fastcrawl._render import policy
from support.applications import script, scripted, text_of
from support.command import fastcrawl_in_process, wait_until
from support.server import by_path, links, reply


def article(number, source="console.log(1)"):
    return reply(
        f"<meta charset=utf-8><title>Page</title>"
        f"<main><p>&quot;\xa0{text_of(number)}</main><script>{source}</script>"
    )


def explained(url):
    return fastcrawl_in_process("explain", "crawl", url).stdout.partition("Render   ")[2].splitlines()[0]


def test_it_renders_what_scripts_change_and_little_else(serve, crawl):
    adds_text = "document.querySelector('main').append('A comment that only a browser shows.')"
    pages = {f"/news/{number}": article(number) for number in range(100)}
    pages |= {f"/forum/{number}": article(number, adds_text) for number in range(5)}
    pages |= {
        f"/menu/{n}": article(n, f"document.write('<nav><a href=/plain{n}></a></nav>')") for n in range(4)
    }
    pages |= {"/shell": scripted("show('text')")}
    server = serve(pages | {"/": links(*pages)} | {f"/plain{number}": reply("text") for number in range(4)})
    crawl(server.url, render="auto", max_pages=50)
    server.hits.clear()
    records = by_path(crawl(max_pages=None))
    rendered = [path for path, record in records.items() if record.rendered]
    assert {path for path in pages if "news" not in path} <= set(rendered)
    assert (len(records), server.repeats()) == (115, 0)
    news = [record.url for path, record in records.items() if "news" in path]
    assert sum("news" in path for path in rendered) < 15
    assert {explained(url).partition(" of ")[0] for url in news} == {
        "yes; as a sample",
        "no; rendering changed none",
    }
    assert explained(f"{server.url}/shell") == "yes; it came empty, with a script to fill it"
    assert explained(f"{server.url}/plain1") == "no; it has no script"


def test_what_it_has_learnt_outlasts_a_resume(serve, crawl, monkeypatch):
    monkeypatch.setattr(policy, "SAMPLED_KEYS", 0)
    server = serve(lambda hit: article(1))
    crawl(*(f"{server.url}/{number}" for number in range(20)), render="auto", max_pages=10)
    assert not any(record.rendered for record in list(crawl(max_pages=None).records())[10:])


def test_pages_that_were_taken_for_static_are_fetched_again_when_a_sample_changes(serve, crawl, monkeypatch):
    monkeypatch.setattr(policy, "SAMPLED_KEYS", 0)
    source = "if (location.pathname.length > 2) document.querySelector('main').append('More words.')"
    server = serve(
        lambda hit: article(int(hit.target[1:]), source) if hit.target != "/robots.txt" else reply()
    )
    crawl(f"{server.url}/1", f"{server.url}/2", render="auto")
    assert (
        sum(record.rendered for record in crawl(*(f"{server.url}/{n}" for n in range(10, 15))).records()) == 2
    )
    monkeypatch.setattr(policy, "SAMPLED_KEYS", 256)
    job = crawl(f"{server.url}/15")
    assert [record.rendered for record in job.records()] == [True] * 8
    assert explained(f"{server.url}/12") == "yes; rendering has changed pages like /* with the same scripts"


def test_pages_that_wait_for_a_tab_hold_up_no_others(serve, crawl):
    def slow_script(hit):
        wait_until(lambda: set(static) <= set(server.targets), seconds=20)
        return script("show('text')")

    static = {f"/{number}": reply("text") for number in range(300)}
    shells = {f"/shell{number}": scripted("", "<script defer src=/slow.js></script>") for number in range(6)}
    order = list(static)
    for place, path in enumerate(shells):
        order.insert(40 * place, path)
    server = serve(static | shells | {"/": links(*order), "/slow.js": slow_script})
    job = crawl(server.url, render="auto", tabs=1, per_domain=4)
    assert (
        sum(record.rendered for record in job.records()),
        job.status().complete,
        server.pages.count("/shell0"),
    ) == (6, True, 1)


def test_a_script_that_holds_only_data_is_none():
    html = b'<script type="application/ld+json">{}</script><SCRIPT src="/js/app.js?v=2"></script>'
    html += b'<body onload="f()">'
    assert policy.scripts_of(html) == [b"app.js", b""]


@pytest.mark.parametrize(
    ("href", "route"),
    [
        ("#/guide?id=set-up", "#/guide"),
        ("/app#!/item?id=7#top", "#!/item?id=7"),
        ("#/./caf\xe9 1", "#/caf%C3%A9%201"),
        ("#/", ""),
        ("#/?id=top", ""),
        ("#section/2", ""),
        ("/plain", ""),
    ],
)
def test_routes(href, route):
    assert route_in(href) == route
