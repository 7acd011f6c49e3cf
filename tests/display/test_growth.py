"""The latest URLs and the growing pattern, in the live display and in the log."""

import dataclasses
import io
import shlex
import types

import pytest
from rich.console import Console

from fastcrawl._catalog import Catalog
from fastcrawl._display import plain, recent
from fastcrawl._display.screen import Screen
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.opening import OpenedJob
from fastcrawl._jobs.patterns.growth import WINDOW, Growth, GrowthWatch
from fastcrawl._jobs.patterns.verdicts import Verdict
from fastcrawl._jobs.status import Status
from fastcrawl._settings import Settings
from support.command import fastcrawl_in_process as run
from support.server import links

REGEX = r"^https?://git\.example/[^?]*\?(.*&)?id([=&]|$)"
COMMAND = Commands("crawl").on_job("steer", exclude=REGEX)
DOMAINS = [
    {"domain": f"site{number}.example", "pages": 5, "queued": 9, "waiting_for": "address", "until": None}
    for number in range(12)
]
STATUS = Status("running", None, 60, 0, 900, 960, {}, {}, {}, 0, 30.0, 2.0, {}, {}, DOMAINS, {}, {})


def drawn(width, height, status=STATUS):
    console = Console(file=io.StringIO(), width=width, height=height, markup=False)
    latest = [(f"https://git.example/[red]\x1b[2J{'long/' * 30}{number}", 200) for number in range(3)]
    growth = Growth("git.example/**?id=", 0.9, Verdict.VARIANTS, REGEX)
    screen = Screen(
        console,
        status,
        Settings(),
        Commands("crawl"),
        types.SimpleNamespace(latest=latest, growth=growth, command=COMMAND),
    )
    console.print(screen.drawn)
    return console.file.getvalue(), screen.lacks_command


@pytest.mark.parametrize("width", [20, 40, 62, 80, 120])
@pytest.mark.parametrize("height", [6, 8, 12, 24])
def test_the_display_fits_and_its_command_is_whole_or_absent(width, height):
    text, lacks_command = drawn(width, height)
    assert len(text.splitlines()) < height and max(map(len, text.splitlines())) <= width
    assert "\x1b" not in text
    if lacks_command:
        assert "fastcrawl" not in text and (width < 62 or height < 8)
    else:
        assert shlex.split(text[text.index("fastcrawl") :].replace("\\\n", "")) == shlex.split(COMMAND)


def test_the_display_shows_the_latest_urls_as_text_and_says_how_to_end_a_pause():
    text, _ = drawn(100, 24, dataclasses.replace(STATUS, paused=True))
    for words in (
        "200 git.example/[red]",
        "long/2\n",
        "90% of new links: git.example/**?id=",
        "crawl --resume",
    ):
        assert words in text


def wiki(hit):
    """Each of ten pages has thirty old revisions."""
    pages = [f"/page{number}" for number in range(10)]
    return links(*pages) if hit.target == "/" else links(*(f"?oldid={number}" for number in range(30)))


def test_the_log_names_a_pattern_once_and_only_while_it_keeps_growing(serve, crawl, capsys, monkeypatch):
    monkeypatch.setattr("fastcrawl._catalog.journal.Journal.trim", lambda *_: None)
    job = crawl(serve(wiki).url, max_pages=11, workers=1)
    opened = OpenedJob(Settings(job="crawl"), False, {}, {}, 1, None, Commands("crawl"))
    monkeypatch.setattr(recent, "MAX_CPU_SHARE", 1.0)

    def log_of(seconds, **options):
        display = plain.PlainDisplay(**options)
        display.begin(opened)
        capsys.readouterr()
        for now in range(1, seconds):
            monkeypatch.setattr(plain, "time", types.SimpleNamespace(monotonic=lambda now=now: now))
            display.progress(job.status())
        return capsys.readouterr().err

    assert "steer" not in log_of(10)
    assert log_of(30, quiet=True) == ""
    log = log_of(30)
    (command,) = [line for line in log.splitlines() if "steer" in line]
    assert "100% of the new links are" in log and "/**?oldid= (variants of other pages)" in log

    with Catalog.reading(Folder("crawl")) as catalog:
        watch = GrowthWatch()
        assert watch.look(catalog, 0) and not watch.look(catalog, WINDOW + 1)
    run(*shlex.split(command)[1:])
    assert "steer" not in log_of(30)
