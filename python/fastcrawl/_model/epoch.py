"""The Epoch: what one start of the ring needs to know about the job."""

from typing import NamedTuple

from fastcrawl._model.capture import ArchiveLabel


class Epoch(NamedTuple):
    """One start of the ring. Its number rises with each start, and fences off the leases of earlier ones."""

    number: int
    recrawling: bool
    fingerprint_version: int
    archive_label: ArchiveLabel
