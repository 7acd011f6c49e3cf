import contextlib
import functools
import json
import os
import resource
import secrets
import socket
import subprocess
import tempfile
from types import SimpleNamespace

import pytest
from hypothesis import settings

import fastcrawl
from fastcrawl._fetcher.http import guard
from fastcrawl._fetcher.http.native_transport import NativeTransport
from fastcrawl._single import domain_gate, robots_cache
from support.command import COMMAND, Running
from support.engine import in_this_process
from support.name_server import NameServer
from support.server import Server
from support.servers import Minio, Redis
from support.web_apps import Cgit, DokuWiki, MediaWiki, Oscar, WordPress

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_QUICK_START = os.path.join(os.path.dirname(__file__), "support", "quick_start")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_QUICK_START, os.environ.get("PYTHONPATH")]))

# One test listens on 5,000 addresses.
with contextlib.suppress(ValueError, OSError):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold a time, as gzip's do, and all processes must give a test the same name."""
    return argname if isinstance(val, bytes) else None


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_transports") and "transport" in metafunc.fixturenames:
        metafunc.parametrize("transport", ["requests", "native"])
    if metafunc.definition.get_closest_marker("both_stores") and "archive" in metafunc.fixturenames:
        metafunc.parametrize("archive", ["folder", "bucket"], indirect=True)


@pytest.fixture
def transport():
    return "requests"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session", autouse=True)
def _state_folder_of_the_session(tmp_path_factory):
    """Fixtures that outlive a test must not write to the real home folder either."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    """Each test is a user who has trusted nothing yet. The folder is made when it is first needed."""
    folder = tmp_path.with_name(f"{tmp_path.name}-state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def _with_no_memory_of_earlier_fetches(monkeypatch):
    """All tests' servers are one domain, and a port may be used again. Some tests give an address a role."""
    guard._range_of.cache_clear()
    monkeypatch.setattr(domain_gate, "shared", domain_gate.DomainGate())
    monkeypatch.setattr(robots_cache, "shared", robots_cache.RobotsCache())


@pytest.fixture
def serve():
    servers = []
    yield lambda *args, **kwargs: servers.append(Server(*args, **kwargs)) or servers[-1]
    for server in servers:
        server.close()


@pytest.fixture
def names(monkeypatch):
    """A stub resolver, for this process: the addresses of each name. Any other name does not exist."""
    table, real = {}, socket.getaddrinfo

    def addresses_of(host):
        answer = table.get(host, [host] if host.startswith("127.") else [])
        if not (addresses := answer() if callable(answer) else answer):
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return addresses

    def stub(host, *args, **kwargs):
        return [each for address in addresses_of(host) for each in real(address, *args, **kwargs)]

    with contextlib.closing(NameServer(addresses_of)) as server:
        monkeypatch.setattr(socket, "getaddrinfo", stub)
        monkeypatch.setattr(NativeTransport, "name_server", server.address)
        yield table


@pytest.fixture
def exported():
    """`fastcrawl export`. Gives the rows of JSON Lines, and keeps its messages in `.errors`."""

    def export(*arguments, status=0):
        done = subprocess.run([*COMMAND, "export", *arguments], capture_output=True, text=True, timeout=200)
        export.errors = done.stderr
        assert done.returncode == status, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return export


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio") / "data") as server:
        yield server


@pytest.fixture
def bucket(minio, monkeypatch):
    """A prefix of the test's own in a real bucket, whose keys are in the environment."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in minio.variables.items():
        monkeypatch.setenv(name, value)
    prefix = secrets.token_hex(4)
    return SimpleNamespace(url=f"s3://pages/{prefix}", store=minio.store(prefix), server=minio)


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis") as server:
        yield server


@pytest.fixture(scope="session")
def _started_applications(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda kind: stack.enter_context(kind(tmp_path_factory.mktemp(kind.__name__))))


@pytest.fixture
def mediawiki(_started_applications):
    """It is started once, and reset for each test. So are the next four."""
    return _started_applications(MediaWiki).reset()


@pytest.fixture
def wordpress(_started_applications):
    return _started_applications(WordPress).reset()


@pytest.fixture
def dokuwiki(_started_applications):
    return _started_applications(DokuWiki).reset()


@pytest.fixture
def cgit(_started_applications):
    return _started_applications(Cgit).reset()


@pytest.fixture
def oscar(_started_applications):
    return _started_applications(Oscar).reset()


@pytest.fixture
def archive(request):
    """The value of --archive. A test that is marked `both_stores` also runs with a bucket."""
    return request.getfixturevalue("bucket").url if getattr(request, "param", None) == "bucket" else None


@pytest.fixture
def start():
    commands = []
    yield lambda *args, **kwargs: commands.append(Running(*args, **kwargs)) or commands[-1]
    for command in commands:
        command.close()


@pytest.fixture(scope="session")
def ray_session():
    from fastcrawl._engine.ray import instance

    with tempfile.TemporaryDirectory(prefix="fc-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        instance.start(scratch, 4)
        import ray

        yield ray
        ray.shutdown()


def _hasty_crawl(*urls, **options):
    return fastcrawl.crawl(urls, **{"rate": "inf", "backoff": 0.05, "fetchers": 1, "limiters": 1} | options)


@pytest.fixture
def crawl_on_ray(ray_session, transport):
    """`fastcrawl.crawl` on one shared Ray instance, with no rate limit and short back-offs."""
    return functools.partial(_hasty_crawl, transport=transport)


@pytest.fixture
def crawl(transport, archive):
    """The same on the embedded engine, in this process, for tests that are not about processes."""
    with in_this_process():
        yield functools.partial(
            _hasty_crawl, transport=transport, **({"archive": archive} if archive else {})
        )
