"""A private Ray instance: on loopback, with a token, with no telemetry and no probe of the cloud."""

import gc
import importlib
import os
import secrets
import site
import sys
from collections.abc import Callable
from pathlib import Path

from fastcrawl._engine.ray import forkserver, ray_patches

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
    # The workers start together and as soon as the raylet does, while the driver is still connecting.
    "RAY_enable_worker_prestart": "1",
    "RAY_worker_maximum_startup_concurrency": "16",
    # Other programs' use of memory is no reason to kill an actor.
    "RAY_memory_monitor_refresh_ms": "0",
    # Messages travel inside the calls, and not through the object store.
    "RAY_max_direct_call_object_size": str(8 << 20),
    # These timers serve clusters and the object store, and would keep a waiting crawl busy.
    "RAY_raylet_report_resources_period_milliseconds": "2000",
    "RAY_raylet_check_gc_period_milliseconds": "10000",
    "RAY_gcs_pull_resource_loads_period_milliseconds": "10000",
    "RAY_object_manager_timer_freq_ms": "1000",
    "RAY_kill_idle_workers_interval_ms": "2000",
    "RAY_local_fs_monitor_interval_ms": "10000",
    "RAY_report_worker_backlog_interval_ms": "10000",
}
_USERS_HOME = "FASTCRAWL_USERS_HOME"


def start(scratch: str, processes: int) -> None:
    """Starts an instance from a process that cannot be forked, such as that of the tests."""
    prepare(scratch)
    if not ray_patches.why_not_allowed():
        ray_patches.skip_services()
        ray_patches.patch_raylet(None)
    launch(processes)
    restore_home()


def prepare(scratch: str) -> None:
    """Sets the environment variables that Ray's processes inherit. Ray must not be imported yet."""
    if "ray" in sys.modules:
        raise RuntimeError("Ray reads its settings when it is imported")
    os.environ.update(ENVIRONMENT, RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_TMPDIR=scratch)
    # Ray probes the cloud metadata addresses unless it finds this file in HOME.
    Path(scratch, "ray_bootstrap_config.yaml").write_text("{}\n")
    os.environ["PYTHONUSERBASE"] = site.getuserbase()
    os.environ[_USERS_HOME] = os.path.expanduser("~")
    os.environ["HOME"] = scratch


def patch_and_fork(scratch: str, private_descriptor: int, preload: Callable[[], None]) -> None:
    """Imports Ray, patches it and starts the fork server. Only on Linux is it safe to fork after that."""
    gc.disable()
    ray_patches.skip_services()
    importlib.import_module("fastcrawl._engine.ray.driver")
    ray_patches.preload_modules()
    gc.freeze()
    client = forkserver.start(scratch, [private_descriptor], preload) if sys.platform == "linux" else None
    gc.enable()
    ray_patches.patch_raylet(client)


def restore_home() -> None:
    """Gives this process the user's HOME back, so that the user's code finds its caches and credentials."""
    if home := os.environ.pop(_USERS_HOME, None):
        os.environ["HOME"] = home


def launch(processes: int) -> None:
    import ray

    ray.init(
        address="local",
        num_cpus=processes,  # Ray starts this many workers before they are needed.
        num_gpus=0,
        resources={"TPU": 0},  # Otherwise Ray asks the metadata address whether there are any.
        include_dashboard=False,
        object_store_memory=100 << 20,
        log_to_driver=False,
    )
