"""Runs `scrapy` and `fastcrawl` commands in forks of one process, which has imported both only once."""

import contextlib
import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings

NO_PORTS = ["-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0"]
_PRELOADED = {
    "scrapy": (
        "commands",
        "core",
        "downloadermiddlewares",
        "extensions",
        "loader",
        "pipelines",
        "spidermiddlewares",
    ),
    "fastcrawl": ("_spiders",),
}


class Forks:
    """The process that forks. It runs one command at a time, in the caller's folder and environment."""

    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._running = None

    def start(self, *command):
        """Returns the id of the command's process, which leads a process group."""
        assert not self._running
        output = tempfile.NamedTemporaryFile("r", errors="replace")  # noqa: SIM115
        order = {"command": list(map(str, command)), "folder": os.getcwd(), "output": output.name}
        print(json.dumps(order | {"environment": dict(os.environ)}), file=self._process.stdin, flush=True)
        self._running = int(self._process.stdout.readline()), output
        return self._running[0]

    def wait(self):
        """Returns the exit status of the command, and all that it has printed."""
        status = int(self._process.stdout.readline())
        (_, output), self._running = self._running, None
        with output:
            return status, output.read()

    def run(self, *command, status=0):
        """Returns all that the command has printed."""
        self.start(*command)
        returned, output = self.wait()
        assert status is None or returned == status, output
        return output

    def end_command(self):
        """Kills the command that a failed test has left running."""
        if self._running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._running[0], signal.SIGKILL)
            self.wait()

    def close(self):
        self.end_command()
        self._process.communicate()


def _preload():
    names = ["scrapy.cmdline", "fastcrawl.cli.main", "fastcrawl.cli._spider", "fastcrawl.cli._export"]
    for package, parts in _PRELOADED.items():
        for part in parts:
            names.append(f"{package}.{part}")
            with contextlib.suppress(ImportError):
                path = importlib.import_module(names[-1]).__path__
                names += [module.name for module in pkgutil.walk_packages(path, f"{package}.{part}.")]
    for name in names:
        # Some of Scrapy's modules need optional libraries.
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    # Forks would share the reactor's descriptors.
    assert "twisted.internet.reactor" not in sys.modules
    gc.freeze()


def _keep_scrapy_offline():
    """Its cookie middleware would download the public suffix list."""
    from scrapy.downloadermiddlewares import cookies
    from tldextract import TLDExtract

    cookies._split_domain = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


def _run(command, folder, output, environment):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(1, 2)
    sys.argv = command
    try:
        if command[0] == "scrapy":
            _keep_scrapy_offline()
            return importlib.import_module("scrapy.cmdline").execute([*command, *NO_PORTS])
        return importlib.import_module("fastcrawl.cli.main").main(command[1:])
    except SystemExit as ending:
        return ending.code or 0


def _serve():
    with warnings.catch_warnings(action="ignore"):
        _preload()
    for line in sys.stdin:
        if not (child := os.fork()):
            status = 1
            try:
                status = _run(**json.loads(line))
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status if isinstance(status, int) else 1)
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
