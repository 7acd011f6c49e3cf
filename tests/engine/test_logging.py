"""What a caller's handlers and --log-file are told, by actors in other processes."""

import logging
import re
from pathlib import Path

import pytest

from fastcrawl import CrawlError, UsageError
from fastcrawl._engine.logs import RunLog
from fastcrawl._files.folder import Folder
from support.command import wait_until
from support.server import in_turn, links, reply, tree


@pytest.fixture
def unsteady(serve):
    return serve(
        {
            "/": links("/flaky", "/busy"),
            "/flaky": in_turn(reply(status=500), reply()),
            "/busy": in_turn(reply(status=429), reply()),
        }
    )


def test_a_caller_who_sets_debug_sees_retries_and_back_offs(unsteady, crawl_on_ray, caplog):
    caplog.set_level(logging.DEBUG, "fastcrawl")
    crawl_on_ray(unsteady.url.replace("//", "//me:hush@"))
    for logger, level, pattern in [
        ("run", "INFO", "starting the ring"),
        ("scheduler", "DEBUG", r"retrying \S+/flaky in .* attempt 1 failed: status 500"),
        ("fetcher", "DEBUG", r"backing off from 127\.0\.0\.1"),
        ("scheduler", "DEBUG", "checkpoint at 3 records"),
        ("run", "INFO", r"ended \(finished\): 3 fetched"),
    ]:
        matches = [record for record in caplog.records if re.search(pattern, record.getMessage())]
        assert {(each.name, each.levelname) for each in matches} == {(f"fastcrawl.{logger}", level)}, pattern
    assert "hush" not in caplog.text


def test_a_log_file_gets_everything_and_the_callers_handlers_no_more(unsteady, crawl_on_ray, caplog):
    crawl_on_ray(unsteady.url, log_file="crawl/run.log")
    assert "DEBUG fastcrawl.scheduler: retrying" in Path("crawl/run.log").read_text()
    assert caplog.records == []


def test_the_command_logs_a_restart_and_appends(serve, start):
    Path("crawl.log").write_text("an earlier run\n")
    server = serve(tree(20))
    options = "--engine=ray", "--rate=10", "--fetchers=1", "--quiet"
    run = start("run", server.url, *options, "--log-file", "crawl.log")
    wait_until(lambda: len(server.hits) > 3)
    run.named("ray::Store")[0].kill()
    assert run.finish() == "warning: store died; resuming.\n"
    log = Path("crawl.log").read_text()
    assert re.fullmatch(r"an earlier run\n.*epoch 1.*WARNING .*store died.*epoch 2.*", log, re.S)
    assert "DEBUG fastcrawl.scheduler: wrote a checkpoint at 20 records" in log


def test_the_error_that_ends_a_run_is_logged(serve, crawl, caplog):
    with pytest.raises(CrawlError) as raised:
        crawl(serve({}).url)
    assert (caplog.records[-1].levelname, caplog.messages[-1]) == ("ERROR", str(raised.value))


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("crawl/pages.sqlite", "belongs to the job"),
        ("missing/a.log", "No such file"),
        (".", "Is a directory"),
    ],
)
def test_an_unusable_log_file_is_refused_before_the_job_is_made(crawl, tmp_path, path, words):
    with pytest.raises(UsageError, match=words):
        crawl("http://127.0.0.1:9/", log_file=path)
    assert list(tmp_path.iterdir()) == []


def test_a_log_that_cannot_be_written_costs_one_warning(serve, crawl, capsys):
    assert crawl(serve(tree(3)).url, log_file="/dev/full", quiet=True).status().fetched == 3
    assert capsys.readouterr().err.splitlines() == [
        "warning: cannot write the log to /dev/full; the crawl goes on without it."
    ]


def test_text_from_a_site_cannot_forge_an_entry():
    with RunLog("a.log", Folder("crawl"), pytest.fail) as log:
        log.write(logging.INFO, "100%s\x1b[2J\r\n2030-01-01 ERROR forged")
    assert Path("a.log").read_text().endswith("100%s\ufffd[2J\ufffd\n    2030-01-01 ERROR forged\n")
