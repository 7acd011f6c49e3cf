"""Joins a cluster that is running, from one of its nodes."""

import logging
import os
import signal
import socket

PATIENCE = 5.0


def join(address: str) -> str | None:
    """For the engine alone. Gives what went wrong."""
    if address != "auto" and (complaint := _probe(address)):
        return complaint
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "3")
    import ray

    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        return _explained(address, error)
    # Ray Jobs stops a job by signalling all its processes. The command needs this one to save the crawl.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    return None


def _probe(address: str) -> str | None:
    """Ray itself would try for minutes."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), PATIENCE).close()
    except (OSError, OverflowError) as error:
        return f"cannot reach a Ray cluster at {address}: {getattr(error, 'strerror', None) or error}."
    return None


def _explained(address: str, error: Exception) -> str:
    words = " ".join(str(error).split())
    if "uthentication" in words + type(error).__name__:
        return f"the cluster at {address} wants its token; set RAY_AUTH_MODE=token and RAY_AUTH_TOKEN."
    if "Could not find any running Ray" in words:
        return "no Ray cluster runs on this machine; start one, or use `fastcrawl submit` to reach another."
    if "mismatch" in words:
        return f"cannot join the cluster at {address}: {words}"
    return f"cannot join the cluster at {address}: {words[:300]} From outside it, use `fastcrawl submit`."
