"""A process from which Ray's workers are forked, so that none has to import Ray and fastcrawl again.

Ray starts `forkserver_client.py` in a worker's place, which passes on its command line and environment.
"""

import contextlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn


def start(scratch: str, private_files: Iterable[int]) -> list[str]:
    """Before this process has threads. Gives the options that make Python ask for a worker."""
    path = os.path.join(scratch, "nursery")
    with socket.socket(socket.AF_UNIX) as door:
        door.bind(path)
        door.listen(1024)
        # The parent keeps the other end open for as long as it lives.
        lifeline, parents_end = os.pipe()
        if not os.fork():
            _live(door, lifeline, [parents_end, *private_files])
    os.close(lifeline)
    return ["-I", "-S", str(Path(__file__).with_name("forkserver_client.py")), path]


def _live(door: socket.socket, lifeline: int, unwanted: list[int]) -> NoReturn:
    """Neither the nursery nor a worker may return into the parent's code."""
    try:
        for descriptor in unwanted:
            os.close(descriptor)
        if order := _serve(door, lifeline):
            _work(*marshal.loads(order))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _serve(door: socket.socket, lifeline: int) -> bytes | None:
    """Returns in each new worker, with its order; and in the nursery once its parent is gone."""
    signal.signal(signal.SIGCHLD, _reap)
    while lifeline not in select.select([door.fileno(), lifeline], [], [])[0]:
        with door.accept()[0] as caller, caller.makefile("rb") as stream:
            if (order := stream.read()) and not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                door.close()
                os.close(lifeline)
                return order
    return None


def _reap(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _work(arguments: list[str], environment: dict[bytes, bytes]) -> None:
    os.environb.update(environment)
    sys.argv = arguments
    # The parent was started with -c, which would let it import from any folder that it moves to.
    sys.path[:] = filter(None, sys.path)
    runpy.run_path(arguments[0], run_name="__main__")
