"""The driver's watch on one actor."""

import contextlib
import re
from typing import Any

import ray

FIRST_PATIENCE = 300.0
"""For the first answer. A process may wait for a node, and a Scheduler may have much to read."""


class Died(Exception):
    """The actor has died, raised or stopped answering."""


class Silent(Died):
    """It may be alive, and only out of reach."""


class Stillborn(Died):
    """It could not start, and would not if it were tried again on that node."""


def _cause(story: str) -> str:
    """The line of a traceback that names the first exception."""
    lines = re.findall(r"^[\w.]+Error: .*", story, re.MULTILINE) or [story.strip().rpartition("\n")[2]]
    return str(lines[0]).removeprefix("ray.exceptions.RaySystemError: System error: ")


class Watch:
    """Keeps at most one call of `tick` outstanding."""

    def __init__(
        self, name: str, handle: Any, every: float, patience: float, first_patience: float = FIRST_PATIENCE
    ) -> None:
        self.name = name
        self.handle = handle
        self.call: Any = None
        self.has_answered = False
        self._every = every
        self._patience = patience
        self._first_patience = first_patience
        self._asked_at = -every

    def is_due(self, now: float) -> bool:
        return self.call is None and now >= self._asked_at + self._every

    def ask(self, now: float, *args: object) -> None:
        self.call, self._asked_at = self.handle.tick.remote(*args), now

    def answer(self, ready: list[Any], now: float) -> Any:
        """None if there is none yet."""
        if self.call is None:
            return None
        if self.call not in ready:
            if now - self._asked_at > (self._patience if self.has_answered else self._first_patience):
                raise Silent(f"{self.name} stopped answering")
            return None
        call, self.call, self.has_answered = self.call, None, True
        return self.result(call, None)

    def result(self, call: Any, patience: float | None) -> Any:
        try:
            return ray.get(call, timeout=patience)
        except ray.exceptions.RayTaskError as error:
            raise Died(f"{self.name} failed: {error.cause}") from None
        except ray.exceptions.GetTimeoutError:
            raise Silent(f"{self.name} stopped answering") from None
        except (ray.exceptions.ActorUnavailableError, ray.exceptions.NodeDiedError):
            raise Silent(f"{self.name} cannot be reached") from None
        except ray.exceptions.RayError as error:
            if "creation task" in str(error) or isinstance(error, ray.exceptions.RuntimeEnvSetupError):
                raise Stillborn(f"{self.name} could not start: {_cause(str(error))}") from None
            raise Died(f"{self.name} died") from None

    def kill(self) -> None:
        with contextlib.suppress(Exception):
            ray.kill(self.handle)
