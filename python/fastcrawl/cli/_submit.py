"""`fastcrawl submit`: sends a crawl to a Ray cluster, and follows, queries or stops it."""

import functools
import os
import time

from fastcrawl._bucket import variables_in_environment
from fastcrawl._display.stderr import print_message
from fastcrawl._engine.engines import Hooks, launch_and_run
from fastcrawl._engine.signals import Signals
from fastcrawl._engine.submit import bundle
from fastcrawl._engine.submit.inputs import InputFiles, unpacked
from fastcrawl._engine.submit.jobs_api import JobsClient, Unreachable
from fastcrawl._jobs.diagnosis import Shortfall
from fastcrawl._jobs.features import Revisit
from fastcrawl._model.text import printable
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._shards.shard import Shard
from fastcrawl._shards.submitted import STOPPED, ShardEnding, options_of, read_count
from fastcrawl.cli._parser import Parser
from fastcrawl.cli._run import INCOMPLETE, exit_status, read_run_arguments, run_crawl
from fastcrawl.cli.main import report_error
from fastcrawl.errors import CrawlError, FastcrawlError, UsageError

DESCRIPTION = """Runs a crawl on a Ray cluster, follows its log and exits with its status. It ships
fastcrawl and the files that the arguments name. --job is a folder on the head; submit again to resume."""
OUTAGE_TIMEOUT = 120.0
"""How long the cluster may be out of reach while a job is followed."""
LINES_SHOWN = 8
_STATUSES_BY_GRAVITY = (2, 1, STOPPED, INCOMPLETE, 0)


def main(arguments: list[str]) -> int:
    usage = (
        "--address URL ([--no-wait] [--shards N] -- RUN-ARGUMENTS | --status ID | --follow ID | --stop ID)"
    )
    parser = Parser("submit", usage, DESCRIPTION)
    parser.add_argument(
        "--address", required=True, metavar="URL", help="Ray's API server, such as http://head:8265"
    )
    parser.add_argument("--no-wait", action="store_true", help="print the job's id, and do not follow it")
    parser.add_argument("--recrawl", choices=["due", "all"], help="submit `recrawl` in the place of `run`")
    parser.add_argument(
        "--shards", metavar="N", help="start N shards, each in a folder of its own below --job"
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--status", metavar="ID", help="show a job's state and the end of its log")
    action.add_argument("--follow", metavar="ID", help="follow a job again")
    action.add_argument("--stop", metavar="ID", help="stop a job, with its state saved")
    dashes = arguments.index("--") if "--" in arguments else len(arguments)
    parsed = parser.read(arguments[:dashes])
    run_arguments = arguments[dashes + 1 :]
    client = JobsClient(parsed.address)
    id = parsed.status or parsed.follow or parsed.stop
    if id and (run_arguments or parsed.no_wait or parsed.recrawl or parsed.shards):
        parser.error("--status, --follow and --stop take only --address")
    if parsed.status:
        state = client.state(id)
        print(printable("\n".join([f"{id}: {state.name}", *client.log(id)[-LINES_SHOWN:]])))
        return 0
    if parsed.stop:
        shown = len(client.log(id))
        client.stop(id)
        _follow(client, id, shown)
        return 0
    if not id:
        given = _job_options(run_arguments)
        shards = read_count(parsed.shards, given) if parsed.shards is not None else None
        packages = bundle.pack(given, parsed.recrawl, shards)
        client.check_version()
        id = client.submit(packages, os.path.basename(given["job"].rstrip("/")))
        print_message(f"Submitted {id}. To stop it: fastcrawl submit --address {client.address} --stop {id}")
    if parsed.no_wait:
        print(id)
        return 0
    try:
        return _follow(client, id, shown=0)
    except KeyboardInterrupt:
        print_message(
            f"The job goes on. To follow it again: fastcrawl submit --address {client.address} --follow {id}"
        )
        raise


def _job_options(arguments: list[str]) -> GivenOptions:
    """The options of `run` as the job on the cluster gets them. Its output paths must be absolute."""
    given = read_run_arguments(arguments)
    if not os.path.isabs(given.get("job", "")):
        raise UsageError(
            "submit needs -- --job /ABSOLUTE/PATH, a folder on the head: Ray's working folder is temporary."
        )
    if given.get("log_file") and not os.path.isabs(given["log_file"]):
        raise UsageError(
            "submit needs --log-file /ABSOLUTE/PATH, a file on the head: Ray's working folder is temporary."
        )
    if given.get("address") not in (None, "auto"):
        raise UsageError(
            "a submitted job runs on the cluster that it is submitted to; leave out its --address."
        )
    given.pop("config", None)
    return given | {"address": "auto"}


def run_on_cluster(given: GivenOptions, files: InputFiles, revisit: Revisit, shards: int | None) -> int:
    """Runs a submitted crawl. Its status is the gravest of its shards', or 3 if together they fell short."""
    if not shards:
        with unpacked(files) as inputs:
            return run_crawl(given | inputs.paths, revisit, on_open=inputs.delete)
    from fastcrawl._engine.ray import cluster

    if error := cluster.join("auto"):
        raise CrawlError(error)
    from fastcrawl._engine.ray.shard_heads import ShardHeads

    heads = ShardHeads(
        functools.partial(_run_shard, given, files, revisit),
        variables_in_environment(),
        lambda shard, line: print_message(f"[{shard}] {line}"),
    )
    with Signals() as signals:
        signals.defer()
        endings = heads.run(given["job"], shards, lambda: bool(signals.first_signal))
    statuses = [ending.status for ending in endings]
    if given.get("strict") is None and Shortfall.total([ending.shortfall for ending in endings]).fell_short:
        statuses.append(INCOMPLETE)
    if STOPPED in statuses:
        print_message("To go on with all the shards, submit the same command again.")
    return min(statuses, key=_STATUSES_BY_GRAVITY.index)


def _run_shard(
    given: GivenOptions, files: InputFiles, revisit: Revisit, shard: Shard, signals: Signals
) -> ShardEnding:
    try:
        with unpacked(files) as inputs:
            own = options_of(given, shard) | inputs.paths
            result = launch_and_run(own, revisit, Hooks(inputs.delete), signals)
    except FastcrawlError as error:
        return ShardEnding(report_error(error))
    return ShardEnding(exit_status(result), result.shortfall)


def _follow(client: JobsClient, id: str, shown: int) -> int:
    """Prints the job's log after its first `shown` lines until the job ends, and returns its exit status."""
    answered_at = time.monotonic()
    while True:
        try:
            state = client.state(id)
            lines = client.log(id)
        except Unreachable as error:
            if time.monotonic() - answered_at > OUTAGE_TIMEOUT:
                raise Unreachable(f"{error} The job {id} may still be running.") from None
            time.sleep(2)
            continue
        for line in lines[shown:]:
            print_message(line)
        answered_at = time.monotonic()
        shown = max(shown, len(lines))
        if state.message:
            print_message(f"fastcrawl: {state.message}")
        if state.exit_status:
            # The job may have ended before it read its manifest.
            client.erase_manifest(id)
        if state.exit_status is not None:
            return state.exit_status
        # The API returns the whole log each time, so a longer log is asked for less often.
        time.sleep(min(30.0, 0.5 + len(lines) / 1000))
