from datetime import date
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from fastcrawl.cli.main import main
from support.server import links, reply

YEAR = date.today().year


def site(hrefs_of):
    return lambda hit: reply(status=404) if hit.target == "/robots.txt" else links(*hrefs_of(hit.target))


def calendar(target):
    year, month = map(int, target.split("/")[2:]) if target != "/" else (YEAR, 1)
    return [f"/events/{n // 12}/{n % 12 + 1}" for n in (year * 12 + month - 2, year * 12 + month)]


def filters(target):
    chosen = dict(parse_qsl(urlsplit(target).query))
    return [f"/?{urlencode(chosen | {name: value})}" for name in "abcdefghij" for value in range(4)]


TRAPS = {
    "a link with no scheme": (lambda _: ["www.example.org/help/"], "trap_repeats", {}),
    "many relative links": (lambda _: [f"{name}/" for name in "abcdef"], "trap_growth", {"max_variants": 30}),
    "a growing query": (lambda target: [f"/login?next={target}{'x' * 700}"], "url_too_long", {}),
    "a repeated parameter": (
        lambda target: [f"{target}&s=1" if "?" in target else "/?s=1"],
        "trap_repeats",
        {},
    ),
    "a calendar": (calendar, "trap_calendar", {"calendar_years": 1}),
    "a counter": (lambda target: [f"/n/{int(target[3:] or 0) + 1}"], "trap_chain", {"max_chain": 20}),
    "filters": (filters, "trap_parameters", {"max_variants": 50}),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_a_trap_ends_by_itself_and_is_counted(serve, crawl, capsys, trap):
    hrefs_of, reason, options = TRAPS[trap]
    status = crawl(serve(site(hrefs_of)).url, max_pages=2000, per_domain=8, **options).status()
    assert (status.state, reason in status.skipped) == ("finished", True)
    assert f"cut as {reason}; --" in capsys.readouterr().err


def test_a_cut_is_explained_and_can_be_lifted(serve, crawl, capsys):
    server = serve(site(lambda target: ["a/"] if len(target) < 12 else []))
    assert crawl(server.url).status().skipped == {"trap_repeats": 1}
    main(["explain", f"{server.url}/a/a/a/a/"])
    assert "more than 3 times; --max-repeats none lifts that" in capsys.readouterr().out
    status = crawl(max_repeats=None).status()
    assert (status.fetched, status.skipped, server.repeats()) == (7, {}, 0)


def test_five_thousand_honest_pages_are_not_cut(serve, crawl):
    def shop(target):
        page = int(dict(parse_qsl(urlsplit(target).query)).get("page", 0))
        return [
            f"/list?cat=5&sort=new&size=20&page={n}"
            for n in range(max(1, page - 1), min(5000, page + 20) + 1)
        ]

    status = crawl(serve(site(shop)).url, per_domain=8).status()
    assert (status.fetched, status.skipped) == (5001, {})


def test_an_archive_of_old_dates_is_no_calendar(serve, crawl):
    years = [f"/archive/{year}/01" for year in range(1851, 1900)]
    status = crawl(serve({"/": links(*years)}).url).status()
    assert (status.fetched, status.skipped) == (50, {})
