"""Two real sites behind nginx: Debian's manuals of PostgreSQL and Python, compared with what wget gets."""

import shutil
import signal
import subprocess
from collections import Counter

import pytest

from harness import nginx
from support.command import export, fastcrawl, fastcrawl_in_process, status_of, wait_until

pytestmark = pytest.mark.skipif(
    not (nginx.is_installed() and shutil.which("wget")),
    reason="needs wget, nginx, postgresql-doc-15 and python3.11-doc",
)

OPTIONS = ["--workers", "64", "--rate", "inf"]


def essence(job):
    return sorted(
        (record["url"], record["status"], record["size"], record["title"]) for record in export(job)
    )


def test_every_page_once_and_the_same_records_after_ctrl_c(start):
    with nginx.serving({"127.0.0.2": nginx.POSTGRESQL, "127.0.0.3": nginx.PYTHON}) as server:
        subprocess.run(
            ["wget", "-q", "-r", "-l", "inf", "--no-proxy", "--delete-after", *server.seeds], timeout=200
        )
        reachable = {hit.url for hit in server.take_hits() if hit.is_page}
        assert len(reachable) > 1600

        fastcrawl("run", *server.seeds, *OPTIONS, "--job", "whole")
        assert max(Counter(hit.url for hit in server.take_hits()).values()) == 1
        assert reachable <= {record["url"] for record in export("whole")}

        run = start("run", *server.seeds, *OPTIONS)
        wait_until(lambda: server.log.read_text().count("\n") > 400)
        run.process.send_signal(signal.SIGINT)
        assert "Interrupted and saved" in run.finish(130)
        assert status_of()["state"] == "stopped"
        fastcrawl_in_process("run", *server.seeds, *OPTIONS)
        assert essence("crawl") == essence("whole")
        assert max(Counter(hit.url for hit in server.take_hits()).values()) == 1
