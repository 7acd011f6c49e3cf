"""The folders, options and endings of the shards that `fastcrawl submit --shards N` starts on a cluster."""

import os
import re
import signal
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from fastcrawl._catalog import FILE
from fastcrawl._jobs.diagnosis import Shortfall
from fastcrawl._settings import values
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._shards.shard import Shard
from fastcrawl.errors import JobError, UsageError

STOPPED = 128 + signal.SIGTERM


class ShardEnding(NamedTuple):
    """How a shard has ended."""

    status: int
    """The shard's exit status."""
    shortfall: Shortfall = Shortfall()


def read_count(text: str, given: GivenOptions) -> int:
    """Reads the value of --shards."""
    if given.get("shard"):
        raise UsageError("--shards starts every shard; leave out --shard.")
    try:
        return values.count(1, values.MAX_SHARDS)(text)
    except ValueError as error:
        raise UsageError(f"--shards {error}.") from None


def folder_of(job: str, shard: Shard) -> str:
    return os.path.join(job, f"shard-{shard.number}-of-{shard.total}")


def options_of(given: GivenOptions, shard: Shard) -> GivenOptions:
    """Gives a shard its own folder, log file and port, since several may be on one node."""
    own = given | {"shard": str(shard), "job": folder_of(given["job"], shard)}
    if given.get("log_file"):
        stem, ending = os.path.splitext(given["log_file"])
        own["log_file"] = f"{stem}-{shard.number}{ending}"
    if given.get("metrics_port"):
        own["metrics_port"] = given["metrics_port"] + shard.number - 1
    return own


def place(job: str, total: int, found: Mapping[str, list[Shard]]) -> dict[Shard, str]:
    """Chooses a node for each shard: of those that have its folder, the one with the fewest shards."""
    if other := next((each for shards in found.values() for each in shards if each.total != total), None):
        raise UsageError(f"the crawl in {job} has {other.total} shards; give --shards {other.total}.")
    is_new = not any(found.values())
    load: Counter[str] = Counter()
    places = {}
    for shard in (Shard(number, total) for number in range(1, total + 1)):
        candidates = [node for node in found if is_new or shard in found[node]]
        if not candidates:
            raise JobError(
                f"no node has {folder_of(job, shard)}; start the one that had it, and submit again."
            )
        places[shard] = min(candidates, key=load.__getitem__)
        load[places[shard]] += 1
    return places


def shards_in(job: str) -> list[Shard]:
    """Returns the shards whose folders this node has."""
    names = os.listdir(job) if os.path.isdir(job) else []
    if FILE in names:
        raise UsageError(f"the job in {job} has no shards; leave out --shards, or choose another --job.")
    matches = filter(None, (re.fullmatch(r"shard-(\d+)-of-(\d+)", name) for name in names))
    return [Shard(int(match[1]), int(match[2])) for match in matches]


def make_folder(path: str) -> str | None:
    """Returns why a folder cannot be made on this node, if it cannot."""
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        return str(error.strerror).lower()
    return None
