import pytest

from fastcrawl.cli.main import main
from support.server import links, redirect, reply


@pytest.fixture
def explain(capsys):
    def explain(url):
        capsys.readouterr()
        assert main(["explain", "crawl", url]) == 0
        return capsys.readouterr().out

    return explain


def test_each_fate_has_its_reason_and_its_path(serve, crawl, explain):
    server = serve(
        {
            "/robots.txt": reply("# Rules\nUser-agent: *\nDisallow: /*sort=  # no\n"),
            "/": links("/old", "/a.zip", "http://elsewhere.test/", "/broken"),
            "/old": redirect("/list"),
            "/list": links("/list?sort=up", "/deep", head='<a rel=nofollow href="/ad"></a>'),
            "/broken": reply(status=500),
        }
    )
    url = server.url
    crawl(url, exclude=r"\.zip$", max_depth=1, retries=0)
    assert explain(f"{url}/list/?sort=up&utm_id=1").splitlines() == [
        f"URL      {url}/list/?sort=up&utm_id=1",
        f"Key      {url}/list?sort=up",
        f"Met as   {url}/list?sort=up, which has the same key",
        "Outcome  skipped as robots",
        f"Why      {url}/robots.txt, line 3: Disallow: /*sort=",
        f"Path     {url}/ (a seed)",
        f"         -> {url}/old",
        f"         -> {url}/list",
        f"         -> {url}/list?sort=up",
    ]
    for target, words in {
        "/old": f"status 302; it redirects to {url}/list",
        "/broken": "Outcome  failed at 2",
        "/a.zip": r"it matches --exclude '\.zip$'",
        "/deep": "2 links from a seed, beyond --max-depth 1",
        "/ad": "marked nofollow",
        "/unknown": "no page that was fetched links to it\n",
        "/b.zip": "a link would be skipped: it matches --exclude",
    }.items():
        assert words in explain(url + target)
    assert "outside --scope host" in explain("http://elsewhere.test/")


def test_a_queued_url_is_found_wherever_it_lies(serve, crawl, explain):
    server = serve({"/": links(*(f"/{number}" for number in range(500)))})
    for limit in (1, 2, 3):
        crawl(server.url, max_pages=limit)
        for number in (10, 250, 499):
            text = explain(f"{server.url}/{number}")
            assert "Outcome  queued\nWhy      the job is not running (Stopped at --max-pages)" in text
            assert f"{server.url}/ (a seed)" in text
