"""HTTP, decoding, parsing and extraction: what a Fetcher does with a task."""
