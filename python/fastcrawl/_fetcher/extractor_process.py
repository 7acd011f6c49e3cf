"""A child process that calls the user's function, and that can be killed even while it holds the GIL."""

import contextlib
import multiprocessing
import signal
import subprocess
import sys
from multiprocessing.connection import Connection

from fastcrawl._fetcher.extract import Extraction, ExtractorOutput, failed_call
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._inputs.extractor import Extractor
from fastcrawl._model.spec import Spec
from fastcrawl._settings import Settings

ORPHAN_GRACE = 5.0
"""A child whose parent has died ends itself this long after the timeout."""


class ExtractorProcess:
    """The process starts at the first call, and again after each one that it did not survive."""

    def __init__(self, extraction: Extraction, settings: Settings) -> None:
        self._extraction = extraction
        self._source = settings.extract
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def call(self, body: Body, spec: Spec) -> ExtractorOutput:
        process, pipe = self._child = self._child or self._start()
        try:
            pipe.send((body.url, body.response._replace(body=body.content), spec))
            if pipe.poll(self._extraction.timeout):
                output: ExtractorOutput = pipe.recv()
                return output
            output = self._extraction.timed_out()
        except (EOFError, OSError):
            output = failed_call(RuntimeError("the extractor's process died"))
        process.kill()
        process.wait()
        pipe.close()
        self._child = None
        return output

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        pipe, child_end = multiprocessing.Pipe()
        with child_end:
            descriptor = child_end.fileno()
            code = f"import sys; sys.path = {sys.path!r}; import {__name__} as own; own.serve({descriptor})"
            process = subprocess.Popen(
                [sys.executable, "-c", code], stdin=subprocess.DEVNULL, pass_fds=[descriptor]
            )
        source = Extractor.from_source(self._source) if callable(self._source) else self._source
        pipe.send((source, self._extraction.timeout))
        # The time to load the function does not count against the first page.
        pipe.recv()
        return process, pipe


def serve(descriptor: int) -> None:
    """The child's main function. It returns when the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipe = Connection(descriptor)
    source, timeout = pipe.recv()
    extraction = Extraction(Settings(extract=source))
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send("ready")
        while True:
            url, response, spec = pipe.recv()
            signal.setitimer(signal.ITIMER_REAL, timeout + ORPHAN_GRACE)
            output = extraction.call(Body(url, response), spec)
            signal.setitimer(signal.ITIMER_REAL, 0)
            pipe.send(output)
