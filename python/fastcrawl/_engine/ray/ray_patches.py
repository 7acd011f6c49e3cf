"""All use of Ray's private API. These patches make a private instance start sooner and use less memory."""

import contextlib
import functools
import importlib
import os
import shlex
import socket
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

TESTED_RAY_RELEASES = ("2.61",)
"""Add a release only after the test suite has passed on it."""
SKIPPED_CALLS = (
    # These start the dashboard, the autoscaler's monitor and the forwarding of logs.
    ("ray._private.node", "Node.start_api_server"),
    ("ray._private.node", "Node.start_monitor"),
    ("ray._private.node", "Node.start_log_monitor"),
    # This imports pyarrow, pydantic and starlette in every process, to serialize what no message holds.
    ("ray.util.serialization_addons", "apply"),
    # This imports aiohttp, grpc and more, to choose a flag for an agent.
    ("ray._private.utils", "get_dashboard_dependency_error"),
    # This disassembles each actor's class, for a hash that nothing reads.
    ("ray._private.function_manager", "FunctionActorManager.compute_collision_identifier"),
)
LATE_IMPORTS = ("argparse", "pkgutil", "ray._common.usage.usage_lib")
"""The modules that each forked worker would otherwise import for itself."""
AGENT_COMMANDS = ("--dashboard_agent_command", "--runtime_env_agent_command")
AGENT_PORTS = ("--metrics-agent-port", "--metrics_export_port", "--runtime_env_agent_port")
WORKER_COMMAND = "--python_worker_command"
RAYLET_GRACE = 0.1
"""Ray sleeps this long after starting the raylet, in the hope that it has registered by then."""

_reserved_ports: list[socket.socket] = []


def why_not_allowed() -> str | None:
    """A sentence for the log, if the release of Ray was not tested or the user has forbidden the patches."""
    import importlib.metadata

    if os.environ.get("FASTCRAWL_PLAIN_RAY", "0") not in ("", "0"):
        return "Ray starts more slowly and needs more memory: FASTCRAWL_PLAIN_RAY is set"
    version = importlib.metadata.version("ray")
    if ".".join(version.split(".")[:2]) not in TESTED_RAY_RELEASES:
        tested = ", ".join(TESTED_RAY_RELEASES)
        return f"Ray {version} starts more slowly and needs more memory: fastcrawl only patches Ray {tested}"
    return None


def skip_services() -> None:
    for module, name in SKIPPED_CALLS:
        _replace(module, name, lambda _: lambda *args, **kwargs: None)


def preload_modules() -> None:
    for module in LATE_IMPORTS:
        with contextlib.suppress(ImportError):
            importlib.import_module(module)


def patch_raylet(options: list[str] | None) -> None:
    """Starts the raylet without agents or a pause, and makes it pass `options` to each worker's Python."""

    def wrap(start: Callable[..., Any]) -> Callable[..., Any]:
        return lambda command, *args, **kwargs: start(_raylet_command(command, options), *args, **kwargs)

    _replace("ray._private.services", "start_ray_process", wrap)
    _replace("ray._private.node", "time", lambda _: SimpleNamespace(**vars(time) | {"sleep": _sleep_in_node}))
    _replace("ray._private.services", "get_node", lambda get: functools.partial(_get_node_when_up, get))


def _sleep_in_node(seconds: float) -> None:
    if seconds != RAYLET_GRACE:
        time.sleep(seconds)


def _get_node_when_up(get_node: Callable[[str, str], Any], address: str, node_id: str) -> Any:
    """Asks for the raylet's node once it has registered. Ray would sleep a second for asking too soon."""
    client = importlib.import_module("ray._raylet").GcsClient(address=address)
    deadline = time.monotonic() + 5
    while not client.get_all_node_info() and time.monotonic() < deadline:
        time.sleep(0.005)
    return get_node(address, node_id)


def _replace(module: str, path: str, change: Callable[[Any], Any]) -> None:
    with contextlib.suppress(ImportError, AttributeError):
        *owners, name = path.split(".")
        owner = importlib.import_module(module)
        for each in owners:
            owner = getattr(owner, each)
        setattr(owner, name, change(getattr(owner, name)))


def _raylet_command(command: list[str], options: list[str] | None) -> list[str]:
    flags = dict(word.split("=", 1) for word in command if "=" in word)
    if not flags.keys() >= {*AGENT_COMMANDS, *AGENT_PORTS, WORKER_COMMAND}:
        return command
    changes = _without_agents()
    program, setup, *worker = shlex.split(flags[WORKER_COMMAND])
    if options and setup.endswith("setup_worker.py") and worker[0].endswith("default_worker.py"):
        # The raylet takes the second word out again.
        changes[WORKER_COMMAND] = shlex.join([program, setup, *options, *worker])
    kept = [word for word in command if word.partition("=")[0] not in changes]
    return kept + [f"{name}={value}" for name, value in changes.items()]


def _without_agents() -> dict[str, str]:
    """The raylet needs two agent processes and their ports, so it gets idle shells and a closed port."""
    closed = socket.socket()
    _reserved_ports.append(closed)
    closed.bind(("127.0.0.1", 0))
    ports = dict.fromkeys((*AGENT_PORTS, "--dashboard_agent_listen_port"), str(closed.getsockname()[1]))
    return dict.fromkeys(AGENT_COMMANDS, "/bin/sh -c 'read line' agent") | ports
