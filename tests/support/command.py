"""The `fastcrawl` command in a process of its own as a user runs it, or else in the test's process."""

import contextlib
import io
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time

import psutil

from fastcrawl.cli.main import main
from support.engine import in_this_process

COMMAND = [sys.executable, "-m", "fastcrawl"]


def fastcrawl(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def fastcrawl_in_process(*arguments, status=0):
    """The same without a process and without Ray, for tests that are not about either."""
    out, errors = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with in_this_process(), contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        returncode = main(list(map(str, arguments)))
    assert returncode == status, errors.getvalue()
    out.seek(0)
    return subprocess.CompletedProcess(arguments, returncode, out.read(), errors.getvalue())


def status_of(job="crawl"):
    return json.loads(fastcrawl_in_process("status", job, "--json").stdout)


def export(job="crawl"):
    return [json.loads(line) for line in fastcrawl_in_process("export", job).stdout.splitlines()]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return result


def press_ctrl_z(process, server, quiet_seconds=2):
    """Returns once the process is suspended, and the server has had no request for so long."""
    process.send_signal(signal.SIGTSTP)
    wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED, 20)
    wait_until(lambda: time.monotonic() - server.hits[-1].arrived > quiet_seconds, 20)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def processes_in(sessions):
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(pid) in sessions and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(psutil.Process(pid))
    return found


def kill_each(processes):
    """A process may end by itself before its turn, because another has been killed."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


class Running:
    """A command in the background. Knows every process of its engines, even after their parents die."""

    def __init__(self, *arguments, **options):
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._sessions = set()
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)], stderr=self._errors, start_new_session=True, **options
        )

    def processes(self):
        if self.process.poll() is None:
            with contextlib.suppress(psutil.Error):
                self._sessions |= {child.pid for child in psutil.Process(self.process.pid).children()}
        return processes_in(self._sessions)

    def named(self, title):
        """Ray titles an actor's process `ray::Class`. Oldest first, so the engine precedes its forks."""
        found = []
        for process in sorted(self.processes(), key=psutil.Process.create_time):
            with contextlib.suppress(psutil.Error):
                if title in " ".join(process.cmdline()[:3]):
                    found.append(process)
        return found

    def engine(self):
        """The process that leads the engine's group."""
        return wait_until(lambda: psutil.Process(self.process.pid).children())[0]

    def errors(self):
        return os.pread(self._errors.fileno(), 1 << 20, 0).decode()

    def finish(self, status=0):
        """Gives what it wrote to standard error."""
        self.processes()
        self.process.wait(200)
        errors = self.errors()
        assert self.process.returncode == status, errors
        assert "Traceback" not in errors, errors
        return errors

    def kill_all(self):
        kill_each(self.processes())
        self.process.kill()

    def close(self):
        self.kill_all()
        self.process.wait()
        self._errors.close()
