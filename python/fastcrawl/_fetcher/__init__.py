"""The Fetcher: a queue of leased requests, the workers that download them, and the pipeline that reads them.

`queue`, `slots`, `concurrency` and `outbox` use no socket, thread or clock. The time is always an argument.
"""
