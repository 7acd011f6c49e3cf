"""What checkpoints and resuming cost in a job with 100 million URLs seen and 10 million queued.

The queue comes from real seeds. The other keys are random, and are put into the job's seen log directly.
"""

import argparse
import os
import subprocess
import tempfile
import time
import zlib
from pathlib import Path

import fastcrawl
from fastcrawl._files.folder import Folder
from fastcrawl._scheduler.disk import checkpoint
from harness import synthetic
from harness.measure import FASTCRAWL, machine

SITES = 1000


def make_job(job: Path, web: synthetic.Web, queued: int, seen: int) -> None:
    seeds = job.with_suffix(".txt")
    with open(seeds, "w") as file:
        file.writelines(f"{web.url(number % SITES, number)}\n" for number in range(queued))
    fastcrawl.crawl(seeds=seeds, job=job, workers=64, rate="inf", max_pages=1, quiet=True)
    folder = Folder(job)
    saved = checkpoint.read(folder, checkpoint.CURRENT)
    assert saved
    length, checksum = saved.seen_bytes, saved.seen_checksum
    while hashes := os.urandom(max(0, min(1 << 24, 16 * seen - length))):
        folder.write(checkpoint.SEEN_LOG, hashes, append=True)
        length, checksum = length + len(hashes), zlib.crc32(hashes, checksum)
    folder.sync(checkpoint.SEEN_LOG)
    checkpoint.write(folder, checkpoint.Checkpoint(saved.state, saved.spilled, length, checksum))


def resume(job: Path, web: synthetic.Web, seconds: int) -> float:
    """Gives the time from the command to its first request."""
    web.new_hits()
    began = time.monotonic()
    options = ["--job", str(job), "--max-pages", "none", "--max-time", str(seconds), "--quiet"]
    subprocess.run([*FASTCRAWL, "run", *options], check=True)
    return min(hit.arrived for hit in web.new_hits()) - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seen", type=int, default=100_000_000)
    parser.add_argument("--queued", type=int, default=10_000_000)
    parser.add_argument("--seconds", type=int, default=125, help="of crawling, with a checkpoint every 30")
    arguments = parser.parse_args()
    with synthetic.serving(synthetic.Shape()) as web, tempfile.TemporaryDirectory() as folder:
        tiny, large = Path(folder, "tiny"), Path(folder, "large")
        make_job(tiny, web, SITES, SITES)
        make_job(large, web, arguments.queued, arguments.seen)
        base, whole = resume(tiny, web, 3), resume(large, web, arguments.seconds)
        status = fastcrawl.Job(large).status()
        size = sum(path.stat().st_size for path in large.iterdir())
    cost = status.checkpoints
    print(f"{status.seen:,} seen, {status.queued:,} queued, {size / 1e9:.1f} GB on disk; {machine()}")
    print(f"First request after {whole:.1f} s, {whole - base:.1f} s later than in a job of {SITES:,} URLs")
    print(f"{status.fetched:,} pages in {status.seconds:.0f} s, with {cost['written']} checkpoints")
    print(
        f"They took {cost['seconds'] / status.seconds:.1%} of the run; the longest, {cost['longest']:.2f} s"
    )


if __name__ == "__main__":
    main()
