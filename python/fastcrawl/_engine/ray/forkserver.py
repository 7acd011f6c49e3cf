"""The fork server: Ray's workers are forked from it, so that none has to import Ray and fastcrawl again.

Ray starts `forkserver_client.py` in place of a worker, and that passes on its command line and environment.
"""

import contextlib
import gc
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn


def start(scratch: str, private_descriptors: Iterable[int], preload: Callable[[], None]) -> list[str]:
    """Starts the server, and returns Python's options for running the client.

    The server calls `preload` while this process goes on to start Ray.
    This process must have no threads yet, and must lead its process group, which ends when it does.
    """
    path = os.path.join(scratch, "forkserver")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen(1024)
        # The parent keeps its end of this pipe open, so the server reads end-of-file when the parent dies.
        parent_pipe, parents_end = os.pipe()
        if not os.fork():
            _run(listener, parent_pipe, [parents_end, *private_descriptors], preload)
    os.close(parent_pipe)
    return ["-I", "-S", str(Path(__file__).with_name("forkserver_client.py")), path]


def _run(
    listener: socket.socket, parent_pipe: int, to_close: list[int], preload: Callable[[], None]
) -> NoReturn:
    """Runs the server, and then a worker in each fork. Neither may return into the parent's code."""
    try:
        for descriptor in to_close:
            os.close(descriptor)
        preload()
        gc.freeze()
        gc.enable()
        if request := _serve(listener, parent_pipe):
            _become_worker(*marshal.loads(request))
        else:
            # The command may have been killed along with the engine. Where no init process reaps the raylet,
            # its workers would take it for alive, and hold the job's locks for ever.
            os.killpg(0, signal.SIGKILL)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _serve(listener: socket.socket, parent_pipe: int) -> bytes | None:
    """Returns the client's request in each new worker, and None in the server once its parent is gone."""
    signal.signal(signal.SIGCHLD, _reap_children)
    while parent_pipe not in select.select([listener.fileno(), parent_pipe], [], [])[0]:
        with listener.accept()[0] as client, client.makefile("rb") as stream:
            if (request := stream.read()) and not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                listener.close()
                os.close(parent_pipe)
                return request
    return None


def _reap_children(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _become_worker(arguments: list[str], environment: dict[bytes, bytes]) -> None:
    os.environb.update(environment)
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
