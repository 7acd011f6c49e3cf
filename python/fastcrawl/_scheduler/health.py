"""How a site has been failing."""

from dataclasses import astuple, dataclass
from typing import Any, Self

from fastcrawl._model.result import Failure

SUSPECT_STREAK = 16
"""When this many pages fail in a row, the fault may be the site's and not theirs."""


@dataclass(slots=True)
class Health:
    """Jobs store it as a list, so a new field goes last."""

    strikes: int = 0
    """The number of rounds in a row in which the site as a whole has failed."""
    failure_streak: int = 0
    failure: Failure = Failure.TEMPORARY
    cause: str = ""
    error: str | None = None
    """These three describe the last failure."""
    failing_since: float = 0.0
    failed_at: float = 0.0
    """The times of the first and the last strike."""
    is_at_fault: bool = False
    """Whether our own network is known to have worked at the last strike."""
    is_exhausted: bool = False
    """Whether it has had all its attempts. It is given up once the fault is known to be its own."""
    given_up: bool = False
    is_slow: bool = False
    """Whether a request has timed out, and none has been answered since."""
    outages: int = 0
    """How often its strikes were struck out because our network had been down."""

    @property
    def is_suspect(self) -> bool:
        return self.failure_streak >= SUSPECT_STREAK

    @property
    def is_unanswered(self) -> bool:
        """Whether it is failing without any answer, as it would if our network were down."""
        return self.strikes > 0 and not self.failure.was_answered

    def to_stored(self) -> tuple[Any, ...] | None:
        return None if self == _HEALTHY else astuple(self)

    @classmethod
    def from_stored(cls, fields: list[Any] | None) -> Self:
        health = cls(*fields or ())
        health.failure = Failure(health.failure)
        return health


_HEALTHY = Health()
