"""The Scheduler: the seen set, the frontier, leases and retries.

Outside `disk/`, nothing here uses a socket, a file or a clock. The time is always an argument.
"""
