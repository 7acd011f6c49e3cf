"""`print` and `breakpoint()` in the user's code, through real processes and a real terminal."""

import contextlib
import os
import pty
import re
import subprocess
import threading
import time
from pathlib import Path

import pytest

import fastcrawl
from support.command import COMMAND, wait_until
from support.server import tree

CODE = """
def parse(page):
    number = page.url.rpartition("/")[2]
    print("printed", number or "home")
    if number:
        breakpoint()
    return number
"""


class Terminal:
    """Runs a crawl with a pseudo-terminal for its input and its output."""

    def __init__(self, *arguments):
        self._ours, theirs = pty.openpty()
        self.screen = ""
        self.process = subprocess.Popen(
            [*COMMAND, "run", *arguments, "--extract", "shop.py:parse", "--rate", "inf"],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm"},
            start_new_session=True,
        )
        os.close(theirs)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self._ours, 4096):
                self.screen += data.decode(errors="replace")

    def wait_for_prompt(self, count):
        wait_until(lambda: self.screen.count("(Pdb) ") >= count, 30)

    def type(self, line):
        os.write(self._ours, f"{line}\n".encode())

    def finish(self):
        status = self.process.wait(60)
        self._reader.join(10)
        return status

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)


@pytest.fixture
def site(serve):
    Path("shop.py").write_text(CODE)
    return serve(tree(3))


def results():
    return sorted((record.data, record.extract_error) for record in fastcrawl.Job("crawl").records())


@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_a_breakpoint_has_the_terminal_to_itself_for_as_long_as_it_takes(site, keyword):
    Path("shop.py").write_text(CODE.replace("def", keyword))
    with contextlib.closing(Terminal(site.url, "--extract-timeout", "1")) as terminal:
        terminal.wait_for_prompt(1)
        time.sleep(2.5)
        assert terminal.screen.count("(Pdb) ") == 1
        assert re.search(r"\(Pdb\) (printed \d\s+)?$", terminal.screen)
        for count, line in enumerate(["p 'at ' + number", "c", "p 'at ' + number", "c"], 1):
            terminal.wait_for_prompt(count)
            terminal.type(line)
        assert terminal.finish() == 0
    for words in ("'at 1'", "'at 2'", "printed home\r\n", "Finished: 3 fetched"):
        assert words in terminal.screen
    assert results() == [("", None), ("1", None), ("2", None)] and site.repeats() == 0


def test_quitting_the_debugger_saves_the_job_without_that_page(site):
    with contextlib.closing(Terminal(site.url)) as terminal:
        terminal.wait_for_prompt(1)
        terminal.type("q")
        assert terminal.finish() == 130
    assert results() == [("", None)] and fastcrawl.Job("crawl").status().queued == 2


def test_without_a_terminal_prints_appear_and_a_breakpoint_is_an_error(site):
    command = [*COMMAND, "run", site.url, "--extract", "shop.py:parse", "--rate", "inf"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    assert sorted(done.stdout.splitlines()) == ["printed 1", "printed 2", "printed home"]
    assert "run the crawl in a terminal" in done.stderr


def test_on_ray_a_breakpoint_says_what_to_do(site, crawl_on_ray):
    errors = [record.extract_error for record in crawl_on_ray(site.url, extract="shop.py:parse").records()]
    assert errors[0] is None and all(error.endswith("run with --engine embedded") for error in errors[1:])
