"""--address: joins a running Ray cluster from one of its nodes."""

import logging
import os
import signal
import socket

CONNECT_TIMEOUT = 5.0


def join(address: str) -> str | None:
    """Joins the cluster, or returns why it cannot. It changes signal handling, so it is not for a library."""
    if address != "auto" and (unreachable := _check_reachable(address)):
        return unreachable
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "3")
    import ray

    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        return _describe(address, error)
    # Ray Jobs stops a job by signalling all its processes. The engine must live on to save the crawl.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    return None


def _check_reachable(address: str) -> str | None:
    """Finds out quickly that nothing listens at an address. Ray itself would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT).close()
    except (OSError, OverflowError) as error:
        return f"cannot reach a Ray cluster at {address}: {getattr(error, 'strerror', None) or error}."
    return None


def _describe(address: str, error: Exception) -> str:
    message = " ".join(str(error).split())
    if "uthentication" in message + type(error).__name__:
        return (
            f"the cluster at {address} wants its token; put that in ~/.ray/auth_token or RAY_AUTH_TOKEN. "
            "If its authentication is off, set RAY_AUTH_MODE=disabled."
        )
    if "Could not find any running Ray" in message:
        return "no Ray cluster runs on this machine; start one, or use `fastcrawl submit` to reach another."
    if "mismatch" in message:
        return f"cannot join the cluster at {address}: {message}"
    return f"cannot join the cluster at {address}: {message[:300]} From outside it, use `fastcrawl submit`."
