"""Starts the servers that a benchmark needs. `make .venv/servers/made` installs MinIO and Kvrocks."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path


@contextlib.contextmanager
def running(
    command: str, address: tuple[str, int], folder: str, variables: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Waits until the server listens at the address, and kills it at the end."""
    program, *arguments = command.split()
    places = os.pathsep.join([str(Path(sys.prefix, "servers", "bin")), os.environ["PATH"]])
    path = shutil.which(program, path=places) or sys.exit(f"This needs {program}; see CONTRIBUTING.md.")
    environment = {**os.environ, **(variables or {})}
    with subprocess.Popen(
        [path, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(300):
                with socket.socket() as client:
                    if client.connect_ex(address) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            server.kill()
