"""Finds a spider and its settings, as `scrapy runspider` does for a file and `scrapy crawl` for a name."""

import contextlib
import difflib
import importlib.util
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from scrapy import Spider
from scrapy.addons import AddonManager
from scrapy.crawler import CrawlerRunnerBase
from scrapy.settings import Settings as ScrapySettings
from scrapy.spiderloader import get_spider_loader
from scrapy.utils.project import get_project_settings, inside_project
from scrapy.utils.spider import iter_spider_classes

from fastcrawl._inputs.extractor import describe_error
from fastcrawl.errors import CrawlError, FastcrawlError, JobError, UsageError

_SOURCE_ENDINGS = (".py", ".pyw")
_INSTALLED = (sysconfig.get_path("stdlib") + os.sep, f"{Path(__file__).parents[1]}{os.sep}")
_STARTING = ("build_from_crawler", "open_spider_async")
"""The functions of Scrapy that make and open its components."""


def project_settings() -> ScrapySettings:
    """The settings of the project around the working folder, or of SCRAPY_SETTINGS_MODULE."""
    with explaining("the project's settings"):
        return get_project_settings()


def apply_early_addons(settings: ScrapySettings) -> None:
    with explaining("the project's add-ons"):
        AddonManager.load_pre_crawler_settings(settings)


def find_spider(target: str, settings: ScrapySettings) -> type[Spider]:
    """The class of the spider in a file, or of the project's spider that has this name."""
    if target.lower().endswith(_SOURCE_ENDINGS):
        return _spider_in_file(target)
    if not inside_project():
        hint = f"; did you mean {target}.py?" if os.path.isfile(f"{target}.py") else "."
        raise UsageError(
            f"{target} is not a Python file, and there is no Scrapy project here in which it could name a "
            f"spider. Give a file, or change to a folder under scrapy.cfg{hint}"
        )
    with explaining("the project's spiders"):
        loader = get_spider_loader(settings)
        with contextlib.suppress(KeyError):
            return loader.load(target)
        names = sorted(loader.list())
    if close := difflib.get_close_matches(target, names, 1):
        raise UsageError(f"the project has no spider {target!r}; did you mean {close[0]}?")
    known = f"it has {', '.join(names) or 'none'}" if len(names) <= 10 else "`scrapy list` gives the names"
    raise UsageError(f"the project has no spider {target!r}; {known}.")


def _spider_in_file(target: str) -> type[Spider]:
    """Of several spiders in a file, this gives the last, as Scrapy does."""
    if not os.path.isfile(target):
        raise UsageError(f"there is no file {target}.")
    with explaining(target), _refusing_crawls(target):
        module = _import_file(Path(target).resolve())
    if classes := list(iter_spider_classes(module)):
        return classes[-1]
    raise UsageError(f"{target} defines no spider: a subclass of scrapy.Spider that has a `name`.")


@contextlib.contextmanager
def _refusing_crawls(target: str) -> Iterator[None]:
    """Stops a script that would begin a crawl on Scrapy's own engine as it is imported."""

    def refuse(*_: object) -> NoReturn:
        raise UsageError(
            f"{target} starts a crawl of its own when it is imported. Put those lines under "
            '`if __name__ == "__main__":`, and give their settings with -s.'
        )

    usual = CrawlerRunnerBase.create_crawler
    CrawlerRunnerBase.create_crawler = refuse  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        CrawlerRunnerBase.create_crawler = usual  # type: ignore[method-assign]


def _import_file(path: Path) -> ModuleType:
    """Imports a file under its own name, unless that is taken, as it is for code.py or email.py."""
    known = sys.modules.get(path.stem)
    if known and getattr(known, "__file__", None) == str(path):
        return known
    name = path.stem.replace(".", "_")
    if known or name in sys.stdlib_module_names:
        name += "_spider"
    spec = importlib.util.spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # The folder stays at the end of the path, for the modules beside the file that its settings name.
    sys.path[:] = [str(path.parent), *sys.path, str(path.parent)]
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(path.parent))
    return module


@contextlib.contextmanager
def explaining(what: str) -> Iterator[None]:
    """Turns an exception of the user's code into a UsageError that names its place."""
    try:
        yield
    except FastcrawlError:
        raise
    except (Exception, SystemExit) as error:
        hint = "; Python cannot read UTF-16, so save it as UTF-8" if "null bytes" in str(error) else ""
        if missing := re.search(r"__init__\(\) missing \d+ required .*?'(\w+)'", str(error)):
            hint = f"; give it with -a {missing[1]}=VALUE"
        raise UsageError(f"cannot load {what}: {describe_error(error)}{place_of(error)}{hint}") from None


def place_of(error: BaseException) -> str:
    """The last line of the user's code in a traceback, in brackets. It is empty if there is none."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if is_users_file(each.filename)]
    return f" ({os.path.relpath(frames[-1].filename)}, line {frames[-1].lineno})" if frames else ""


@contextlib.contextmanager
def blaming_components() -> Iterator[None]:
    """Turns an exception that a pipeline or a middleware raises as it starts into a CrawlError."""
    try:
        yield
    except Exception as raised:
        # The engine takes any OSError for one of the job's folder.
        error = raised.__cause__ if isinstance(raised, JobError) and raised.__cause__ else raised
        frames = traceback.extract_tb(error.__traceback__)
        if any(frame.name in _STARTING and "scrapy" in Path(frame.filename).parts for frame in frames):
            raise CrawlError(f"the spider cannot start: {describe_error(error)}{place_of(error)}") from None
        raise


def is_users_file(path: str) -> bool:
    """Whether a source file is neither part of Python, nor of an installed package, nor of fastcrawl."""
    is_installed = path.startswith(_INSTALLED) or "site-packages" in path or "dist-packages" in path
    return not is_installed and path.lower().endswith(_SOURCE_ENDINGS)
