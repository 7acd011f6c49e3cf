"""A list of seeds that is so long that the crawl starts before it has been read."""

from pathlib import Path

import pytest

from support.archive import holders_of
from support.server import links, reply

SEEDS = 100


@pytest.fixture(autouse=True)
def _short_lists_count_as_long(monkeypatch):
    monkeypatch.setattr("fastcrawl._jobs.seeding.LONG_LIST_BYTES", 100)
    monkeypatch.setattr("fastcrawl._store.admission.seeds.SEEDS_PER_BATCH", 8)


@pytest.fixture
def server(serve):
    return serve(lambda hit: reply(status=404) if hit.target == "/robots.txt" else links("/0"), hosts=2)


def urls_of(job):
    return sorted(record.url for record in job.records())


@pytest.mark.parametrize(
    ("name", "header", "row"), [("seeds.txt", "", "{}\n"), ("seeds.csv", "rank;url\r\n", "1;{}\r\n")]
)
def test_the_rest_is_read_from_the_job_after_a_stop(server, crawl, name, header, row):
    urls = [f"{server.url}/{number}" for number in range(SEEDS)]
    Path(name).write_text(header + "".join(map(row.format, [*urls[:50], "not one", *urls[50:]])))
    status = crawl(seeds=name, max_pages=5).status()
    assert (status.stop_reason, status.fetched) == ("max_pages", 5)
    assert status.queued >= SEEDS - 5
    assert len(list(Path("crawl").glob("unread-seeds.*"))) == 1

    Path(name).unlink()
    job = crawl(max_pages=None)
    assert urls_of(job) == sorted(urls)
    assert (job.status().skipped, server.repeats()) == ({"invalid_url": 1}, 0)
    assert not list(Path("crawl").glob("unread-seeds.*"))


def test_a_late_bad_line_is_named_at_the_end(server, crawl, capsys):
    urls = [f"{server.url}/{number}" for number in range(20)]
    Path("seeds.txt").write_text("\n".join([*urls, f"{server.url}/a, {server.url}/b"]))
    assert urls_of(crawl(seeds="seeds.txt")) == sorted(urls)
    assert "were skipped; see line 21." in capsys.readouterr().err


def test_running_the_same_command_again_reads_nothing_twice(server, crawl):
    urls = [f"{server.url}/{number}" for number in range(SEEDS)]
    Path("seeds.txt").write_text("\n".join(urls))
    crawl(seeds="seeds.txt", max_pages=5)
    assert urls_of(crawl(seeds="seeds.txt", max_pages=None)) == sorted(urls)
    assert server.repeats() == 0


def test_a_link_to_the_host_of_a_late_seed_is_followed(serve, crawl):
    late = serve(lambda hit: reply("Late"), hosts=2).urls[1]
    early = serve(lambda hit: links(f"{late}/linked")).url
    Path("seeds.txt").write_text("\n".join([*(f"{early}/{number}" for number in range(SEEDS)), late]))
    assert f"{late}/linked" in urls_of(crawl(seeds="seeds.txt"))


def test_a_late_seed_on_loopback_is_allowed_as_an_early_one_is(server, crawl, names):
    unknown = [f"http://gone.test/{number}" for number in range(SEEDS)]
    Path("seeds.txt").write_text("\n".join([*unknown, f"{server.url}/0"]))
    crawl(seeds="seeds.txt", retries=0)
    assert server.pages == ["/0"]


def test_a_list_with_a_password_is_not_copied(server, crawl):
    urls = [f"{server.url}/{number}" for number in range(SEEDS)]
    Path("seeds.txt").write_text("\n".join([*urls, server.urls[1].replace("//", "//me:sesame@")]))
    assert holders_of(b"sesame", crawl(seeds="seeds.txt", max_pages=5)) == []
