"""Opens the shards of one crawl together, for `status` and `export`."""

import contextlib
import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fastcrawl._catalog import FILE, Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.problems import Problem
from fastcrawl._jobs.status import MAX_DOMAINS_SHOWN, Status, read_status
from fastcrawl._model.reasons import ProblemKind, StopReason
from fastcrawl._shards.shard import Shard
from fastcrawl.errors import UsageError

HELP = "the job's folder (./crawl), or the shards of one crawl, or a folder that holds them"


class Jobs(NamedTuple):
    """One job, or some shards of one crawl in the order of their numbers."""

    catalogs: list[Catalog]
    shards: list[Shard]
    """It is empty if the user has named just one job, even one that is a shard."""

    @property
    def missing(self) -> list[Shard]:
        total = self.shards[0].total if self.shards else 0
        return [each for number in range(1, total + 1) if (each := Shard(number, total)) not in self.shards]


@contextlib.contextmanager
def opened(paths: Sequence[str]) -> Iterator[Jobs]:
    """Opens jobs to read them. A folder that holds no job itself stands for the shards in it."""
    with contextlib.ExitStack() as stack:
        folders = [folder for path in paths for folder in _jobs_in(path)]
        catalogs = [stack.enter_context(Catalog.reading(Folder(folder))) for folder in folders]
        if folders == list(paths) and len(folders) == 1:
            yield Jobs(catalogs, [])
        else:
            by_shard = _by_shard(catalogs)
            yield Jobs([by_shard[shard] for shard in sorted(by_shard)], sorted(by_shard))


def _jobs_in(path: str) -> list[str]:
    if os.path.isdir(path) and not Folder(path).exists(FILE):
        inner = [os.path.join(path, name) for name in Folder(path).names("")]
        return sorted(filter(_is_shard, inner)) or [path]
    return [path]


def _is_shard(path: str) -> bool:
    if not os.path.isfile(os.path.join(path, FILE)):
        return False
    with Catalog.reading(Folder(path)) as catalog:
        return bool(_shard_of(catalog))


def _shard_of(catalog: Catalog) -> Shard | None:
    text = catalog.meta.get("settings", {}).get("shard")
    return Shard.parse(text) if text else None


def _by_shard(catalogs: list[Catalog]) -> dict[Shard, Catalog]:
    found: dict[Shard, Catalog] = {}
    for catalog in catalogs:
        if not (shard := _shard_of(catalog)):
            raise UsageError(f"the job in {catalog.folder} is no shard, so it is read alone; name only that.")
        for other, its_catalog in found.items():
            if other == shard or other.total != shard.total:
                raise UsageError(
                    f"{its_catalog.folder} and {catalog.folder} are shards {other} and {shard}, "
                    "and so not of one crawl."
                )
        found[shard] = catalog
    return found


def status_of_all(jobs: Jobs) -> tuple[Status, list[Status]]:
    """The status of the whole crawl, and that of each job."""
    statuses = list(map(read_status, jobs.catalogs))
    if not jobs.shards:
        return statuses[0], statuses
    problems = [problem for status in statuses for problem in status.problems]
    if missing := jobs.missing:
        remedy = "name their folders too, or copy them beside the others"
        kind = ProblemKind.MISSING_SHARDS.value
        problems.append(Problem(kind=kind, count=len(missing), example=str(missing[0]), remedy=remedy))
    return dataclasses.replace(combine(statuses), complete=not problems, problems=problems), statuses


def combine(statuses: list[Status]) -> Status:
    """Adds up the statuses of shards. The state is that of the shard which is least finished."""

    def total(name: str) -> Any:
        return sum(getattr(status, name) for status in statuses)

    def by_key(name: str) -> Any:
        return _sum_by_key(getattr(status, name) for status in statuses)

    first = min(statuses, key=lambda each: (bool(each.stop_reason), each.stop_reason == StopReason.FINISHED))
    domains = [domain for status in statuses for domain in status.domains]
    domains.sort(key=lambda domain: (domain["queued"] or 0, domain["pages"]), reverse=True)
    checkpoints = by_key("checkpoints")
    if checkpoints:
        checkpoints["longest"] = max(status.checkpoints.get("longest", 0.0) for status in statuses)
    sets = [status.dedup for status in statuses if status.dedup]
    fullest = max(sets, key=lambda each: each["fill"] or 0, default={})
    return dataclasses.replace(
        first,
        **{
            name: total(name)
            for name in ("fetched", "failed", "queued", "seen", "items", "assets", "failed_assets")
        },
        **{name: by_key(name) for name in ("skipped", "statuses", "errors", "held")},
        seconds=max(status.seconds for status in statuses),
        pages_per_second=round(total("pages_per_second"), 1),
        parked={origin: cause for status in statuses for origin, cause in status.parked.items()},
        domains=domains[:MAX_DOMAINS_SHOWN],
        dedup=fullest
        | {name: sum(each[name] for each in sets) for name in ("nbytes", "expected_errors") if sets},
        checkpoints=checkpoints,
        short_of_cpu=next(filter(None, (status.short_of_cpu for status in statuses)), None),
        downloads=[download for status in statuses for download in status.downloads],
    )


def _sum_by_key(tables: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
    sums: Counter[Any] = Counter()
    for table in tables:
        sums.update(table)
    return dict(sums.most_common())
