"""Runs a crawl: wires the ring, starts it on an engine, watches it, and restarts it if an actor dies."""
