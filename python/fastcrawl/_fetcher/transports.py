"""The workers for each value of `--transport`."""

from fastcrawl._fetcher.native_workers import NativeWorkers
from fastcrawl._fetcher.workers import Workers

WORKERS: dict[str, type[Workers | NativeWorkers]] = {"requests": Workers, "native": NativeWorkers}
