"""`fastcrawl submit`."""

import os
import time

from fastcrawl._output.display.meter import say
from fastcrawl._output.display.words import printable
from fastcrawl._runtime.submit import boot
from fastcrawl._runtime.submit import bundle as parcel
from fastcrawl._runtime.submit.jobs_api import Jobs, Unreachable
from fastcrawl._settings import OPTIONS
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.cli._run import with_local_file
from fastcrawl.errors import UsageError

DESCRIPTION = """Runs a crawl on a Ray cluster, follows its log and exits with its status. It ships
fastcrawl and the files that the arguments name. --job is a folder on the head; submit again to resume."""
OUTAGE = 120.0
"""How long the cluster may be out of reach while a job is followed."""
LINES_SHOWN = 8


def main(arguments: list[str]) -> int:
    usage = "--address URL ([--no-wait] -- RUN-ARGUMENTS | --status ID | --follow ID | --stop ID)"
    parser = Parser("submit", usage, DESCRIPTION)
    parser.add_argument(
        "--address", required=True, metavar="URL", help="Ray's API server, such as http://head:8265"
    )
    parser.add_argument("--no-wait", action="store_true", help="print the job's id, and do not follow it")
    parser.add_argument("--recrawl", choices=["due", "all"], help="submit `recrawl` in the place of `run`")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--status", metavar="ID", help="show a job's state and the end of its log")
    action.add_argument("--follow", metavar="ID", help="follow a job again")
    action.add_argument("--stop", metavar="ID", help="stop a job, with its state saved")
    at = arguments.index("--") if "--" in arguments else len(arguments)
    parsed, for_run = parser.read(arguments[:at]), arguments[at + 1 :]
    jobs, id = Jobs(parsed.address), parsed.status or parsed.follow or parsed.stop
    if id and (for_run or parsed.no_wait or parsed.recrawl):
        parser.error("--status, --follow and --stop take only --address")
    if parsed.status:
        state = jobs.state(id)
        print(printable("\n".join([f"{id}: {state.name}", *jobs.log(id)[-LINES_SHOWN:]])))
        return 0
    if parsed.stop:
        known = len(jobs.log(id))
        jobs.stop(id)
        _follow(jobs, id, known)
        return 0
    if not id:
        order = {"built_for": boot.describe(), "revisit": parsed.recrawl}
        content = parcel.pack(given := _options(for_run), boot.ORDER, order)
        jobs.check()
        id = jobs.submit(content, os.path.basename(given["job"].rstrip("/")))
        say(f"Submitted {id}. To stop it: fastcrawl submit --address {jobs.address} --stop {id}")
    if parsed.no_wait:
        print(id)
        return 0
    try:
        return _follow(jobs, id, 0)
    except KeyboardInterrupt:
        say(f"The job goes on. To follow it again: fastcrawl submit --address {jobs.address} --follow {id}")
        raise


def _options(arguments: list[str]) -> GivenOptions:
    parser = Parser("run", "", "")
    parser.add_options(name for name in OPTIONS if name != "domains")
    given = with_local_file(options_in(parser.read(arguments)))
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


def _follow(jobs: Jobs, id: str, shown: int) -> int:
    heard_at = time.monotonic()
    while True:
        try:
            state, lines = jobs.state(id), jobs.log(id)
        except Unreachable as error:
            if time.monotonic() - heard_at > OUTAGE:
                raise Unreachable(f"{error} The job {id} may still be running.") from None
            time.sleep(2)
            continue
        for line in lines[shown:]:
            say(line)
        heard_at, shown = time.monotonic(), max(shown, len(lines))
        if state.message:
            say(f"fastcrawl: {state.message}")
        if state.exit_status is not None:
            return state.exit_status
        # The API gives the whole log each time.
        time.sleep(min(30.0, 0.5 + len(lines) / 1000))
