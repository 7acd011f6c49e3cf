"""Tells whether a `for` loop was left by `break` or `return`, or by an exception.

Python tells an iterator neither: it only drops it. So the iterator looks at the instruction that the caller
is executing at that moment. `break` and `return` pop the iterator off the stack, and an exception drops it at
the instruction that raised. Where that shows nothing, the answer is the one that loses no record.
"""

import dis
import gc
import inspect
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple, Self

_LOOPS = ("FOR_ITER", "GET_ANEXT", "SEND")
_BREAKS = ("POP_TOP", "POP_ITER")
_YIELDS = ("YIELD_VALUE", "RESUME")


class Consumer(NamedTuple):
    """The code that has taken an item. It holds no frame, since that would keep the iterator alive."""

    is_loop: bool
    """False if the item went to a call, such as `next` or `list`."""
    instructions: dict[tuple[int, CodeType], int]
    """Where each frame stood: the generators that pass the item on, and the function that receives it."""

    @classmethod
    def of(cls, frame: FrameType | None) -> Self:
        """The consumer whose `frame` has called `__next__`."""
        is_loop = frame is not None and _operation(frame) in _LOOPS
        instructions = {}
        while frame:
            instructions[id(frame), frame.f_code] = frame.f_lasti
            frame = frame.f_back if _is_generator(frame) else None
        return cls(is_loop, instructions)

    def has_finished(self, frame: FrameType | None) -> bool:
        """Whether it got through with the item. `frame` is the one that now drops the iterator."""
        # A generator that passes the items on is being closed, for a reason that its own caller shows.
        while frame and _is_generator(frame) and _operation(frame) in _YIELDS:
            frame = frame.f_back
        if frame is None:
            return False
        taken_at = self.instructions.get((id(frame), frame.f_code))
        if taken_at is not None and _operation(frame) in _BREAKS:
            return True
        # `islice` and `any` drop the iterator within the instruction that took the item, and so does a `map`
        # whose function has raised.
        if taken_at == frame.f_lasti or not self.is_loop:
            return not _has_callee_that_raised(frame)
        return False


def _operation(frame: FrameType) -> str:
    return dis.opname[frame.f_code.co_code[frame.f_lasti]]


def _is_generator(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_GENERATOR)


def _has_callee_that_raised(frame: FrameType) -> bool:
    """Whether a call from the frame has raised. A finalizer sees no exception, but finds its traceback."""
    return any(type(each) is TracebackType and each.tb_frame.f_back is frame for each in gc.get_objects())
