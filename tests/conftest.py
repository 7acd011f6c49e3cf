import contextlib
import os
import resource
import tempfile

import pytest
from hypothesis import settings

import fastcrawl
from support.command import Running
from support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# One test listens on 5,000 addresses.
with contextlib.suppress(ValueError, OSError):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve():
    servers = []
    yield lambda *args, **kwargs: servers.append(Server(*args, **kwargs)) or servers[-1]
    for server in servers:
        server.close()


@pytest.fixture
def start():
    commands = []
    yield lambda *args, **kwargs: commands.append(Running(*args, **kwargs)) or commands[-1]
    for command in commands:
        command.close()


@pytest.fixture(scope="session")
def ray_session():
    from fastcrawl.actors import instance

    home = os.environ["HOME"]
    with tempfile.TemporaryDirectory(prefix="fc-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        instance.start(scratch, 4)
        os.environ["HOME"] = home
        import ray

        yield ray
        ray.shutdown()


@pytest.fixture
def crawl(ray_session):
    """`fastcrawl.crawl` on one shared Ray instance, with no rate limit and short back-offs."""
    return lambda *urls, **options: fastcrawl.crawl(
        urls, **{"rate": "inf", "backoff": 0.05, "fetchers": 1, "limiters": 1} | options
    )
