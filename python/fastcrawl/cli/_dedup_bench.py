"""The URLs of `fastcrawl bench dedup`, for benches/dedup.py."""

from fastcrawl.cli._bench import BATCH, distinct_urls

__all__ = ["BATCH", "distinct_urls"]
