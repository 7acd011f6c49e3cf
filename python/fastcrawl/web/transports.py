"""The workers for each value of `--transport`."""

from fastcrawl.web.native_workers import NativeWorkers
from fastcrawl.web.workers import Workers

WORKERS: dict[str, type[Workers | NativeWorkers]] = {"requests": Workers, "native": NativeWorkers}
