"""The argument parser that every command uses."""

import argparse
import difflib
import functools
from collections.abc import Iterable
from typing import NoReturn

from fastcrawl._settings import OPTIONS, Settings, flag, values
from fastcrawl._settings.sources import GivenOptions, read_options
from fastcrawl.errors import UsageError


class Parser(argparse.ArgumentParser):
    """An ArgumentParser that raises a one-sentence UsageError, and can take the options of `run`."""

    def __init__(self, command: str, usage: str, description: str) -> None:
        super().__init__(
            prog=f"fastcrawl {command}",
            usage=f"fastcrawl {command} {usage}",
            description=description,
            formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=30),
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`.")

    def read(self, arguments: list[str]) -> argparse.Namespace:
        """Parses the arguments. For an unknown option it suggests the closest known one."""
        parsed, unknown = self.parse_known_intermixed_args(arguments)
        if unknown:
            word = unknown[0].partition("=")[0]
            if close := difflib.get_close_matches(word, self._option_string_actions, n=1, cutoff=0.7):
                raise UsageError(f"there is no option {word}; did you mean {close[0]}?")
            self.error(
                f"there is no option {word}" if word.startswith("-") else f"{word!r} is one argument too many"
            )
        return parsed

    def add_job_argument(self, name: str = "job", default: str | None = Settings.job) -> None:
        self.add_argument(name, nargs="?", default=default, metavar="JOB", help="the job's folder (./crawl)")

    def add_jobs_argument(self, help: str) -> None:
        self.add_argument("jobs", nargs="*", default=[Settings.job], metavar="JOB", help=help)

    def add_options(self, names: Iterable[str], title: str | None = None, **own_help: str) -> None:
        """Adds these options of `run` as flags. They have no defaults here, so that other sources apply."""
        groups: dict[str, argparse._ArgumentGroup] = {}
        for name in names:
            option = OPTIONS[name]._replace(group=title) if title else OPTIONS[name]
            if option.group not in groups:
                groups[option.group] = self.add_argument_group(option.group)
            add = groups[option.group].add_argument
            help = own_help.get(name, option.help).replace("%", "%%")
            if name == "urls":
                add(name, nargs="*", metavar=option.metavar, default=[], help=help)
            elif option.read is values.switch:
                add(flag(name), action=argparse.BooleanOptionalAction, default=argparse.SUPPRESS, help=help)
            else:
                action = "append" if option.default == () else "store"
                add(flag(name), action=action, metavar=option.metavar, default=argparse.SUPPRESS, help=help)


def options_in(parsed: argparse.Namespace) -> GivenOptions:
    """The options of `run` that the user typed, parsed and checked."""
    typed = {name: value for name, value in vars(parsed).items() if name in OPTIONS and value != []}
    return read_options(typed, spell=flag)


def add_spider_arguments(group: argparse._ArgumentGroup) -> None:
    """Adds Scrapy's -a and -s."""
    add = functools.partial(group.add_argument, action="append", default=[], metavar="NAME=VALUE")
    add("-a", dest="arguments", help="an argument of the spider")
    add("-s", "--set", dest="settings", help="one of Scrapy's settings")


def read_pairs(option: str, pairs: Iterable[str]) -> dict[str, str]:
    """Reads the values of -a or -s. An error does not repeat one, since it may be a password."""
    split = [pair.partition("=") for pair in pairs]
    if not all(name and equals for name, equals, _ in split):
        raise UsageError(f"{option} takes NAME=VALUE, with no space around the = sign.")
    return {name: value for name, _, value in split}
