"""The earlier import path of `fastcrawl.Status`."""

from fastcrawl.job import Status

__all__ = ["Status"]
