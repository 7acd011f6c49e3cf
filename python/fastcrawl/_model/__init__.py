"""What travels round the ring. Any message may be lost, repeated or late without harm.

Actors share no clock. A time in a message is a duration, unless its field says whose clock it is on.
"""

from fastcrawl._model.batch import Batch, Done, Feed, Found, Sync
from fastcrawl._model.lease import LEASE_LIFE, Gone, Lease, LeaseId, Permit, Pulse, Rest, Return
from fastcrawl._model.request import ASSET, BARE, CHECK, FOLLOWED, LISTED, MAX_REDIRECTS, SITEMAP, Task
from fastcrawl._model.result import (
    CLAIMED,
    UNSENT,
    Answer,
    Capture,
    Cookies,
    End,
    Page,
    Report,
    Results,
    Retry,
    Skip,
)

__all__ = [
    "ASSET", "BARE", "CHECK", "CLAIMED", "FOLLOWED", "LEASE_LIFE", "LISTED", "MAX_REDIRECTS", "SCHEDULER",
    "SITEMAP", "STORE", "UNSENT", "Answer", "Batch", "Capture", "Cookies", "Done", "End", "Feed", "Found",
    "Gone", "Lease", "LeaseId", "Mail", "Page", "Permit", "Pulse", "Report", "Rest", "Results", "Retry",
    "Return", "Skip", "Sync", "Task",
]  # fmt: skip

SCHEDULER = "scheduler"
STORE = "store"

Mail = list[tuple[str, object]]
"""Messages, each after the name of the actor that it is for."""
