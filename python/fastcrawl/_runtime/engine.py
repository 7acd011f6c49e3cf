"""The command's side of the engine process. Signals to the command never reach Ray directly."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from fastcrawl._runtime.ring import BROKEN, FAILED, STOPPED, Ending, Plan
from fastcrawl._scheduler.progress import Progress

STOP_PATIENCE = 15.0
"""The last checkpoint only saves time at the next start, so it is not waited for without end."""
START_PATIENCE, HURRIED_START_PATIENCE = 300.0, 30.0
"""Ray waits for ever for a process that dies while it starts."""
_LONGEST_SCRATCH = 20
"""Ray keeps sockets in its folder, and their paths are limited to about 100 bytes."""
_MAIN = "from fastcrawl._runtime.ray.engine_main import main; main()"


def run_engine(
    plan: Plan,
    tell: Callable[[Progress | str], None],
    should_stop: Callable[[], bool],
    should_abort: Callable[[], bool],
) -> Ending:
    """No process of the engine's is left when this returns."""
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_SCRATCH else "/tmp"
    with contextlib.ExitStack() as stack:
        try:
            scratch = stack.enter_context(
                tempfile.TemporaryDirectory("", "fc-", parent, ignore_cleanup_errors=True)
            )
            log = stack.enter_context(open(Path(scratch, "engine.log"), "wb"))
        except OSError as error:
            return Ending(
                FAILED, f"cannot write to {parent}: {error.strerror}. Set TMPDIR to another folder."
            )
        channel, theirs = Pipe()
        with channel, theirs:
            engine = subprocess.Popen(
                [sys.executable, "-c", _MAIN, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=scratch,
                env=_environment(bool(plan.settings.address)),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            theirs.close()
            try:
                channel.send(plan)
                patience = HURRIED_START_PATIENCE if plan.hurries else START_PATIENCE
                return _follow(channel, patience, tell, should_stop, should_abort)
            except (EOFError, ConnectionError):
                last_words = Path(log.name).read_text(errors="replace").strip().splitlines()[-1:]
                return Ending(BROKEN, ": ".join(["the engine died", *last_words]))
            finally:
                _end_group(engine)


def _environment(joins: bool) -> dict[str, str]:
    """The engine imports what this process would. A private instance ignores settings meant for a cluster."""
    environment = {name: value for name, value in os.environ.items() if joins or not name.startswith("RAY_")}
    path = [os.path.abspath(entry) for entry in sys.path[0 if sys.flags.safe_path else 1 :] if entry]
    package_home = str(Path(__file__).parents[2])
    environment["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*path, package_home]))
    if bundle := environment.get("REQUESTS_CA_BUNDLE"):
        environment["REQUESTS_CA_BUNDLE"] = os.path.abspath(bundle)
    return environment


def _follow(
    channel: "Connection[object, Progress | str | Ending | None]",
    patience: float,
    tell: Callable[[Progress | str], None],
    should_stop: Callable[[], bool],
    should_abort: Callable[[], bool],
) -> Ending:
    has_begun, stop_by, start_by = False, None, time.monotonic() + patience
    while not should_abort():
        if should_stop():
            if not has_begun or (stop_by and time.monotonic() > stop_by):
                break
            if stop_by is None:
                stop_by = time.monotonic() + STOP_PATIENCE
                channel.send("stop")
        if not channel.poll(0.05):
            if time.monotonic() > start_by:
                return Ending(BROKEN, f"Ray did not start in {patience:g} seconds")
            continue
        message, start_by = channel.recv(), math.inf
        if isinstance(message, Ending):
            return message
        if message is not None:
            has_begun = True
            tell(message)
    return Ending(STOPPED)


def _end_group(engine: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(engine.pid, signal.SIGKILL)
    engine.wait()
    deadline = time.monotonic() + 5
    while _is_alive(engine.pid) and time.monotonic() < deadline:
        time.sleep(0.01)


def _is_alive(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    if sys.platform != "linux":
        return True
    # In a container with no init, the dead stay in their group as zombies.
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, ValueError):
            state, _, its_group, *rest = path.read_bytes().rpartition(b")")[2].split()
            if int(its_group) == group and (state != b"Z" or rest[14] != b"1"):
                return True
    return False
