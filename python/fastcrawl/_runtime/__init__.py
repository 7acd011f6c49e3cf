"""Runs a crawl: wires the ring, starts it on Ray, watches it, and restarts it if an actor dies."""
