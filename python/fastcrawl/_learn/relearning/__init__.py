"""Learns selectors again after a site's layout has changed, from the values that the job already has."""

from fastcrawl._learn.relearning.search import relearn

__all__ = ["relearn"]
