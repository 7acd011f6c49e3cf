"""The StorePlugin: the one interface through which a feature takes part in the Store's commits."""

from collections.abc import Sequence

from fastcrawl._model.batch import Batch
from fastcrawl._model.result import Report, Result, Skip


class StorePlugin:
    """`wire` gives the Store a list of these, which is empty for a plain crawl.

    Each method does nothing by default. Those that begin with `on_` run within the commit's transaction.
    """

    notice = ""
    """What the plugin waits for, as a message for the user."""

    def on_results(self, results: Sequence[Result]) -> Sequence[Report]:
        """Sees the results before they are recorded, and returns further reports for the Scheduler.

        It is not given the results of plain links, which have nothing but a record and links.
        """
        return ()

    def on_repeat(self, result: Result, batch: Batch) -> bool | None:
        """Takes over a result whose key already has one, and returns whether it has recorded anything.

        None leaves the result to the next plugin, and then to the Recorder.
        """
        return None

    def on_skip(self, skip: Skip, batch: Batch, now: float) -> bool:
        """Returns True if it has taken over a skipped request."""
        return False

    def on_records(self, results: Sequence[Result], batch: Batch, *, are_new: bool) -> None:
        """Sees the results that have just become records. Those that are not new have replaced a record."""

    def on_reports(self, reports: Sequence[Report]) -> None:
        """Sees the reports for the Scheduler, once the results that came with them are recorded."""

    def on_batch(self, batch: Batch) -> None:
        """Sees the batch of a commit's results, and may change it, just before it goes into the journal."""

    def after_commit(self, batch: Batch) -> None:
        """Sees a batch once it is durable."""

    def poll(self, idle_at: int | None, now: float) -> bool:
        """Runs at each poll of the Scheduler, outside any transaction. Returns whether the crawl may end.

        `idle_at` is the last batch that the Scheduler has applied, if that has left it nothing to do.
        """
        return True

    def close(self) -> None:
        """Runs when the Store closes."""
