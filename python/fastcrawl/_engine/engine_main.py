"""The main function of an engine's process, which gets ready while the job opens and then runs the driver.

The caller sends it a Launch, then a Plan, and later perhaps orders to pause or to stop. If their channel
closes, the caller is gone, and the engine kills its whole process group.
"""

import contextlib
import gc
import logging
import os
import queue
import shutil
import signal
import sys
import threading
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, NoReturn

from fastcrawl._engine.logs import forward_log
from fastcrawl._engine.plan import Ending, Engine, Interruption, Launch, Order, Plan, Update
from fastcrawl._engine.suspension import is_suspended

if TYPE_CHECKING:
    from fastcrawl._engine.driver import Driver

SIGN_OF_LIFE_INTERVAL = 3.0


def main(descriptor: int) -> NoReturn:
    """Runs the engine whose end of the channel is `descriptor`, and waits to be killed."""
    os.set_inheritable(descriptor, False)
    # Python was started with -c, which would let the engine import from any folder that it changes to.
    sys.path[:] = filter(None, sys.path)
    channel: Connection[Any, Any] = Connection(descriptor)
    launch: Launch = channel.recv()
    caller = _Caller(channel, scratch=os.getcwd() if launch.engine is Engine.RAY else None)
    with contextlib.suppress(ConnectionError):
        ending = _run_on_ray(launch, caller) if launch.engine is Engine.RAY else _run_embedded(launch, caller)
        caller.report(ending)
        threading.Event().wait()
    caller.exit()


def _run_embedded(launch: Launch, caller: "_Caller") -> Ending:
    gc.disable()
    stdin = _take_standard_input()
    from fastcrawl._engine.embedded import EmbeddedDriver
    from fastcrawl._engine.wiring import GC_THRESHOLD

    launch.import_components()
    caller.listen()
    plan = caller.plans.get()
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    gc.enable()
    plan.restore_extractor_context()
    if plan.settings.extract:
        from fastcrawl._fetcher.extraction import debugging

        debugging.write_lines_at_once()
        debugging.enable(open(stdin, errors="replace"), caller.report)  # noqa: SIM115
    forward_log(plan.log_level, caller.report)
    ending = caller.drive(EmbeddedDriver(plan, caller.report))
    if plan.settings.extract:
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
    return ending


def _take_standard_input() -> int:
    """Moves the caller's standard input to another descriptor, so that only a debugger reads it."""
    # If the caller has none, this becomes descriptor 0.
    nowhere = os.open(os.devnull, os.O_RDONLY)
    stdin = os.dup(0)
    os.dup2(nowhere, 0)
    return stdin


def _run_on_ray(launch: Launch, caller: "_Caller") -> Ending:
    from fastcrawl._engine.ray import cluster, instance

    if not launch.address:
        instance.prepare(os.getcwd())
    if launch.patch_ray:
        instance.patch_and_fork(os.getcwd(), caller.descriptor, launch.import_components)
    caller.listen()
    if not launch.address:
        try:
            instance.launch(launch.actors)
        except Exception as cause:
            return Ending(Interruption.CRASH, f"Ray did not start: {cause}")
    elif error := cluster.join(launch.address):
        return Ending(Interruption.FAILURE, error)
    from fastcrawl._engine.ray.driver import RayDriver

    driver = RayDriver(caller.plans.get(), caller.report, is_patched=launch.patch_ray)
    try:
        return caller.drive(driver)
    finally:
        # The actors of a private instance die with this process's group.
        if launch.address:
            driver.kill()


class _Caller:
    """The process that started the engine. It reads nothing while it is suspended, so reports are held."""

    def __init__(self, channel: "Connection[Any, Any]", scratch: str | None) -> None:
        self.descriptor = channel.fileno()
        self._channel = channel
        self._scratch = scratch
        self._pid = os.getppid()
        self.plans: queue.SimpleQueue[Plan] = queue.SimpleQueue()
        self._order = Order.RUN
        self._driver: Driver | None = None
        self._sending = threading.Lock()
        self._held: list[Update | Ending | None] = []

    def listen(self) -> None:
        threading.Thread(target=self._listen, name="fastcrawl-caller", daemon=True).start()

    def drive(self, driver: "Driver") -> Ending:
        """Runs the driver under the caller's orders. A first report says that the engine is up."""
        self._driver = driver
        self.report(None)
        return driver.run(lambda: self._order is Order.STOP, self._should_pause)

    def report(self, update: "Update | Ending | None") -> None:
        """Sends an update, the Ending, or None as a sign of life. Only the latest progress is held."""
        with self._sending:
            if not isinstance(update, str | logging.LogRecord):
                self._held = [each for each in self._held if type(each) is not type(update)]
            self._held.append(update)
            if isinstance(update, Ending) or not is_suspended(self._pid):
                for each in self._held:
                    self._channel.send(each)
                self._held.clear()

    def exit(self) -> NoReturn:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
        sys.exit(1)

    def _should_pause(self) -> bool:
        """Whether to pause. A caller that is suspended by SIGSTOP, or runs on a thread, gives no order."""
        return self._order is Order.PAUSE or is_suspended(self._pid)

    def _listen(self) -> None:
        """Takes the caller's messages. Its signs of life show that no thread holds the GIL for ever."""
        try:
            self.plans.put(self._channel.recv())
            while True:
                if self._channel.poll(SIGN_OF_LIFE_INTERVAL):
                    self._order = self._channel.recv()
                    if self._driver:
                        self._driver.wake()
                elif self._driver:
                    self.report(None)
        finally:
            self.exit()
