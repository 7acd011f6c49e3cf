"""What the embedded engine tells its caller about the user's code and the terminal."""

from enum import Enum, auto
from typing import NamedTuple


class Printed(NamedTuple):
    """Text that the user's code has written. It need not end a line."""

    text: str
    is_error: bool
    """Whether it was written to standard error."""


class Debugger(Enum):
    """A change in whether a call of the user's code has the terminal."""

    BEGUN = auto()
    ENDED = auto()
    QUIT = auto()
    """The user has asked the debugger to quit, which stops the crawl as Ctrl+C does."""
