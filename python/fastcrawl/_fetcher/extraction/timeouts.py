"""The exceptions that end a call of the user's function at --extract-timeout."""

import ctypes


class ExtractorTimeout(BaseException):
    """The exception that ends a user's function that runs too long. `except Exception` misses it."""


class TimedOut(Exception):
    """An async function was cancelled because it ran too long. It has ended, and holds nothing."""


def interrupt_thread(thread_id: int) -> None:
    """Raises ExtractorTimeout in another thread. That ends a loop in Python, but not a system call."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), ctypes.py_object(ExtractorTimeout))
