"""A Ray cluster whose nodes are in network namespaces of their own. It needs root.

The nodes are joined by two bridges: one for the cluster, and one for the web. The caller is on both.
"""

import contextlib
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

CLUSTER, WEB = "10.77.0", "10.78.0"
OWN_ADDRESS = f"{CLUSTER}.100"


def ip(words: str, within: list[str] | None = None) -> None:
    subprocess.run([*(within or []), "ip", *words.split()], check=True)


def site_address(site: int) -> str:
    return f"{WEB}.{100 + site}"


def kill_tree(pid: int) -> None:
    """Kills a process that this one has started, and all that is below it."""
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [*root.children(recursive=True), *([] if pid == os.getpid() else [root])]:
            with contextlib.suppress(psutil.Error):
                process.kill()


class Node:
    """Node 1 is the head, and has no CPUs."""

    def __init__(self, number: int, environment: dict[str, str]) -> None:
        self.number, self._environment = number, environment
        holder = subprocess.Popen(["unshare", "--net", "sleep", "1800"])
        time.sleep(0.3)
        self.within = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        ip("link set lo up", self.within)
        for bridge, network in (("cluster", CLUSTER), ("web", WEB)):
            peer = f"peer name {bridge} netns {holder.pid}"
            ip(f"link add {bridge}{number} master {bridge} up type veth {peer}")
            ip(f"address add {network}.{number}/24 dev {bridge}", self.within)
            ip(f"link set {bridge} up", self.within)

    def start_ray(self) -> None:
        is_head = self.number == 1
        role = (
            "--head --num-cpus=0 --dashboard-host=0.0.0.0"
            if is_head
            else f"--address={CLUSTER}.1:6379 --num-cpus=1"
        )
        scratch = f"{self._environment['HOME']}/{secrets.token_hex(2)}"
        options = f"{role} --node-ip-address={CLUSTER}.{self.number} --temp-dir={scratch}"
        command = ["ray", "start", "--block", "--object-store-memory=100000000", '--resources={"TPU": 0}']
        self._ray = subprocess.Popen(
            [*self.within, *command, *options.split()],
            env=self._environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        time.sleep(12 if is_head else 3)

    def kill_ray(self) -> None:
        kill_tree(self._ray.pid)
        self._ray.wait()

    def bytes_received(self) -> int:
        """From the cluster's network, with all the protocols' headers."""
        return int(psutil.net_io_counters(pernic=True)[f"cluster{self.number}"].bytes_sent)


def ray_environment(home: str, python: Path) -> dict[str, str]:
    # The file keeps Ray from asking the cloud's metadata addresses where it runs.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {"HOME": home, "PATH": f"{python.parent}:{os.environ['PATH']}"}
    environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
    return environment | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1", "RAY_USAGE_STATS_ENABLED": "0"}


@contextlib.contextmanager
def cluster(environment: dict[str, str], sites: int) -> Iterator[list[Node]]:
    """Starts three nodes. At the end it kills every process that the caller has started."""
    if any(each.isup for name, each in psutil.net_if_stats().items() if name != "lo"):
        sys.exit("Run this in a network namespace that has only loopback.")
    for bridge in ("cluster", "web"):
        ip(f"link add {bridge} up type bridge")
    ip(f"address add {OWN_ADDRESS}/24 dev cluster")
    for site in range(sites):
        ip(f"address add {site_address(site)}/24 dev web")
    try:
        nodes = [Node(number, environment) for number in (1, 2, 3)]
        for node in nodes:
            node.start_ray()
        yield nodes
    finally:
        kill_tree(os.getpid())
