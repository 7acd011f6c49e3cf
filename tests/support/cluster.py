"""A real Ray cluster on loopback: a head with the API server and no CPUs, and workers that come and go."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
import requests

from support.command import processes_in, wait_until

HOST = "127.0.0.254"
"""Ray would replace 127.0.0.1 with an address that it looks for."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, **variables_of_head):
        addresses = (
            each.address
            for link in psutil.net_if_addrs().values()
            for each in link
            if each.family == socket.AF_INET
        )
        if not all(address.startswith("127.") for address in addresses):
            pytest.skip(
                "a cluster listens on every interface; run it in a network namespace, as .ci/run does"
            )
        self._folder = tempfile.TemporaryDirectory(prefix="fc-", dir="/tmp", ignore_cleanup_errors=True)
        # The file keeps Ray from asking the cloud's metadata addresses where it runs.
        Path(self._folder.name, "ray_bootstrap_config.yaml").write_text("{}")
        self.address, self.url = f"{HOST}:{free_port()}", f"http://127.0.0.1:{free_port()}"
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("RAY_")
        } | {
            "HOME": self._folder.name,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_enable_worker_prestart": "0",
            "RAY_memory_monitor_refresh_ms": "0",
        }
        self._nodes = []
        ports = [each.rpartition(":")[2] for each in (self.address, self.url)]
        self._start(
            "--head",
            "--num-cpus=0",
            f"--port={ports[0]}",
            f"--dashboard-port={ports[1]}",
            **variables_of_head,
        )
        wait_until(self._is_up, 150)

    def add_node(self, cpus=1, **variables):
        return self._start(f"--address={self.address}", f"--num-cpus={cpus}", **variables)

    def processes(self, node):
        found = processes_in({node.pid})
        with contextlib.suppress(psutil.Error):
            found += psutil.Process(node.pid).children(recursive=True)
        return set(found)

    def kill(self, node):
        for process in self.processes(node):
            with contextlib.suppress(psutil.Error):
                process.kill()
        node.wait()

    def close(self):
        for node in self._nodes:
            if node.poll() is None:
                self.kill(node)
        self._folder.cleanup()

    def _start(self, *options, **variables):
        command = [
            "ray",
            "start",
            "--block",
            f"--node-ip-address={HOST}",
            "--object-store-memory=100000000",
            *options,
        ]
        command += ['--resources={"TPU": 0}', "--num-gpus=0", "--min-worker-port=0", "--max-worker-port=0"]
        command += [f"--dashboard-agent-listen-port={free_port()}"]
        # Nodes that shared a folder would unpack a job's files over one another.
        command += [f"--temp-dir={self._folder.name}/{len(self._nodes)}"]
        node = subprocess.Popen(
            command, env=self.environment | variables, stdout=subprocess.DEVNULL, start_new_session=True
        )
        self._nodes.append(node)
        return node

    def _is_up(self):
        headers = {"Authorization": f"Bearer {self.environment['RAY_AUTH_TOKEN']}"}
        with contextlib.suppress(requests.RequestException):
            return requests.get(f"{self.url}/api/jobs/", headers=headers, timeout=5).ok
