"""Runs a crawl from the calling process: the job's lock, signals, the engine and restarts."""
