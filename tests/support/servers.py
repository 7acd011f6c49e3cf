"""Real servers on loopback that a test can stop and start again: MinIO, Redis and Kvrocks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import requests
from obstore.store import S3Store

from support.cluster import free_port
from support.command import is_listening, wait_until
from support.shared import require

SECRET_KEY = "hush-hush-key"


class _Server:
    program: str

    def __init__(self, folder):
        places = os.pathsep.join([str(Path(sys.prefix, "servers", "bin")), os.environ["PATH"]])
        self._path = shutil.which(self.program, path=places)
        require(self._path, f"{self.program}; see CONTRIBUTING.md")
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(exist_ok=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _run(self, *arguments, **variables):
        self._process = subprocess.Popen(
            [self._path, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
        )
        wait_until(lambda: is_listening(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()


class Minio(_Server):
    """It has one bucket, `pages`."""

    program = "minio"

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "crawler",
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        }

    def start(self):
        (self.folder / "pages").mkdir(exist_ok=True)
        self._run(
            *("server", ".", "--quiet", "--address", f"127.0.0.1:{self.port}", "--certs-dir", "../certs"),
            MINIO_ROOT_USER="crawler",
            MINIO_ROOT_PASSWORD=SECRET_KEY,
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",
        )
        wait_until(lambda: requests.get(f"http://127.0.0.1:{self.port}/minio/health/cluster").ok)

    def store(self, prefix):
        config = {name.lower(): value for name, value in self.variables.items()}
        return S3Store("pages", prefix=prefix, config=config, client_options={"allow_http": True})


class Redis(_Server):
    program = "redis-server"

    def __init__(self, folder, options="--appendonly yes --appendfsync always"):
        super().__init__(folder)
        self._options = options.split()
        self.url = f"redis://:hush@127.0.0.1:{self.port}/0"

    def start(self):
        self._run("--bind", "127.0.0.1", "--port", self.port, "--requirepass", "hush", *self._options)


class Kvrocks(Redis):
    """It answers RedisBloom's commands."""

    program = "kvrocks"

    def __init__(self, folder):
        super().__init__(folder, "--dir . --log-dir . --workers 2")
