"""All use of Ray's private API, for a private instance. Where Ray has changed, a shortcut is not taken."""

import contextlib
import importlib
import shlex
import socket
from collections.abc import Callable
from typing import Any

UNWANTED = (
    # The first starts the process that probes metadata addresses.
    ("ray._private.node", "Node.start_api_server"),
    ("ray._private.node", "Node.start_monitor"),
    ("ray._private.node", "Node.start_log_monitor"),
    # Imports pyarrow, pydantic and starlette in every process, to serialize what no message holds.
    ("ray.util.serialization_addons", "apply"),
    # Imports aiohttp, grpc and more, to choose a flag for an agent.
    ("ray._private.utils", "get_dashboard_dependency_error"),
    # Disassembles each actor's class, for a hash that nothing reads.
    ("ray._private.function_manager", "FunctionActorManager.compute_collision_identifier"),
)
LATE_IMPORTS = ("argparse", "pkgutil", "ray._common.usage.usage_lib")
"""What each worker would still import for itself."""
AGENT_COMMANDS = ("--dashboard_agent_command", "--runtime_env_agent_command")
AGENT_PORTS = ("--metrics-agent-port", "--metrics_export_port", "--runtime_env_agent_port")
WORKER_COMMAND = "--python_worker_command"

_held: list[socket.socket] = []


def skip_services() -> None:
    for module, name in UNWANTED:
        _replace(module, name, lambda _: lambda *args, **kwargs: None)


def preload_modules() -> None:
    for module in LATE_IMPORTS:
        with contextlib.suppress(ImportError):
            importlib.import_module(module)


def patch_raylet(options: list[str] | None) -> None:
    """Does without its agents, and gives Python these options before a worker's script."""

    def wrap(start: Callable[..., Any]) -> Callable[..., Any]:
        return lambda command, *args, **kwargs: start(_changed(command, options), *args, **kwargs)

    _replace("ray._private.services", "start_ray_process", wrap)


def _replace(module: str, path: str, change: Callable[[Any], Any]) -> None:
    with contextlib.suppress(ImportError, AttributeError):
        *owners, name = path.split(".")
        owner = importlib.import_module(module)
        for each in owners:
            owner = getattr(owner, each)
        setattr(owner, name, change(getattr(owner, name)))


def _changed(command: list[str], options: list[str] | None) -> list[str]:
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
    """The raylet insists on two processes that end with their input, and on ports. These refuse all calls."""
    _held.append(closed := socket.socket())
    closed.bind(("127.0.0.1", 0))
    ports = dict.fromkeys((*AGENT_PORTS, "--dashboard_agent_listen_port"), str(closed.getsockname()[1]))
    return dict.fromkeys(AGENT_COMMANDS, "/bin/sh -c 'read line' agent") | ports
