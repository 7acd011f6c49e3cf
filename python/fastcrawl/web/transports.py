"""The workers for each value of `--transport`."""

from fastcrawl.web.native_workers import NativeWorkers
from fastcrawl.web.thread_workers import ThreadWorkers

WORKERS: dict[str, type[ThreadWorkers | NativeWorkers]] = {"requests": ThreadWorkers, "native": NativeWorkers}
