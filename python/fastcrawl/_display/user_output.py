"""Shows what the user's code prints in the engine, in whole lines, so that no message lands inside one."""

import contextlib
import sys
from collections.abc import Callable
from typing import TextIO

from fastcrawl._model.terminal import Printed

MAX_HELD_CHARS = 65_536


class UserOutput:
    def __init__(self, write: Callable[[str, TextIO], None]) -> None:
        """`write` puts text on standard output or standard error."""
        self._write = write
        self._unfinished = {False: "", True: ""}
        """The start of a line, by whether it is for standard error."""
        self.holds_back = True
        """Whether the start of a line waits for its end. A debugger's prompt must not."""

    def write(self, printed: Printed) -> None:
        text = self._unfinished[printed.is_error] + printed.text
        end = text.rfind("\n") + 1 if self.holds_back and len(text) < MAX_HELD_CHARS else len(text)
        self._unfinished[printed.is_error] = text[end:]
        if end and (stream := sys.stderr if printed.is_error else sys.stdout):
            # The reader of a pipe may have gone, and a job must be saved all the same.
            with contextlib.suppress(OSError):
                encoding = stream.encoding or "utf-8"
                self._write(text[:end].encode(encoding, "backslashreplace").decode(encoding), stream)

    def flush(self) -> None:
        """Writes the lines that have not ended. It ends them, unless nothing is being held back."""
        for is_error, text in self._unfinished.items():
            if text:
                self.write(Printed("\n" if self.holds_back else "", is_error))
