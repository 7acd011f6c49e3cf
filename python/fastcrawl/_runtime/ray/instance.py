"""A private Ray instance: on loopback, with a token, with no telemetry and no probe of the cloud."""

import os
import secrets
import sys
from pathlib import Path

from fastcrawl._runtime.ray import ray_patches

ENVIRONMENT = {
    # Despite its name: listen on 127.0.0.1 alone, and do not look for the machine's address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
    # Workers stay in the engine's process group, so that one signal ends them all.
    "RAY_process_group_cleanup_enabled": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_worker_niceness": "0",
    # Other programs' use of memory is no reason to kill an actor.
    "RAY_memory_monitor_refresh_ms": "0",
    # Messages travel inside the calls, and not through the object store.
    "RAY_max_direct_call_object_size": str(8 << 20),
}


def start(scratch: str, processes: int) -> None:
    """For a process that cannot be forked. Its workers take longer to start."""
    prepare(scratch)
    ray_patches.patch_raylet(None)
    launch(scratch, processes)


def prepare(scratch: str) -> None:
    """Changes this process's environment, so it is for the engine alone. Ray must not be imported yet."""
    if "ray" in sys.modules:
        raise RuntimeError("Ray reads its settings when it is imported")
    os.environ.update(ENVIRONMENT, RAY_AUTH_TOKEN=secrets.token_hex(32))
    prevent_probe(Path(scratch))


def launch(scratch: str, processes: int) -> None:
    import ray

    ray.init(
        address="local",
        num_cpus=processes,  # Ray starts so many workers ahead of need.
        num_gpus=0,
        resources={"TPU": 0},  # Or it asks the metadata address about them.
        include_dashboard=False,
        object_store_memory=100 << 20,
        log_to_driver=False,
        _temp_dir=scratch,
    )


def prevent_probe(scratch: Path) -> None:
    """Two measures, so that one holds if Ray's private API changes. The second also saves seconds."""
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    os.environ.setdefault("PYTHONUSERBASE", os.path.expanduser("~/.local"))
    os.environ["HOME"] = str(scratch)
    ray_patches.skip_services()
