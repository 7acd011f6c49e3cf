"""A whole session with the command and the official client, on a part of the Python manual."""

import os
import re
import signal
import threading

import psutil

from support.agent import agent_of_command, crawl_processes, data_in
from support.command import wait_until
from support.manuals import PYTHON
from support.server import reply


def test_a_crawl_outlives_the_server_and_is_searched_read_and_refreshed(serve):
    files, edits, server_is_dead = PYTHON.files(), {}, threading.Event()

    def route(hit):
        if hit.target == "/tutorial/errors.html":
            server_is_dead.wait(100)
        return edits.get(hit.target) or files(hit)

    site = serve(route)
    seed, options = f"{site.url}/tutorial/index.html", ("--allow-private", "--rate", "inf")
    with agent_of_command(*options) as agent:
        assert "has started" in agent.call("crawl", url=seed, job="python", scope="prefix")
        wait_until(lambda: "/tutorial/errors.html" in site.targets)
        assert "is running" in agent.call("status", job="python")
        # An earlier test may have left a child that has ended, whose command line cannot be read.
        (server,) = (
            each
            for each in psutil.process_iter(["ppid", "cmdline"])
            if each.info["ppid"] == os.getpid() and "mcp" in (each.info["cmdline"] or ())
        )
        assert not server.children()
        os.killpg(server.pid, signal.SIGKILL)
    assert crawl_processes("python")
    server_is_dead.set()
    wait_until(lambda: not crawl_processes())

    with agent_of_command(*options) as agent:
        assert '"python" has finished: 17 pages' in agent.call("jobs")
        assert site.repeats() == 0
        hits = agent.call("search", job="python", query="how do I use a list as a queue?")
        best = re.search(r"URL: (\S+)", hits)[1]
        assert best == f"{site.url}/tutorial/datastructures.html#using-lists-as-queues"
        section = data_in(agent.call("read", job="python", url=best))
        assert "from collections import deque" in section
        assert "Using Lists as Stacks" not in section and "List Comprehensions" not in section

        page = (PYTHON.root / "tutorial/datastructures.html").read_text()
        edits["/tutorial/datastructures.html"] = reply(
            page.replace("efficient for this", "nimble enough for this")
        )
        assert "refresh has started" in agent.call("crawl", url=seed, job="python")
        agent.wait_for("python")
        changes = agent.call("changes", job="python")
        assert "1 changed, 0 new, 0 gone" in changes
        assert f"changed: {site.url}/tutorial/datastructures.html" in changes
        assert re.search(r"(?m)^-.*are not efficient.*\n\+.*are not nimble", changes)
        assert best in agent.call("search", job="python", query="nimble")
        assert "are not nimble" in agent.call("read", job="python", url=best)
