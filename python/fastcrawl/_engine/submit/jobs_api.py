"""A client for the REST API of Ray Jobs. Ray's own client is not used, since it has no timeouts."""

import contextlib
import hashlib
import os
import re
import secrets
from pathlib import Path
from typing import Any, NamedTuple

import requests

from fastcrawl._engine.submit.bundle import Packages
from fastcrawl._inputs.access import default_ca_bundle
from fastcrawl._settings.values import hiding_userinfo
from fastcrawl.errors import FastcrawlError, UsageError

MIN_RAY_VERSION = (2, 61)
CONNECT_TIMEOUT = 10.0
READ_TIMEOUT = 120.0
_RAY_LOG_LINE = re.compile(r"\d{4}-\d\d-\d\d \S+\tINFO |Running entrypoint for job")
_ENTRYPOINT = 'exec "$(command -v python || command -v python3)" fastcrawl_boot.py'


class Unreachable(FastcrawlError):
    """The API server did not answer, or answered with a 5xx status. A later request may succeed."""


class JobState(NamedTuple):
    name: str
    """Ray's name for the state: pending, running, stopped, succeeded or failed."""
    exit_status: int | None
    """The exit status for `submit`; None until the job has ended."""
    message: str | None
    """Ray's reason for a failure, if the crawl did not exit with a status of its own."""


class JobsClient:
    def __init__(self, address: str) -> None:
        if address.startswith("ray://") or not re.fullmatch(r"(https?://)?[^\s/@?#]+(/[^\s@]*)?", address):
            raise UsageError(
                f"--address must be the URL of Ray's API server, such as http://head:8265, "
                f"not {hiding_userinfo(address)}."
            )
        self.address = (address if "://" in address else f"http://{address}").rstrip("/")
        self._token = _token()
        self._headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}

    def check_version(self) -> None:
        version = self._request("GET", "version").get("ray_version", "unknown")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < MIN_RAY_VERSION:
            oldest = ".".join(map(str, MIN_RAY_VERSION))
            raise FastcrawlError(f"the cluster runs Ray {version}, and fastcrawl needs {oldest} or later.")

    def submit(self, packages: Packages, label: str) -> str:
        """Uploads the packages, starts a job that runs them, and returns the job's id."""
        package = f"_ray_pkg_{hashlib.sha256(packages.bundle).hexdigest()[:32]}.zip"
        self._request("PUT", f"packages/gcs/{package}", data=packages.bundle)
        id = f"fastcrawl-{re.sub('[^A-Za-z0-9]+', '-', label)[:30]}-{secrets.token_hex(3)}"
        # By default Ray allows a job only three seconds to stop, and the crawl has to save its state.
        environment = {"working_dir": f"gcs://{package}", "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "30"}}
        entrypoint = f"{_ENTRYPOINT} gcs://{_manifest_of(id)}"
        job = {"submission_id": id, "entrypoint": entrypoint, "runtime_env": environment}
        try:
            self._request("PUT", f"packages/gcs/{_manifest_of(id)}", data=packages.manifest)
            self._request("POST", "jobs/", json=job)
        except BaseException:
            self.erase_manifest(id)
            raise
        return id

    def erase_manifest(self, id: str) -> None:
        """Ray's API cannot delete a package, so the manifest of a job that will not read it is emptied."""
        with contextlib.suppress(FastcrawlError):
            self._request("PUT", f"packages/gcs/{_manifest_of(id)}", data=b"")

    def state(self, id: str) -> JobState:
        job = self._request("GET", f"jobs/{id}")
        name = job["status"].lower()
        code = job.get("driver_exit_code") or 0
        if name != "failed":
            return JobState(name, exit_status={"succeeded": 0, "stopped": 143}.get(name), message=None)
        if code > 0:
            return JobState(name, exit_status=code, message=None)
        return JobState(name, exit_status=1, message=job.get("message"))

    def log(self, id: str) -> list[str]:
        """The complete lines of the job's log so far, without those that Ray wrote."""
        lines = str(self._request("GET", f"jobs/{id}/logs")["logs"]).split("\n")[:-1]
        return [line for line in lines if not _RAY_LOG_LINE.match(line)]

    def stop(self, id: str) -> None:
        self._request("POST", f"jobs/{id}/stop")

    def _request(self, method: str, path: str, **content: Any) -> dict[str, Any]:
        try:
            url = f"{self.address}/api/{path}"
            response = _send(method, url, headers=self._headers, **content)
        except requests.RequestException as error:
            cause = re.findall(r"\[Errno -?\d+\] ([^'\"]+)|(timed out)|\[(SSL[^\]]+)", str(error))
            reason = "".join(cause[-1]).lower() if cause else "it does not answer in HTTP"
            raise Unreachable(
                f"cannot reach Ray's API server at {self.address}: {reason}. Its port is usually 8265."
            ) from None
        if response.is_redirect:
            raise FastcrawlError(
                f"{self.address} redirects to {response.headers['location']}; "
                "give --address the URL of Ray's API server itself."
            )
        if response.status_code in (401, 403) and self._headers:
            # A cluster whose authentication is off refuses every token, such as one left from a local Ray.
            self._headers = {}
            return self._request(method, path, **content)
        if response.status_code in (401, 403):
            problem = "refuses the token" if self._token else "wants a token"
            raise FastcrawlError(
                f"the cluster at {self.address} {problem}; "
                "put its own in ~/.ray/auth_token or RAY_AUTH_TOKEN."
            )
        if response.status_code == 404 and path.startswith("jobs/"):
            raise FastcrawlError(f"the cluster at {self.address} has no job {path.split('/')[1]}.")
        if not response.ok and path != "version":
            kind = Unreachable if response.status_code >= 500 else FastcrawlError
            raise kind(f"the cluster answered {response.status_code}: {response.text.strip()[-300:]}")
        try:
            return dict(response.json()) if response.content or path == "version" else {}
        except (ValueError, TypeError):
            raise FastcrawlError(
                f"{self.address} is not Ray's API server, whose port is usually 8265."
            ) from None


def _send(method: str, url: str, **content: Any) -> requests.Response:
    """Sends a request to the cluster and nowhere else."""
    with requests.Session() as session:
        # The proxy variables are meant for the crawl, and a password from netrc would replace the token.
        session.trust_env = False
        session.verify = default_ca_bundle()
        timeouts = CONNECT_TIMEOUT, READ_TIMEOUT
        return session.request(method, url, timeout=timeouts, allow_redirects=False, **content)


def _manifest_of(id: str) -> str:
    """The name of a job's manifest in the cluster's store."""
    return f"{id}-manifest.zip"


def _token() -> str:
    """Reads the token from where Ray's client does. It is empty if there is none."""
    if os.environ.get("RAY_AUTH_MODE", "").lower() == "disabled":
        return ""
    if token := os.environ.get("RAY_AUTH_TOKEN"):
        return token.strip()
    path = os.environ.get("RAY_AUTH_TOKEN_PATH")
    file = Path(path or "~/.ray/auth_token").expanduser()
    try:
        return file.read_text().strip() if path or file.exists() else ""
    except OSError as error:
        raise UsageError(f"cannot read Ray's token from {error.filename}: {error.strerror}.") from None
