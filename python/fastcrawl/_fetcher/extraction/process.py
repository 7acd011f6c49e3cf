"""A child process that calls the user's function, and that can be killed even while it holds the GIL."""

import contextlib
import multiprocessing
import signal
import subprocess
import sys
from multiprocessing.connection import Connection

from fastcrawl._fetcher.extraction import debugging
from fastcrawl._fetcher.extraction.items import Extraction, ExtractorOutput, Failed, failed_call
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._inputs.extractor import Extractor
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._settings import Settings

ORPHAN_GRACE = 5.0
"""A child whose parent has died ends itself this long after the timeout."""


class ExtractorProcess:
    """The process starts at the first call, and again after each one that it did not survive."""

    def __init__(self, extraction: Extraction, settings: Settings) -> None:
        self._extraction = extraction
        self._source = settings.extract
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def call(self, given: Body | Failed, options: RequestOptions) -> ExtractorOutput:
        process, pipe = self._child = self._child or self._start()
        try:
            if isinstance(given, Failed):
                pipe.send((given, options))
            else:
                pipe.send(((given.url, given.response._replace(body=given.content)), options))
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

    def kill(self) -> None:
        """Ends the process, if it runs. Any thread may call this."""
        if child := self._child:
            child[0].kill()
            child[0].wait()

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
    debugging.write_lines_at_once()
    debugging.refuse("after a call has timed out; run again with a longer --extract-timeout")
    pipe = Connection(descriptor)
    source, timeout = pipe.recv()
    extraction = Extraction(Settings(extract=source, extract_timeout=timeout))
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send("ready")
        while True:
            given, options = pipe.recv()
            signal.setitimer(signal.ITIMER_REAL, timeout + ORPHAN_GRACE)
            output = extraction.call(given if isinstance(given, Failed) else Body(*given), options)
            signal.setitimer(signal.ITIMER_REAL, 0)
            pipe.send(output)
