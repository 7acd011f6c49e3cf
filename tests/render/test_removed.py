"""The patterns of `fastcrawl remove` also hold for what a browser requests."""

from support.archive import files_holding
from support.command import fastcrawl_in_process as run
from support.server import reply


def test_a_script_cannot_fetch_a_removed_url_again(serve, render):
    page = reply("<h1>Staff</h1><script>fetch('/h' + 'r/pay.json')</script>")
    server = serve({"/": page, "/hr/pay.json": reply('"SECRET"', type="application/json")})
    job = render(server.url)
    assert job.remove("/hr/").urls == [f"{server.url}/hr/pay.json"]
    server.hits.clear()
    # The page lacks what its script has asked for, so its visit fails.
    run("recrawl", "crawl", "--all", "--exclude", "other", status=3)
    assert server.pages == ["/"]
    assert files_holding("/hr/", "SECRET") == []
