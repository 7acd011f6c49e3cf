"""Time and peak memory of `fastcrawl remove`, at ten times the records."""

import argparse
import shutil
import tempfile
from pathlib import Path

from export import make_job
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._scheduler.disk.storage import DiskStorage
from fastcrawl._settings import Settings
from harness.measure import FASTCRAWL, machine, measure

PATTERNS = {"one page": "/item/7$", "a tenth": "7$"}


def add_checkpoint(path: Path) -> None:
    """A job that was made without a Scheduler has none."""
    with Catalog.open(Folder(path)) as catalog:
        storage = DiskStorage(catalog.folder, Settings())
        storage.save({"cursor": catalog.journal.head})
        storage.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=300_000, help="in the larger job")
    records = parser.parse_args().records
    print(machine())
    for size in (records // 10, records):
        with tempfile.TemporaryDirectory() as folder:
            make_job(Path(folder, "made"), size)
            add_checkpoint(Path(folder, "made"))
            for name, pattern in PATTERNS.items():
                shutil.copytree(Path(folder, "made"), Path(folder, "job"))
                quietly = ["sh", "-c", 'exec "$@" >/dev/null 2>&1', "sh"]
                cost = measure([*quietly, *FASTCRAWL, "remove", "job", pattern], folder, sample_every=0.1)
                print(
                    f"{size:>9,} records, {name:8} {cost.cpu_seconds:6.1f} s of CPU {cost.megabytes:5.0f} MB"
                )
                shutil.rmtree(Path(folder, "job"))


if __name__ == "__main__":
    main()
