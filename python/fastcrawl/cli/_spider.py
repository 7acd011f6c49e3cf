"""`fastcrawl spider`: runs a Scrapy spider as a job."""

import argparse

from fastcrawl._display.stderr import print_warning
from fastcrawl._settings import OPTIONS
from fastcrawl._settings.sources import CONFIG_FILE
from fastcrawl._spiders.options import SUPPORTED, SpiderCommand, checked_options, require_scrapy
from fastcrawl.cli._parser import Parser, add_spider_arguments, options_in, read_pairs
from fastcrawl.cli._run import INCOMPLETE, exit_status

USAGE = "FILE.py|NAME [-a NAME=VALUE] [-s NAME=VALUE] [-o FILE | -O FILE] [OPTION ...]"
DESCRIPTION = """Runs a Scrapy spider: one in a file, as `scrapy runspider` does, or one of the project around
this folder, as `scrapy crawl` does. After an interruption the same command resumes the job, and each item is
in the feed once. After the spider has finished, it crawls anew."""
_OWN_HELP = {
    "job": "the folder that holds the crawl (crawls/NAME-1, and so on)",
    "workers": "downloads in flight (CONCURRENT_REQUESTS)",
    "max_depth": "links from a start request (DEPTH_LIMIT)",
    "user_agent": "the User-Agent header (USER_AGENT)",
    "transport": "the HTTP client (native)",
    "timeout": "for a whole response (DOWNLOAD_TIMEOUT)",
    "retries": "after a failure that may pass (RETRY_TIMES)",
    "max_size": "bytes of one body (DOWNLOAD_MAXSIZE)",
    "log_file": "write Scrapy's log to this file (LOG_FILE)",
    "verbose": "log every response and item",
}
_OUTPUT_FLAGS = {"-o": "--output", "-O": "--overwrite-output"}


def main(arguments: list[str]) -> int:
    command = _read(arguments)
    require_scrapy()
    from fastcrawl._spiders.command import run_spider

    result, lacks_items = run_spider(command)
    status = exit_status(result)
    fell_short = lacks_items or result.shortfall.fell_short
    return INCOMPLETE if status == 0 and fell_short and result.settings.strict is not False else status


def _read(arguments: list[str]) -> SpiderCommand:
    parsed = _parser().read(_with_stdout_attached(arguments))
    settings: dict[str, object] = dict(read_pairs("-s", parsed.settings))
    if parsed.logfile:
        settings |= {"LOG_ENABLED": True, "LOG_FILE": parsed.logfile}
    if parsed.loglevel:
        settings |= {"LOG_ENABLED": True, "LOG_LEVEL": parsed.loglevel}
    if parsed.nolog:
        settings["LOG_ENABLED"] = False
    return SpiderCommand(
        parsed.spider,
        read_pairs("-a", parsed.arguments),
        settings,
        tuple(parsed.output),
        tuple(parsed.overwrite_output),
        checked_options(options_in(parsed), CONFIG_FILE, print_warning),
    )


def _with_stdout_attached(arguments: list[str]) -> list[str]:
    """Turns `-o -:jsonl` into one word, since the value would be taken for a flag."""
    words: list[str] = []
    for word in arguments:
        if word.startswith("-:") and words and words[-1] in (*_OUTPUT_FLAGS, *_OUTPUT_FLAGS.values()):
            flag = words.pop()
            word = f"{_OUTPUT_FLAGS.get(flag, flag)}={word}"
        words.append(word)
    return words


def _parser() -> Parser:
    parser = Parser("spider", USAGE, DESCRIPTION)
    parser.add_argument("spider", metavar="FILE.py|NAME", help="the spider")
    group = parser.add_argument_group("As in Scrapy")
    add_spider_arguments(group)
    feed_help = ("append the items to this feed; FILE:FORMAT, and - for standard output", "write it anew")
    for flags, help in zip(_OUTPUT_FLAGS.items(), feed_help, strict=True):
        group.add_argument(*flags, action="append", default=[], metavar="FILE", help=help)
    group.add_argument("-L", "--loglevel", metavar="LEVEL", help="of Scrapy's log (INFO)")
    group.add_argument("--logfile", metavar="FILE", help="Scrapy's name for --log-file")
    group.add_argument("--nolog", action="store_true", help="turn Scrapy's log off")
    # The other options are read only in order to be refused with their reason.
    names = [name for name in OPTIONS if name not in ("urls", "domains")]
    hidden = {name: argparse.SUPPRESS for name in names if name not in SUPPORTED}
    parser.add_options(names, None, **_OWN_HELP, **hidden)
    return parser
