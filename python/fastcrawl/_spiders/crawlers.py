"""Makes Scrapy's Crawler for a command, with its spider, its settings and its log."""

import hashlib
import inspect
import json
import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from scrapy import Spider
from scrapy.addons import AddonManager
from scrapy.crawler import Crawler
from scrapy.exceptions import UsageError as ScrapyUsageError
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.settings import Settings as ScrapySettings
from scrapy.utils.conf import feed_process_params_from_cli
from scrapy.utils.log import configure_logging, get_scrapy_root_handler
from scrapy.utils.misc import load_object
from scrapy.utils.reactor import install_reactor, is_asyncio_reactor_installed, set_asyncio_event_loop

from fastcrawl._files.outputs import refuse_job_file
from fastcrawl._inputs.code_digest import code_digest
from fastcrawl._secrets import names
from fastcrawl._secrets.redactor import Redactor, secret_in_url
from fastcrawl._spiders import loading
from fastcrawl._spiders.jobs import Identity, is_secret
from fastcrawl._spiders.options import SpiderCommand
from fastcrawl._spiders.setting_table import USES, Use
from fastcrawl._spiders.settings import ASYNCIO_REACTOR, settings_from
from fastcrawl.errors import UsageError

_START_UP_LOGGERS = ("scrapy.addons", "scrapy.middleware")
_OPTIONS_THAT_CHANGE_ITEMS = ("include", "exclude", "max_depth", "render", "wait_for", "scroll", "click")
_BELOW_SPIDER = SETTINGS_PRIORITIES["spider"] - 1


class Prepared(NamedTuple):
    """A crawler that lacks only its engine. The reactor is installed, and is not running."""

    crawler: Crawler
    identity: Identity
    secrets: dict[str, str]
    """The passwords and keys among the arguments and the settings, by name."""


class _Addons(AddonManager):
    """Calls a function when the settings are complete, and before any extension is made from them."""

    def __init__(self, crawler: Crawler, adjust: Callable[[ScrapySettings], None]) -> None:
        super().__init__(crawler)
        self._adjust = adjust

    def load_settings(self, settings: ScrapySettings) -> None:
        super().load_settings(settings)
        # Scrapy turns these attributes into settings only after the add-ons, and warns of them then.
        for attribute, name in (
            ("download_delay", "DOWNLOAD_DELAY"),
            ("max_concurrent_requests", "CONCURRENT_REQUESTS_PER_DOMAIN"),
        ):
            if hasattr(self.crawler.spider, attribute):
                settings.set(name, getattr(self.crawler.spider, attribute), priority=_BELOW_SPIDER)
        self._adjust(settings)


class _RedactingFormatter(logging.Formatter):
    """Keeps known secrets out of the log, which shows URLs and items."""

    def __init__(self, formatter: logging.Formatter | None, redactor: Redactor) -> None:
        super().__init__()
        self._formatter = formatter or logging.Formatter()
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        return self._redactor.redact(self._formatter.format(record))


def prepare(
    command: SpiderCommand, adjust: Callable[[ScrapySettings], None], log_level: str = "INFO"
) -> Prepared:
    """Loads the spider and makes its crawler. `adjust` may check and change the final settings."""
    settings = loading.project_settings()
    settings.set("LOG_LEVEL", log_level, priority="default")
    settings.setdict(settings_from(command.given) | dict(command.settings), priority="cmdline")
    _add_feeds(settings, command)
    loading.apply_early_addons(settings)
    if settings["LOG_FILE"]:
        refuse_job_file(str(settings["LOG_FILE"]), Path(job) if (job := command.given.get("job")) else None)
    with loading.explaining("the settings"):
        configure_logging(settings)
        _install_event_loop(settings)
    spider_class = _spider_class(command.spider, settings)
    code = _digest_of_code(spider_class, settings)
    with loading.explaining(f"the spider {spider_class.name}"):
        crawler = Crawler(spider_class, settings)
        crawler.addons = _Addons(crawler, adjust)
        crawler.spider = crawler._create_spider(**command.arguments)
        secrets = dict(_secrets_in(command.arguments)) | dict(_secrets_in(crawler.settings))
        _quieten(crawler.settings)
        crawler._apply_settings()
        crawler._update_root_log_handler()
        if secrets and (handler := get_scrapy_root_handler()):
            handler.setFormatter(_RedactingFormatter(handler.formatter, Redactor(secrets.items())))
        # A misspelt path is found before there is a job.
        for name in ("ITEM_PIPELINES", "SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES"):
            for path in crawler.settings.get_component_priority_dict_with_base(name):
                load_object(path)
    if crawler.settings.getbool("TWISTED_REACTOR_ENABLED"):
        from twisted.internet import reactor

        reactor.suggestThreadPoolSize(crawler.settings.getint("REACTOR_THREADPOOL_MAXSIZE"))
    changing = {name: value for name, value in command.settings.items() if _may_change_items(name)}
    changing |= {name: command.given[name] for name in _OPTIONS_THAT_CHANGE_ITEMS if name in command.given}
    identity = Identity(
        str(crawler.spider.name),
        spider_class.__name__,
        _as_texts(command.arguments),
        code,
        _as_texts(changing),
        all(isinstance(value, str) for value in command.arguments.values()),
    )
    return Prepared(crawler, identity, secrets)


def _add_feeds(settings: ScrapySettings, command: SpiderCommand) -> None:
    if not command.output and not command.overwrite_output:
        return
    output, overwrite_output = (
        ["-:jsonl" if name == "-" else name for name in each]
        for each in (command.output, command.overwrite_output)
    )
    try:
        feeds = feed_process_params_from_cli(settings, output, overwrite_output=overwrite_output)
    except ScrapyUsageError as error:
        raise UsageError(str(error)) from None
    settings.set("FEEDS", feeds, priority="cmdline")


def _install_event_loop(settings: ScrapySettings) -> None:
    """It comes before the spider is imported, which might install Twisted's default reactor."""
    if not settings.getbool("TWISTED_REACTOR_ENABLED"):
        set_asyncio_event_loop(settings["ASYNCIO_EVENT_LOOP"])
        return
    install_reactor(ASYNCIO_REACTOR, settings["ASYNCIO_EVENT_LOOP"])
    if not is_asyncio_reactor_installed():
        raise UsageError(
            "the settings import twisted.internet.reactor, which installs another reactor than the asyncio "
            "one that fastcrawl needs. Move that import into the function that uses it."
        )


def _spider_class(spider: str | type, settings: ScrapySettings) -> type[Spider]:
    if isinstance(spider, str):
        return loading.find_spider(spider, settings)
    if not issubclass(spider, Spider) or not getattr(spider, "name", None):
        raise UsageError(f"{spider.__name__} is no spider: a subclass of scrapy.Spider that has a `name`.")
    return spider


def _quieten(settings: ScrapySettings) -> None:
    """Leaves out the lists of components, unless the user has chosen a level, and the list of settings."""
    # That list would show passwords.
    logging.getLogger("scrapy.crawler").setLevel(logging.WARNING)
    if not settings.getpriority("LOG_LEVEL"):
        for name in ("scrapy", "fastcrawl"):
            logging.getLogger(name).setLevel(logging.INFO)
        for name in _START_UP_LOGGERS:
            logging.getLogger(name).setLevel(logging.WARNING)


def _secrets_in(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name in values:
        value = values[name]
        if not isinstance(value, str) or not value:
            continue
        if is_secret(name) and names.is_distinctive(value):
            yield name, value
        elif "://" in value:
            parameters = parse_qsl(value.partition("?")[2])
            yield from ((key, text) for key, text in parameters if is_secret(key))
            if password := secret_in_url(value)[1]:
                yield name, password


def _may_change_items(setting: str) -> bool:
    """Whether a run with another value of this setting is another crawl."""
    is_about_output = setting.startswith(("LOG", "FEED", "STATS_", "RETRY_", "DOWNLOAD_"))
    return not is_about_output and USES.get(setting, Use.SCRAPY) is Use.SCRAPY


def _as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    """The values as text. From Python they may be anything."""
    return {
        name: value if isinstance(value, str) else json.dumps(value, default=_stable_text, skipkeys=True)
        for name, value in values.items()
    }


def _stable_text(value: object) -> object:
    return sorted(map(repr, value)) if isinstance(value, set | frozenset) else repr(value)


def _digest_of_code(spider_class: type[Spider], settings: ScrapySettings) -> str:
    """A digest of the user's files that are loaded, except those of the project's other spiders."""
    own = {each.__module__ for each in inspect.getmro(spider_class)}
    others = tuple(f"{package}." for package in settings.getlist("SPIDER_MODULES"))
    if spider_class.__module__ == "__main__":
        return code_digest([spider_class])
    digest = hashlib.sha256()
    for name, module in sorted(sys.modules.copy().items()):
        path = getattr(module, "__dict__", {}).get("__file__")
        is_relevant = name in own or not name.startswith((*others, "__main__"))
        if is_relevant and isinstance(path, str) and loading.is_users_file(path) and Path(path).is_file():
            digest.update(hashlib.sha256(Path(path).read_bytes()).digest())
    return digest.hexdigest()
