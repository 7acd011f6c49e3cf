"""What a Fetcher needs of the archive, wherever that is kept."""

import abc

from fastcrawl._model.capture import KnownPayloads
from fastcrawl._model.result import ResultBatch


class Archive(abc.ABC):
    """One thread calls `is_ready` and `write`. Any other may use the rest."""

    def problem(self, now: float) -> str | None:
        """A message for the user, while `write` has to wait for something that has failed."""
        return None

    def is_ready(self, now: float) -> bool:
        """Whether `write` may be called."""
        return True

    @abc.abstractmethod
    def write(self, batch: ResultBatch) -> ResultBatch:
        """Gives the batch with captures in the place of its exchanges. They are durable when this returns."""

    def on_answer(self, answer: KnownPayloads) -> None:  # noqa: B027
        """Takes the Store's answer, if the archive has sent it a query."""

    def halt(self) -> None:  # noqa: B027
        """From now on, `write` waits for nothing that it can do without."""
