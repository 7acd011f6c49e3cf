"""Carries what the user's code prints in the embedded engine to the caller, through two pipes."""

import codecs
import contextlib
import os
from collections.abc import Iterator

from fastcrawl._model.terminal import Printed

MAX_READ_BYTES = 1 << 20
"""It is more than a pipe holds, so one read takes all that has been written."""


class OutputPipes:
    """The pipes that become the engine's standard output and standard error."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        """`stack` closes them."""
        self.reading_ends, self.writing_ends = map(list, zip(os.pipe(), os.pipe(), strict=True))
        for descriptor in (*self.reading_ends, *self.writing_ends):
            stack.callback(os.close, descriptor)
        for descriptor in self.reading_ends:
            os.set_blocking(descriptor, False)
        self._decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in self.reading_ends]

    def read(self) -> Iterator[Printed]:
        """Yields what has been written so far, without waiting."""
        for descriptor, decoder, is_error in zip(
            self.reading_ends, self._decoders, (False, True), strict=True
        ):
            try:
                written = os.read(descriptor, MAX_READ_BYTES)
            except BlockingIOError:
                continue
            yield Printed(decoder.decode(written), is_error)
