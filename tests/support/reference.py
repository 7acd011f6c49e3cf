"""docs/options.md, made from the commands' own parsers. Run this file to write it again."""

import argparse
import importlib
from pathlib import Path
from unittest import mock

from fastcrawl._settings import OPTIONS
from fastcrawl.cli._parser import Parser
from fastcrawl.cli.main import COMMANDS

PATH = Path(__file__).parents[2] / "docs" / "options.md"
INTRODUCTION = """# Options

Defaults stand in brackets. Every option of `run` is also a key of `fastcrawl.toml` and, with underscores, a
keyword of `fastcrawl.crawl`; [Settings](crawling.md#settings) says which wins. Each of its switches has a
`--no-` form. Durations read `30s`, `5m`, `2h` or `7d`, sizes `10MB`, and counts `100k` or `1M`.

| Mark | Means |
| --- | --- |
| repeat | may be given several times |
| this run | is not saved with the job |
| fixed | cannot change once the job exists |
"""


class _ParserFound(Exception):
    pass


def parser_of(command):
    """The command's parser, caught before it reads any argument."""

    def stop(parser, arguments):
        raise _ParserFound(parser)

    try:
        with mock.patch.object(Parser, "read", stop):
            importlib.import_module(f"fastcrawl.cli._{command}").main([])
    except _ParserFound as found:
        return found.args[0]
    raise AssertionError(f"{command} reads no arguments")


def _row(action, command):
    value = action.metavar or ("|".join(action.choices) if action.choices else action.dest.upper())
    has_negation = isinstance(action, argparse.BooleanOptionalAction)
    names = action.option_strings[:1] if has_negation else action.option_strings
    syntax = " ".join(filter(None, [", ".join(names), value if action.nargs != 0 else ""]))
    help = action.help.replace("%%", "%")
    if command == "run":
        option = OPTIONS[action.dest]
        marks = {"repeat": option.default == (), "this run": not option.saved, "fixed": option.fixed}
        help += "".join(f"; *{mark}*" for mark, holds in marks.items() if holds)
    cells = [f"`{syntax}`", help.replace("_*", "_\\*")]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _section(command):
    parser = parser_of(command)
    lines = [f"## {command}", "", f"`{parser.usage}`: {COMMANDS[command]}."]
    if command == "recrawl":
        lines[-1] += " It also takes the options of `run`."
    for group in parser._action_groups:
        actions = [each for each in group._group_actions if not isinstance(each, argparse._HelpAction)]
        actions = [each for each in actions if each.help != argparse.SUPPRESS]
        if actions := [each for each in actions if command != "recrawl" or each.dest not in OPTIONS]:
            title = {"options": "Option", "positional arguments": "Argument"}.get(group.title, group.title)
            lines += ["", f"| {title} | |", "| --- | --- |", *(_row(each, command) for each in actions)]
    return "\n".join(lines) + "\n"


def text():
    return "\n".join([INTRODUCTION, *map(_section, COMMANDS)])


if __name__ == "__main__":
    PATH.write_text(text())
