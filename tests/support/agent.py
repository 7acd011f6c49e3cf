"""An agent that calls the tools of `fastcrawl mcp` through the official client."""

import contextlib
import os
import re
from pathlib import Path

import psutil
from anyio.from_thread import start_blocking_portal

from fastcrawl._mcp.server import make_server
from fastcrawl._settings.sources import read_options
from mcp import Client, StdioServerParameters
from support.command import COMMAND, kill_each, wait_until

DATA = re.compile(r"<(untrusted-data-[0-9a-f]+)>\n(.*?)\n</\1>", re.DOTALL)


class Agent:
    def __init__(self, portal, client):
        self._portal = portal
        self._client = client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def result(self, tool, **arguments):
        return self._portal.call(self._client.call_tool, tool, arguments)

    def call(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def refusal(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def parts(self, tool, **arguments):
        """All the answers to which the cursors lead."""
        answers = [self.call(tool, **arguments)]
        while cursor := cursor_in(answers[-1]):
            assert len(answers) < 100
            answers.append(self.call(tool, **arguments, cursor=cursor))
        return answers

    def wait_for(self, job):
        """Gives the job's status once its crawl has ended."""
        wait_until(lambda: not crawl_processes(job))
        return self.call("status", job=job)


@contextlib.contextmanager
def _connected(server):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Agent(portal, client)


def agent_in_process(**options):
    """The server, over ./jobs, runs in the test's process. Its crawls have their own all the same."""
    return _connected(make_server("jobs", read_options(options)))


def agent_of_command(*arguments):
    command = [*COMMAND[1:], "mcp", "jobs", *arguments]
    return _connected(StdioServerParameters(command=COMMAND[0], args=command, env=dict(os.environ)))


def data_in(answer):
    return "\n".join(text for _, text in DATA.findall(answer))


def own_words_in(answer):
    return DATA.sub("", answer)


def cursor_in(answer):
    found = re.search(r'cursor="([^"]+)"', own_words_in(answer))
    return found and found[1]


def crawl_processes(job=None):
    """The processes of this test's crawls. Each has the folder of its job as its last argument."""
    found = []
    for process in psutil.process_iter(["cmdline"]):
        folder = Path((process.info["cmdline"] or [""])[-1])
        if folder.parent == Path.cwd() / "jobs" and job in (None, folder.name):
            found.append(process)
    return found


def kill_crawls():
    kill_each(crawl_processes())
    wait_until(lambda: not crawl_processes())
