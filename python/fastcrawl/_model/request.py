"""A URL to fetch, and the kinds that there are."""

from collections.abc import Sequence
from typing import NamedTuple

MAX_REDIRECTS = 20

# The kinds of task, beside the plain one of a seed or a link. Jobs store these names.
BARE = "bare"
"""A seed that was given with no scheme: if https fails, http takes its place."""
SITEMAP = "sitemap"
"""Gets no record, and has its key in a space of this name."""
LISTED = "listed"
"""Named by a sitemap. It is as deep as a seed, and is judged as a link."""
FOLLOWED = "followed"
"""Asked for by the extractor. Judged as a link, but for --no-follow and traps."""
ASSET = "asset"
"""What a page needs to display, on any host."""
CHECK = "check"
"""The target of a link that is not followed. As a sitemap, it has no record and a key of its own."""


class Task(NamedTuple):
    """A URL to fetch. Jobs store it as a list, so a new field goes last and has a default."""

    key: bytes
    url: str
    depth: int
    referrer: str | None
    hops: int = 0
    """Redirects that led here."""
    attempts: int = 0
    crashes: int = 0
    location: str | None = None
    """Where `url` redirects, if that has the same key and is what to request now."""
    kind: str = ""
    data: str | None = None
    """What the extractor handed over to it, in JSON."""
    validators: Sequence[str | None] | None = None
    """Set if it has a result from an earlier visit: that one's ETag and Last-Modified."""

    @property
    def is_seed(self) -> bool:
        """Or a URL that a seed redirects to."""
        return not self.depth and self.kind in ("", BARE)
