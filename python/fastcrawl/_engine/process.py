"""An engine's process group, as its caller starts, follows and ends it.

The ring never runs in the caller's process, where a crash or a hang would take the caller with it. The group
has a session of its own, since Ray hangs or leaves processes behind when it gets the terminal's signals.
"""

import contextlib
import fcntl
import logging
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, NoReturn

from fastcrawl._engine.plan import Ending, Engine, Interruption, Launch, Order, Plan, Update
from fastcrawl._engine.signals import Signals
from fastcrawl._engine.suspension import MAX_SLEEP, AwakeClock, process_fields
from fastcrawl._files.output_pipes import OutputPipes
from fastcrawl._files.temporary import temporary_folder
from fastcrawl.errors import CrawlError

STOP_TIMEOUT = 15.0
"""The last checkpoint only makes the next start quicker, so a stop does not wait longer for it."""
START_TIMEOUT = 300.0
PATCHED_START_TIMEOUT = 30.0
"""A start needs a timeout because Ray waits for ever for a process that dies while it is starting."""
HANG_TIMEOUT = 15.0
"""An embedded engine that is silent for so long hangs. By then its leases have expired."""
_MAX_TEMP_PATH_CHARS = 20
"""Ray keeps sockets in its temporary folder, and the path of a socket is limited to about 100 bytes."""
_MALLOC_SETTINGS = (
    ("MALLOC_MMAP_THRESHOLD_", -3, 2 << 20),
    ("MALLOC_TRIM_THRESHOLD_", -1, 8 << 20),
    ("MALLOC_ARENA_MAX", -8, 2),
)
"""After one large message, glibc would otherwise keep tens of megabytes for each thread. Each setting has
its variable, its number for `mallopt`, and its value."""
_MAIN = "import sys; from fastcrawl._engine.engine_main import main; main(int(sys.argv[1]))"


class EngineProcess:
    """A process that has been launched, and that runs the ring once it is given a Plan."""

    def __init__(self, launch: Launch, may_fork: bool = False) -> None:
        self.launch = launch
        self.has_reported = False
        """Whether the ring has come up, and has reported its progress."""
        self._log: Path | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._output: OutputPipes | None = None
        with contextlib.ExitStack() as stack:
            channel, engines_end = Pipe()
            self._channel: Connection[Any, Any] = stack.enter_context(channel)
            with engines_end:
                if launch.engine is Engine.RAY:
                    self._pid = self._start_for_ray(engines_end.fileno(), stack)
                else:
                    self._pid = self._start_embedded(engines_end.fileno(), stack, may_fork)
            stack.callback(self._kill_group)
            with contextlib.suppress(ConnectionError):
                channel.send(launch)
            self._resources = stack.pop_all()

    def run(
        self, plan: Plan, report: Callable[[Update], None], signals: Signals, time_left: Callable[[], float]
    ) -> Ending:
        """Runs the ring until it ends or its time is up, and then ends all the engine's processes."""
        try:
            with signals.wake_up_pipe() as wake_ups, signals.pausing_before_suspension() as should_pause:
                # An engine that has failed to start may have said why before it died.
                with contextlib.suppress(ConnectionError):
                    self._channel.send(plan)
                return self._follow(report, signals, wake_ups, should_pause, time_left)
        except (EOFError, ConnectionError):
            output = self._log.read_text(errors="replace") if self._log else ""
            return Ending(
                Interruption.CRASH, ": ".join(["the engine died", *output.strip().splitlines()[-1:]])
            )
        finally:
            self.close()

    def close(self) -> None:
        self._resources.close()

    def _follow(
        self,
        report: Callable[[Update], None],
        signals: Signals,
        wake_ups: int,
        should_pause: Callable[[], bool],
        time_left: Callable[[], float],
    ) -> Ending:
        """Passes orders to the engine and its reports to `report`, until it ends."""
        clock, order = AwakeClock(), Order.RUN
        start_timeout = PATCHED_START_TIMEOUT if self.launch.patch_ray else START_TIMEOUT
        answer_by, stop_by = start_timeout, math.inf
        while not signals.exit_now and clock.now() < stop_by:
            is_paused, seconds = should_pause(), time_left()
            if seconds <= 0 and order is not Order.STOP:
                if not self.has_reported:
                    break
                stop_by = clock.now() + STOP_TIMEOUT
            wanted = Order.STOP if stop_by < math.inf else Order.PAUSE if is_paused else Order.RUN
            if wanted is not order:
                order = wanted
                self._channel.send(order)
            sleep = 0.0 if is_paused else seconds if 0 < seconds < MAX_SLEEP else MAX_SLEEP
            ready = wait(
                [self._channel, wake_ups, *(self._output.reading_ends if self._output else ())], sleep
            )
            for printed in self._output.read() if self._output else ():
                report(printed)
            if wake_ups in ready:
                os.read(wake_ups, 1024)
            if self._channel in ready:
                message = self._channel.recv()
                if isinstance(message, Ending):
                    return message
                if message is not None:
                    self.has_reported |= not isinstance(message, str | logging.LogRecord)
                    report(message)
                answer_by = clock.now() + self._max_silence()
            elif clock.now() > answer_by:
                if self.launch.engine is Engine.RAY:
                    return Ending(Interruption.CRASH, f"Ray did not start in {start_timeout:g} seconds")
                return Ending(Interruption.HANG, "the engine stopped answering")
        return Ending(Interruption.REQUESTED)

    def _max_silence(self) -> float:
        """The seconds until the engine must speak again. Ray's driver runs no code that could hang it."""
        if self.launch.engine is Engine.RAY:
            return math.inf
        return HANG_TIMEOUT if self.has_reported else START_TIMEOUT

    def _start_for_ray(self, channel: int, stack: contextlib.ExitStack) -> int:
        parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= _MAX_TEMP_PATH_CHARS else "/tmp"
        try:
            scratch = stack.enter_context(temporary_folder(parent, "fc-"))
            self._log = Path(scratch, "engine.log")
            output = stack.enter_context(open(self._log, "wb"))  # noqa: SIM115
        except OSError as error:
            raise CrawlError(
                f"cannot write to {parent}: {error.strerror}. Set TMPDIR to another folder."
            ) from None
        return self._start_python([channel], subprocess.DEVNULL, [output.fileno()] * 2, scratch)

    def _start_embedded(self, channel: int, stack: contextlib.ExitStack, may_fork: bool) -> int:
        """Starts the process, and has the system kill its group when this one dies.

        The engine could not see to that itself while an extractor holds the GIL.
        """
        engines_end, own_end = os.pipe()
        stack.callback(os.close, own_end)
        self._output = OutputPipes(stack)
        outputs = self._output.writing_ends
        if not may_fork or not _has_one_thread():
            pid = self._start_python([channel, engines_end], None, outputs)
        elif not (pid := os.fork()):
            _become_engine(channel, outputs, to_close=[own_end, self._channel.fileno()])
        if sys.platform == "linux":
            fcntl.fcntl(engines_end, fcntl.F_SETOWN, -pid)
            fcntl.fcntl(engines_end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(engines_end, fcntl.F_SETFL, os.O_ASYNC)
        os.close(engines_end)
        return pid

    def _start_python(
        self, descriptors: list[int], stdin: int | None, outputs: list[int], folder: str | None = None
    ) -> int:
        self._child = subprocess.Popen(
            [sys.executable, "-c", _MAIN, str(descriptors[0])],
            stdin=stdin,
            stdout=outputs[0],
            stderr=outputs[1],
            cwd=folder or "/",
            env=python_environment(
                keeps_ray_variables=self.launch.engine is Engine.EMBEDDED or bool(self.launch.address)
            ),
            pass_fds=descriptors,
            start_new_session=True,
        )
        return self._child.pid

    def _kill_group(self) -> None:
        # A fork that has only just begun has no group yet.
        for kill in (os.kill, os.killpg):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                kill(self._pid, signal.SIGKILL)
        if self._child:
            self._child.wait()
        else:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(self._pid, 0)
        deadline = time.monotonic() + 5
        while _is_alive(self._pid) and time.monotonic() < deadline:
            time.sleep(0.005)


def _has_one_thread() -> bool:
    """Whether this process has no other thread, whose locks a fork would inherit. Only Linux tells."""
    with contextlib.suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    return False


def _become_engine(channel: int, outputs: list[int], to_close: list[int]) -> NoReturn:
    """Runs the engine in a fork, which saves the imports of a new interpreter. It never returns."""
    try:
        os.setsid()
        for descriptor in to_close:
            os.close(descriptor)
        for descriptor, output in zip((1, 2), outputs, strict=True):
            if descriptor != channel:
                os.dup2(output, descriptor)
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            for variable, number, value in _MALLOC_SETTINGS:
                if variable not in os.environ:
                    mallopt(number, value)
        from fastcrawl._engine.engine_main import main

        main(channel)
    finally:
        os._exit(1)


def python_environment(*, keeps_ray_variables: bool) -> dict[str, str]:
    """The variables of a new interpreter, with which it imports what this process would."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if keeps_ray_variables or not name.startswith("RAY_")
    }
    path = [os.path.abspath(entry) for entry in sys.path[0 if sys.flags.safe_path else 1 :] if entry]
    package_parent = str(Path(__file__).parents[2])
    environment["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*path, package_parent]))
    for variable, _, value in _MALLOC_SETTINGS:
        environment.setdefault(variable, str(value))
    if bundle := environment.get("REQUESTS_CA_BUNDLE"):
        environment["REQUESTS_CA_BUNDLE"] = os.path.abspath(bundle)
    return environment


def _is_alive(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    if sys.platform != "linux":
        return True
    # In a container without an init process, dead processes stay in their group as zombies.
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, ValueError):
            state, _, its_group, *rest = process_fields(path)
            has_other_threads = rest[14] != b"1"
            if int(its_group) == group and (state != b"Z" or has_other_threads):
                return True
    return False
