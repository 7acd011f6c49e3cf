import contextlib

import pytest

from support.agent import agent_in_process, kill_crawls


@pytest.fixture(autouse=True)
def _with_no_crawl_left_behind(_in_an_empty_folder):
    yield
    kill_crawls()


@pytest.fixture
def connect():
    """Starts a server with these options, and gives an agent."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(agent_in_process(**options))


@pytest.fixture
def agent(connect):
    """An agent that may reach the tests' servers, at any rate."""
    return connect(allow_private=True, rate="inf")
