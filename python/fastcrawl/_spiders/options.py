"""What a user asks of `fastcrawl spider`, and which options of `run` apply."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from fastcrawl._jobs.trust import with_trusted_file
from fastcrawl._settings import OPTIONS, flag
from fastcrawl._settings.extras import import_extra
from fastcrawl._settings.sources import SEED_OPTIONS, GivenOptions, read_file
from fastcrawl.errors import UsageError

if TYPE_CHECKING:
    from fastcrawl._engine.run import RunResult

SCRAPY_RELEASE = "2.19"
AS_SETTINGS = {
    "workers": "CONCURRENT_REQUESTS",
    "retries": "RETRY_TIMES",
    "timeout": "DOWNLOAD_TIMEOUT",
    "max_size": "DOWNLOAD_MAXSIZE",
    "max_depth": "DEPTH_LIMIT",
    "user_agent": "USER_AGENT",
    "referer": "REFERER_ENABLED",
    "accept_cookies": "COOKIES_ENABLED",
    "log_file": "LOG_FILE",
}
"""The options that Scrapy's components apply, with their names there."""
_BY_THE_ENGINE = """
    job config trust strict rate max_pages max_time include exclude allow_address allow_private private_seeds
    transport stall_timeout backoff header cookies proxy proxies ca_bundle insecure legacy_tls
    give_up_after bodies quiet verbose sign signature_agent signature_agent_form
"""
SUPPORTED = tuple(
    name
    for name, option in OPTIONS.items()
    if name in (*AS_SETTINGS, *_BY_THE_ENGINE.split())
    or (option.group in ("Politeness", "Rendering") and name != "ignore_nofollow")
)
_WHY_NOT_BY_GROUP = {
    "Login": "the spider logs in by itself",
    "Dedup": "Scrapy's dupefilter decides what has been seen",
    "Recrawl": "a spider's job is not recrawled",
    "Processes": "a spider runs in one process",
    "Cluster": "a spider runs in one process, with its archive in the job's folder",
}
_WHY_NOT = "the spider decides what is requested and what is extracted"


class SpiderCommand(NamedTuple):
    """One call of `fastcrawl spider` or `fastcrawl.spider`."""

    spider: str | type
    """A file, the name of a project's spider, or a class."""
    arguments: Mapping[str, Any] = {}
    settings: Mapping[str, Any] = {}
    output: tuple[str, ...] = ()
    overwrite_output: tuple[str, ...] = ()
    given: GivenOptions = {}  # noqa: RUF012


class SpiderOutcome(NamedTuple):
    result: "RunResult"
    lacks_items: bool
    """Whether the spider's start has failed, or an exporter on an item, or if it gave only exceptions."""


class ReplayReport(NamedTuple):
    """How a spider's run over an archive has gone."""

    items: int
    answered: int
    missing: int
    """The number of requests that the archive lacks."""
    first_missing: str
    errors: int
    close_reason: str
    refused: int
    """The number of responses that the spider was not given, since they refuse the export's purpose."""


def require_scrapy() -> None:
    """Raises UsageError unless the release of Scrapy is installed whose internals we know."""
    version = import_extra("scrapy").__version__
    if not f"{version}.".startswith(f"{SCRAPY_RELEASE}."):
        raise UsageError(
            f"that needs Scrapy {SCRAPY_RELEASE}, not {version}: pip install 'scrapy=={SCRAPY_RELEASE}.*'"
        )


def checked_options(
    given: GivenOptions, default_path: str | None, warn: Callable[[str], None]
) -> GivenOptions:
    """Adds the options of a file, and raises UsageError for any that a spider cannot honour."""
    if default_path and not given.get("config"):
        if not os.path.lexists(default_path):
            default_path = None
        elif any(map(read_file(default_path).get, SEED_OPTIONS)):
            warn(f"{default_path} has seeds, so it describes another crawl and is not applied.")
            default_path = None
    options = with_trusted_file(given, default_path)
    for name, value in options.items():
        is_so_anyway = (name, value) in (("engine", "auto"), ("engine", "embedded"), ("fetchers", 1))
        if name not in SUPPORTED and not is_so_anyway:
            place = "" if name in given else f" in {given.get('config') or default_path}"
            reason = _WHY_NOT_BY_GROUP.get(OPTIONS[name].group, _WHY_NOT)
            raise UsageError(f"{flag(name)}{place} does not apply to a spider: {reason}. Leave it out.")
    return options
