"""steering.json, which holds a job's Steering, and what a run makes of it when it begins."""

import contextlib
import json
import math
from collections.abc import Callable, Iterator
from typing import Any

from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.commands import Commands
from fastcrawl._model.steering import Steering
from fastcrawl._settings import values
from fastcrawl._settings.sources import GivenOptions, as_flags
from fastcrawl.errors import JobError

FILE = "steering.json"
VERSION = 1
LOCK = "steering.lock"
LOCK_TIMEOUT = 30.0


def read(folder: Folder) -> Steering:
    """Reads the file, if there is one. Raises JobError if it is damaged, since it may keep out a trap."""
    if (content := folder.read(FILE)) is None:
        return Steering()
    try:
        stored = json.loads(content)
        if stored["version"] == VERSION:
            return _checked(stored)
        cause = "from a newer fastcrawl"
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        cause = "damaged"
    raise JobError(f"{folder.path / FILE} is {cause}; remove it to drop what `fastcrawl steer` has changed.")


def read_if_whole(folder: Folder) -> Steering:
    """Like `read`, for those who only describe a job. To them a damaged file is like none."""
    try:
        return read(folder)
    except JobError:
        return Steering()


def write(folder: Folder, steering: Steering) -> None:
    """Replaces the file durably. The caller must be in a `changing` block."""
    stored = {name: "inf" if value == math.inf else value for name, value in steering._asdict().items()}
    folder.replace(FILE, json.dumps({"version": VERSION} | stored).encode())


@contextlib.contextmanager
def changing(folder: Folder) -> Iterator[Steering]:
    """Gives the present Steering, and lets no other process write the file until the block ends."""
    with folder.translating_errors(), locks.Lock(folder, LOCK, LOCK_TIMEOUT):
        yield read(folder)


def begin_run(folder: Folder, given: GivenOptions, commands: Commands, warn: Callable[[str], None]) -> None:
    """Tells the user what holds from earlier steering, and drops a rate that this run's options overrule."""
    if not folder.exists(FILE):
        return
    with changing(folder) as steering:
        if steering.is_paused:
            warn("the last run was paused with `fastcrawl steer`; this one is not.")
        if steering.exclude:
            undo = commands.on_job("steer", unexclude=steering.exclude)
            warn(f"the job was steered with {as_flags({'exclude': steering.exclude})}. To undo that: {undo}")
        if steering.rate is not None and not _keeps_rate(steering, given, commands, warn):
            steering = steering._replace(rate=None, replaced_rate=None)
        write(folder, steering.for_run(""))


def describe_change(earlier: Steering, now: Steering, commands: Commands) -> str:
    """The line with which a run says that it has been steered."""
    changes = {
        "exclude": tuple(pattern for pattern in now.exclude if pattern not in earlier.exclude),
        "unexclude": tuple(pattern for pattern in earlier.exclude if pattern not in now.exclude),
        "rate": now.rate != earlier.rate and now.rate,
        "add": tuple(url for url in now.seeds if url not in earlier.seeds),
        "pause": now.is_paused and not earlier.is_paused,
        "resume": earlier.is_paused and not now.is_paused,
        "stop": now.must_stop,
    }
    flags = as_flags({name: value for name, value in changes.items() if value})
    go_on = f". To go on: {commands.on_job('steer', '--resume')}" if changes["pause"] else ""
    return f"Steered: {flags or 'no change'}{go_on}"


def _keeps_rate(
    steering: Steering, given: GivenOptions, commands: Commands, warn: Callable[[str], None]
) -> bool:
    """Whether the steered rate holds. Of given rates it beats only the one it replaced, if that is faster."""
    assert steering.rate is not None
    steered, own = as_flags({"rate": steering.rate}), given.get("rate", steering.rate)
    own_flag = as_flags({"rate": own})
    if own == steering.rate:
        warn(f"the job was steered to {steered}, which still holds.")
        return True
    if own is not None and own == steering.replaced_rate and own > steering.rate:
        undo = commands.on_job("steer", rate=own)
        warn(f"the job was steered to {steered}, which holds over {own_flag}. To undo that: {undo}")
        return True
    warn(f"{own_flag} replaces the {steered} to which the job was steered.")
    return False


def _checked(stored: dict[str, Any]) -> Steering:
    """Reads each value as an option's would be. Raises ValueError, KeyError or TypeError for a bad one."""

    def rate(name: str) -> float | None:
        return None if stored[name] is None else values.rate(stored[name])

    def texts(name: str, read_one: Callable[[object], object]) -> tuple[str, ...]:
        if not isinstance(stored[name], list):
            raise TypeError(name)
        return tuple(str(read_one(each)) for each in stored[name])

    return Steering(
        serial=max(1, int(stored["serial"])),
        exclude=texts("exclude", values.pattern),
        exclusions_undone=int(stored["exclusions_undone"]),
        rate=rate("rate"),
        replaced_rate=rate("replaced_rate"),
        run_id=str(stored["run_id"]),
        seeds=texts("seeds", values.seed),
        is_paused=bool(stored["is_paused"]),
        must_stop=bool(stored["must_stop"]),
    )
