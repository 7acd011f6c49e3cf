"""Ray Jobs, through its REST API. Ray's own client has no timeouts."""

import hashlib
import os
import re
import secrets
from pathlib import Path
from typing import Any, NamedTuple

import requests

from fastcrawl.errors import FastcrawlError, UsageError

OLDEST_RAY = (2, 61)
PATIENCE = 10.0, 120.0
"""To connect, and to answer."""
_ENTRYPOINT = 'exec "$(command -v python || command -v python3)" fastcrawl_boot.py'


class Unreachable(FastcrawlError):
    pass


class State(NamedTuple):
    name: str
    """Ray's: pending, running, stopped, succeeded or failed."""
    exit_status: int | None
    """None until it has ended."""
    message: str | None
    """Why it failed, if that was not the crawl's own doing."""


class Jobs:
    def __init__(self, address: str) -> None:
        if address.startswith("ray://") or not re.fullmatch(r"(https?://)?[^\s/@?#]+(/\S*)?", address):
            raise UsageError(
                f"--address must be the URL of Ray's API server, such as http://head:8265, not {address}."
            )
        self.address = (address if "://" in address else f"http://{address}").rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}"} if (token := _token()) else {}

    def check(self) -> None:
        version = self._ask("GET", "version").get("ray_version", "unknown")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_RAY:
            oldest = ".".join(map(str, OLDEST_RAY))
            raise FastcrawlError(f"the cluster runs Ray {version}, and fastcrawl needs {oldest} or later.")

    def submit(self, parcel: bytes, label: str) -> str:
        """Gives the job's id."""
        package = f"_ray_pkg_{hashlib.sha256(parcel).hexdigest()[:32]}.zip"
        self._ask("PUT", f"packages/gcs/{package}", data=parcel)
        id = f"fastcrawl-{re.sub('[^A-Za-z0-9]+', '-', label)[:30]}-{secrets.token_hex(3)}"
        # Ray would allow a job three seconds to stop.
        environment = {"working_dir": f"gcs://{package}", "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "30"}}
        self._ask(
            "POST", "jobs/", json={"submission_id": id, "entrypoint": _ENTRYPOINT, "runtime_env": environment}
        )
        return id

    def state(self, id: str) -> State:
        job = self._ask("GET", f"jobs/{id}")
        name, code = job["status"].lower(), job.get("driver_exit_code")
        status = {"succeeded": 0, "stopped": 143, "failed": 1 if not code or code < 0 else code}.get(name)
        return State(
            name, status, job.get("message") if name == "failed" and (not code or code < 0) else None
        )

    def log(self, id: str) -> list[str]:
        """The crawl's whole lines, without Ray's own."""
        lines = str(self._ask("GET", f"jobs/{id}/logs")["logs"]).split("\n")[:-1]
        return [
            line
            for line in lines
            if not re.match(r"\d{4}-\d\d-\d\d \S+\tINFO |Running entrypoint for job", line)
        ]

    def stop(self, id: str) -> None:
        self._ask("POST", f"jobs/{id}/stop")

    def _ask(self, method: str, path: str, **content: Any) -> dict[str, Any]:
        try:
            url = f"{self.address}/api/{path}"
            reply = requests.request(method, url, headers=self._headers, timeout=PATIENCE, **content)
        except requests.RequestException as error:
            cause = re.findall(r"\[Errno -?\d+\] ([^'\"]+)|(timed out)|\[(SSL[^\]]+)", str(error))
            words = "".join(cause[-1]).lower() if cause else "it does not answer in HTTP"
            raise Unreachable(
                f"cannot reach Ray's API server at {self.address}: {words}. Its port is usually 8265."
            ) from None
        if reply.status_code in (401, 403):
            lack = "refuses the token" if self._headers else "wants a token"
            raise FastcrawlError(f"the cluster at {self.address} {lack}; set RAY_AUTH_TOKEN to its own.")
        if reply.status_code == 404 and path.startswith("jobs/"):
            raise FastcrawlError(f"the cluster at {self.address} has no job {path.split('/')[1]}.")
        if not reply.ok and path != "version":
            kind = Unreachable if reply.status_code >= 500 else FastcrawlError
            raise kind(f"the cluster answered {reply.status_code}: {reply.text.strip()[-300:]}")
        try:
            return dict(reply.json()) if reply.content or path == "version" else {}
        except (ValueError, TypeError):
            raise FastcrawlError(
                f"{self.address} is not Ray's API server, whose port is usually 8265."
            ) from None


def _token() -> str:
    """From where Ray itself takes it. The file in the home folder counts only under RAY_AUTH_MODE=token."""
    if token := os.environ.get("RAY_AUTH_TOKEN"):
        return token.strip()
    path = os.environ.get("RAY_AUTH_TOKEN_PATH")
    if not path and os.environ.get("RAY_AUTH_MODE") != "token":
        return ""
    try:
        return Path(path or "~/.ray/auth_token").expanduser().read_text().strip()
    except OSError as error:
        raise UsageError(f"cannot read Ray's token from {error.filename}: {error.strerror}.") from None
