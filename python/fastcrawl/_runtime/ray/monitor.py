"""Polls one actor for its status, and notices when it has died or stopped answering."""

import contextlib
import re
from pathlib import Path
from typing import Any

import ray

from fastcrawl._runtime.activity import last_touched
from fastcrawl._runtime.ray.actors import ActorStatus
from fastcrawl._runtime.ray.polling import PollingRate

START_TIMEOUT = 300.0
"""The first answer may take longer than others, since the actor's process has to start."""


class ActorFailed(Exception):
    """The actor has died, raised an error or stopped answering."""


class ActorUnreachable(ActorFailed):
    """The actor does not answer, but may be alive."""


class ActorCannotStart(ActorFailed):
    """The actor's constructor failed, and would fail again on the same node."""


class ActorMonitor:
    """It keeps at most one call of the actor's `tick` outstanding."""

    def __init__(
        self,
        name: str,
        handle: Any,
        interval: float,
        timeout: float,
        start_timeout: float = START_TIMEOUT,
        activity_file: Path | None = None,
    ) -> None:
        """The timeouts begin anew whenever the actor touches its `activity_file`."""
        self.name = name
        self.handle = handle
        self.call: Any = None
        self.has_answered = False
        self._interval = interval
        self._timeout = timeout
        self._start_timeout = start_timeout
        self._asked_at = -interval
        self._activity_file = activity_file
        self._last_touch = 0
        self._worked_at = 0.0

    def is_due(self, now: float, rate: PollingRate) -> bool:
        return self.call is None and now >= self._asked_at + rate.interval(self._interval)

    def ask(self, now: float, *args: object) -> None:
        self.call = self.handle.tick.remote(*args)
        self._asked_at = now

    def poll(self, ready: set[Any], now: float) -> ActorStatus | None:
        """`ready` holds the calls that have returned. Gives None if this actor's is not among them."""
        if self.call is None:
            return None
        if self.call not in ready:
            if self._silence(now) > (self._timeout if self.has_answered else self._start_timeout):
                raise ActorUnreachable(f"{self.name} stopped answering")
            return None
        call, self.call = self.call, None
        self.has_answered = True
        return self.result(call, timeout=None)

    def _silence(self, now: float) -> float:
        """The seconds for which the actor has neither answered nor been seen to work."""
        if self._activity_file and (touch := last_touched(self._activity_file)) != self._last_touch:
            self._last_touch = touch
            self._worked_at = now
        return now - max(self._asked_at, self._worked_at)

    def result(self, call: Any, timeout: float | None) -> ActorStatus:
        try:
            status: ActorStatus = ray.get(call, timeout=timeout)
        except ray.exceptions.RayTaskError as error:
            raise ActorFailed(f"{self.name} failed: {error.cause}") from None
        except ray.exceptions.GetTimeoutError:
            raise ActorUnreachable(f"{self.name} stopped answering") from None
        except (ray.exceptions.ActorUnavailableError, ray.exceptions.NodeDiedError):
            raise ActorUnreachable(f"{self.name} cannot be reached") from None
        except ray.exceptions.RayError as error:
            if "creation task" in str(error) or isinstance(error, ray.exceptions.RuntimeEnvSetupError):
                raise ActorCannotStart(f"{self.name} could not start: {_first_error(str(error))}") from None
            raise ActorFailed(f"{self.name} died") from None
        return status

    def kill(self) -> None:
        with contextlib.suppress(Exception):
            ray.kill(self.handle)


def _first_error(trace: str) -> str:
    """The line of a traceback that names the first exception."""
    lines = re.findall(r"^[\w.]+Error: .*", trace, re.MULTILINE) or [trace.strip().rpartition("\n")[2]]
    return str(lines[0]).removeprefix("ray.exceptions.RaySystemError: System error: ")
