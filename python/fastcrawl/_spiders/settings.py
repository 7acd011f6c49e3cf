"""Reconciles Scrapy's settings with our options: refuses some, and turns others into their equivalents."""

import json
import math
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.extensions.remote_control import RemoteControl
from scrapy.extensions.spiderstate import SpiderState
from scrapy.extensions.telnet import TelnetConsole
from scrapy.extensions.throttle import AutoThrottle
from scrapy.settings import SETTINGS_PRIORITIES, default_settings
from scrapy.settings import Settings as ScrapySettings
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from fastcrawl._fetcher.http.request_headers import common_headers
from fastcrawl._settings import Settings
from fastcrawl._settings.options import DEFAULT_PER_ADDRESS, DEFAULT_RATE
from fastcrawl._settings.sources import GivenOptions, read_options
from fastcrawl._spiders.options import AS_SETTINGS
from fastcrawl._spiders.setting_table import REFUSALS
from fastcrawl.errors import UsageError

ASYNCIO_REACTOR = "twisted.internet.asyncioreactor.AsyncioSelectorReactor"
_TUNNEL_ERROR = "scrapy.core.downloader.handlers.http11.TunnelError"
_MAX_WORKERS = 256
_PORT_SWITCHES = ("TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED")
_DISK_QUEUES = ("SCHEDULER_DISK_QUEUE", "SCHEDULER_START_DISK_QUEUE")
_THROTTLE_DETAILS = ("AUTOTHROTTLE_START_DELAY", "AUTOTHROTTLE_MAX_DELAY", "AUTOTHROTTLE_DEBUG")


def settings_from(given: GivenOptions) -> dict[str, Any]:
    """The settings that stand for some of the user's options."""
    settings = {setting: given[name] for name, setting in AS_SETTINGS.items() if name in given}
    for name in ("DEPTH_LIMIT", "DOWNLOAD_TIMEOUT"):
        if name in settings and settings[name] is None:
            settings[name] = getattr(default_settings, name)
    # To Scrapy, a limit of 0 is no limit.
    if given.get("max_depth") == 0:
        settings["DEPTH_LIMIT"] = -1
    if given.get("quiet") or given.get("verbose"):
        settings["LOG_LEVEL"] = "DEBUG" if given.get("verbose") else "WARNING"
    return settings


def refuse_unsupported(settings: ScrapySettings) -> None:
    """Raises UsageError for the settings that cannot be honoured, and says which -s would lift them."""
    if not (refusals := list(_refusals(settings))):
        return
    causes = "; ".join(cause for cause, _ in refusals)
    lifts = " ".join(f"-s {shlex.quote(lift)}" for lift in dict.fromkeys(lift for _, lift in refusals))
    raise UsageError(f"fastcrawl cannot honour {causes}. To run without, add {lifts}")


def _refusals(settings: ScrapySettings) -> Iterator[tuple[str, str]]:
    """Yields each cause of a refusal, with the NAME=VALUE that removes it."""
    for name, reason in REFUSALS.items():
        if not _is_set(settings, name):
            continue
        if switch := _switch_of_port(name):
            if settings[name] and not _is_turned_off(settings, switch):
                yield f"{name} ({reason})", f"{switch}=False"
        elif not _has_default(settings, name):
            default = getattr(default_settings, name)
            yield f"{name} ({reason})", f"{name}={'' if default is None else default}"
    for name in _DISK_QUEUES:
        if settings[name] and not _path_of(settings[name]).startswith("scrapy.squeues."):
            yield f"{name} (the job holds the queue)", f"{name}={getattr(default_settings, name)}"
    handlers = settings.getwithbase("DOWNLOAD_HANDLERS")
    paths = {scheme: _path_of(handlers[scheme]) for scheme in ("http", "https")}
    if foreign := sorted({path for path in paths.values() if not path.startswith("scrapy.core.")}):
        others = {
            scheme: _path_of(each) for scheme, each in settings.getdict("DOWNLOAD_HANDLERS").items() if each
        }
        lifted = others | {scheme: default_settings.DOWNLOAD_HANDLERS_BASE[scheme] for scheme in paths}
        reason = "fastcrawl downloads by itself, and has --render for pages that need a browser"
        yield (
            f"{' and '.join(foreign)} in DOWNLOAD_HANDLERS ({reason})",
            f"DOWNLOAD_HANDLERS={json.dumps(lifted)}",
        )


def _is_set(settings: ScrapySettings, name: str) -> bool:
    return (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["default"]


def _is_turned_off(settings: ScrapySettings, name: str) -> bool:
    return _is_set(settings, name) and not settings.getbool(name)


def _has_robots_middleware(settings: ScrapySettings) -> bool:
    """A project that removes it either ignores robots.txt, or has a middleware of its own for that."""
    middlewares = settings.get_component_priority_dict_with_base("DOWNLOADER_MIDDLEWARES")
    return RobotsTxtMiddleware in map(load_object, middlewares)


def _switch_of_port(name: str) -> str | None:
    """TELNETCONSOLE_ENABLED for any setting of that console, and likewise for the remote control."""
    return next((each for each in _PORT_SWITCHES if name.startswith(each.removesuffix("ENABLED"))), None)


def _has_default(settings: ScrapySettings, name: str) -> bool:
    """Compares a setting with its default. One from the command line is text."""
    default = getattr(default_settings, name)
    if isinstance(default, bool):
        return settings.getbool(name) == default
    if isinstance(default, int | float):
        return settings.getfloat(name) == default
    if isinstance(default, dict):
        return settings.getdict(name) == default
    return _path_of(settings[name] or "") == (default or "")


def _path_of(component: object) -> str:
    return global_object_name(component) if callable(component) else str(component)


def replace_components(settings: ScrapySettings, given: GivenOptions) -> None:
    """Turns off the parts of Scrapy whose work fastcrawl does, and those that would open a port."""
    for extension in (TelnetConsole, RemoteControl, AutoThrottle, SpiderState):
        settings.set_in_component_priority_dict("EXTENSIONS", extension, None)
    settings.set_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", RobotsTxtMiddleware, None)
    # CONCURRENT_REQUESTS_PER_IP makes Scrapy's default queue refuse to start.
    forced: dict[str, Any] = {
        "JOBDIR": None,
        "CONCURRENT_REQUESTS_PER_IP": 0,
        "TWISTED_REACTOR": ASYNCIO_REACTOR,
    }
    # Scrapy's HTTP client is slow to import, and is never used.
    forced["DOWNLOAD_HANDLERS"] = settings.getdict("DOWNLOAD_HANDLERS") | {"http": None, "https": None}
    forced["RETRY_EXCEPTIONS"] = [
        each for each in settings.getlist("RETRY_EXCEPTIONS") if each != _TUNNEL_ERROR
    ]
    if contact := given.get("contact"):
        headers = common_headers(Settings(user_agent=settings["USER_AGENT"] or "", contact=contact))
        forced["USER_AGENT"] = headers["User-Agent"].strip()
        if "From" in headers:
            forced["DEFAULT_REQUEST_HEADERS"] = settings.getdict("DEFAULT_REQUEST_HEADERS") | {
                "From": contact
            }
    for name, value in forced.items():
        if name in settings:
            settings.set(name, value, settings.getpriority(name) or 0)


class Equivalents:
    """Our options for a run, from the user's own and from Scrapy's settings.

    A spider or a project can only make a crawl slower than our defaults. The command line decides freely.
    """

    def __init__(self, settings: ScrapySettings, typed: Mapping[str, Any], given: GivenOptions) -> None:
        """`typed` holds the settings from the command line."""
        self._settings = settings
        self._typed = typed
        self._given = given
        # Each run decides these afresh, so that a job keeps none that the command no longer asks for.
        derived = {
            "delay": None,
            "per_address": None,
            "max_pages": None,
            **self._pace(),
            **self._connections(),
            **self._others(),
        }
        self.options = read_options(derived, spell=lambda name: f"the setting that stands for {name}") | given

    def _number(self, name: str) -> float:
        try:
            number = self._settings.getfloat(name)
        except (ValueError, TypeError):
            number = math.nan
        if not 0 <= number < math.inf:
            raise UsageError(f"{name} must be a number that is not negative, not {self._settings[name]!r}.")
        return number

    def _pace(self) -> dict[str, Any]:
        delay = self._number("DOWNLOAD_DELAY")
        if self._given.get("rate") or self._given.get("delay") is not None:
            return {"rate": None, "burst": Settings.burst}
        rate = 1 / delay if delay else math.inf
        if "DOWNLOAD_DELAY" not in self._typed:
            rate = min(rate, DEFAULT_RATE)
        return {"rate": rate, "burst": 1 if delay else Settings.burst}

    def _connections(self) -> dict[str, Any]:
        limits = {"CONCURRENT_REQUESTS_PER_DOMAIN": self._number("CONCURRENT_REQUESTS_PER_DOMAIN")}
        if self._settings.getbool("AUTOTHROTTLE_ENABLED"):
            limits["AUTOTHROTTLE_TARGET_CONCURRENCY"] = self._number("AUTOTHROTTLE_TARGET_CONCURRENCY")
        typed = [limit for name, limit in limits.items() if name in self._typed]
        per_domain = min(typed or [Settings.per_domain, *limits.values()])
        workers = self._number("CONCURRENT_REQUESTS") or math.inf
        options = {
            "per_domain": max(1, math.ceil(per_domain)),
            "workers": math.ceil(min(workers, _MAX_WORKERS)),
        }
        name = "CONCURRENT_REQUESTS_PER_IP"
        if _is_set(self._settings, name) and (per_address := math.ceil(self._number(name))):
            options["per_address"] = (
                per_address if name in self._typed else min(per_address, DEFAULT_PER_ADDRESS)
            )
        return options

    def _others(self) -> dict[str, Any]:
        settings = self._settings
        options = {
            "autothrottle": "AUTOTHROTTLE_ENABLED" not in self._typed
            or settings.getbool("AUTOTHROTTLE_ENABLED"),
            "ignore_robots": _is_turned_off(settings, "ROBOTSTXT_OBEY")
            or not _has_robots_middleware(settings),
            "insecure": _is_turned_off(settings, "DOWNLOAD_VERIFY_CERTIFICATES"),
            "user_agent": settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or None,
        }
        return options | ({"job": settings["JOBDIR"]} if settings["JOBDIR"] else {})

    def _has_fewer_connections(self, per_domain: int) -> bool:
        name = "CONCURRENT_REQUESTS_PER_DOMAIN"
        is_wanted = _is_set(self._settings, name) and "per_domain" not in self._given
        return is_wanted and per_domain == Settings.per_domain < self._number(name)

    def notices(self) -> Iterator[str]:
        """Says where the run differs from what Scrapy would do with these settings."""
        settings, ours = self._settings, Settings(**self.options)
        delay = self._number("DOWNLOAD_DELAY")
        is_chosen = "rate" in self._given or "delay" in self._given or "DOWNLOAD_DELAY" in self._typed
        if not is_chosen and delay * DEFAULT_RATE < 1:
            yield (
                f"To be polite, fastcrawl sends a domain at most {DEFAULT_RATE:g} requests a second, "
                f"{ours.per_domain} at a time, which is slower than Scrapy. For a site of your own, raise "
                "--rate and --per-domain."
            )
        elif self._has_fewer_connections(ours.per_domain):
            yield f"A domain gets {ours.per_domain} requests at a time, unless you raise --per-domain."
        if delay and (self._given.get("rate") or self._given.get("delay") is not None):
            yield "Your --rate or --delay takes the place of DOWNLOAD_DELAY."
        if not ours.ignore_robots and not _is_set(settings, "ROBOTSTXT_OBEY"):
            yield "robots.txt is obeyed, since ROBOTSTXT_OBEY is not set."
        if ours.insecure and "insecure" not in self._given:
            yield "Certificates are not verified, since DOWNLOAD_VERIFY_CERTIFICATES is off."
        details = [name for name in _THROTTLE_DETAILS if _is_set(settings, name)]
        if details and settings.getbool("AUTOTHROTTLE_ENABLED"):
            yield f"fastcrawl's --autothrottle chooses its own delays, in place of {' and '.join(details)}."
        for name in ("DOWNLOAD_DELAY_JITTER", "RANDOMIZE_DOWNLOAD_DELAY"):
            if (
                delay
                and _is_set(settings, name)
                and str(settings[name]) not in ("0", "0.0", "False", "false")
            ):
                yield f"Requests keep the mean gap of DOWNLOAD_DELAY, but evenly, in spite of {name}."
        if _is_set(settings, "TWISTED_REACTOR") and settings["TWISTED_REACTOR"] != ASYNCIO_REACTOR:
            yield "The spider runs on Twisted's asyncio reactor, in place of TWISTED_REACTOR."
