"""Fetching single pages, for `Client`, `fetch` and `fastcrawl get`. There is no ring and no job."""
