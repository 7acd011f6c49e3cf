"""Calls a function of this package in a new interpreter, since a process can run only one spider."""

import contextlib
import importlib
import os
import signal
import subprocess
import sys
import threading
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle

from fastcrawl._engine.process import python_environment
from fastcrawl._engine.signals import Signals
from fastcrawl._inputs.extractor import describe_error
from fastcrawl._spiders.options import SpiderCommand, require_scrapy
from fastcrawl.errors import CrawlError, FastcrawlError, UsageError

_MAIN = "import sys; from fastcrawl._spiders.child import main; main(int(sys.argv[1]))"


def call_in_child(function: str, command: SpiderCommand, *arguments: object) -> Any:
    """Calls MODULE:FUNCTION, and gives its result or raises its error.

    A signal is passed on, and has its usual effect here once the child has ended.
    """
    call = function, _pickled(command), arguments
    channel, childs_end = Pipe()
    with Signals() as signals, channel:
        signals.defer()
        with childs_end:
            child = subprocess.Popen(
                [sys.executable, "-P", "-c", _MAIN, str(childs_end.fileno())],
                env=python_environment(keeps_ray_variables=True),
                pass_fds=[childs_end.fileno()],
                start_new_session=True,
            )

        def pass_signal_on() -> None:
            if number := signal.SIGINT if signals.exit_now else signals.first_signal:
                child.send_signal(number)

        answer: object = CrawlError("the spider's process has died. What it had committed is saved.")
        with signals.waking(pass_signal_on), contextlib.suppress(EOFError, ConnectionError):
            channel.send(sys.path)
            channel.send(call)
            answer = channel.recv()
        child.wait()
    if signals.first_signal:
        signal.raise_signal(signals.first_signal)
    if isinstance(answer, FastcrawlError):
        raise answer
    return answer


def _pickled(command: SpiderCommand) -> bytes:
    """Pickles a command with the classes of the caller's script, to which settings may refer by name."""
    script = vars(sys.modules["__main__"]) if not isinstance(command.spider, str) else {}
    classes = {
        name: each
        for name, each in script.items()
        if isinstance(each, type) and each.__module__ == "__main__" and _can_be_pickled(each)
    }
    try:
        return bytes(cloudpickle.dumps((command, classes)))
    except Exception as error:
        raise UsageError(
            f"the spider cannot be sent to its process ({describe_error(error)}); make files, locks and "
            "connections inside it, or give it as a file."
        ) from None


def _can_be_pickled(value: object) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True


def main(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    channel: Connection[Any, Any] = Connection(descriptor)
    sys.path[:] = channel.recv()
    function, pickled, arguments = channel.recv()
    threading.Thread(target=_die_with_caller, args=[channel], daemon=True).start()
    module, _, name = function.partition(":")
    with contextlib.suppress(KeyboardInterrupt):
        try:
            require_scrapy()
            command, classes = cloudpickle.loads(pickled)
            vars(sys.modules["__main__"]).update(classes)
            channel.send(getattr(importlib.import_module(module), name)(command, *arguments))
        except FastcrawlError as error:
            channel.send(error)


def _die_with_caller(channel: "Connection[Any, Any]") -> None:
    """The caller sends nothing more, so the channel becomes readable only when it has gone."""
    channel.poll(None)
    os.kill(os.getpid(), signal.SIGKILL)
