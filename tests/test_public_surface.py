"""Every public name, signature, flag and output field, against a snapshot.

After a deliberate change, write the snapshot again, and review its diff:

    UPDATE_SNAPSHOT=1 pytest tests/test_public_surface.py
"""

import argparse
import csv
import dataclasses
import functools
import importlib
import inspect
import json
import os
import re
from pathlib import Path
from typing import get_type_hints
from unittest import mock

import pytest
import requests

import fastcrawl
from fastcrawl._settings import OPTIONS
from fastcrawl.cli.main import COMMANDS, main
from support.cluster import free_port
from support.command import wait_until
from support.server import links, reply

SNAPSHOT = Path(__file__).parent / "fixtures" / "public-surface.txt"
PROTOCOL_METHODS = ("__contains__", "__len__", "__iter__", "__getitem__", "__enter__", "__exit__")
EXPORTS = ["", "--text --markdown --structured", "--metadata", "--items", "--links", "--changes"]
RELEASED_IMPORTS = {
    "fastcrawl": "BloomFilter CountingBloomFilter CrawlError FastcrawlError FetchedPage Job JobError "
    "Record Status UrlSet UsageError __version__ crawl normalize recrawl resolve",
    "fastcrawl.api": "crawl recrawl",
    "fastcrawl.job": "Job Record Status",
    "fastcrawl.errors": "CrawlError FastcrawlError JobError UsageError",
}


def section(title, lines):
    return "\n".join([title, *(f"    {line}" for line in lines)])


def without_modules(text):
    """Drops the modules of types, which differ between Pythons, and spells `Unpack` as Python 3.12 does."""
    text = re.sub(r"\b(?:[a-z_]\w*\.)+(?=[A-Za-z])", "", text)
    return re.sub(r"\*<class '(\w+)'>|(?<=: )\*(\w+)", r"Unpack[\1\2]", text)


def signature(function):
    return without_modules(str(inspect.signature(function)))


def fields(cls):
    for name, annotation in get_type_hints(cls).items():
        if not name.startswith("_"):
            yield f"{name}: {without_modules(inspect.formatannotation(annotation))}"


def members(cls):
    """The constructor, fields, methods and properties. Only the crawler constructs a FetchedPage."""
    if dataclasses.is_dataclass(cls):
        parameters = inspect.signature(cls).parameters.values()
        yield from (without_modules(str(parameter)) for parameter in parameters)
    else:
        yield from fields(cls) if cls is fastcrawl.FetchedPage else [cls.__name__ + signature(cls)]
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        if name in PROTOCOL_METHODS:
            yield name
        elif name.startswith("_") or name in getattr(cls, "__dataclass_fields__", ()):
            continue
        elif isinstance(member, property | functools.cached_property) or inspect.isgetsetdescriptor(member):
            yield f"{name} (property)"
        else:
            yield name + signature(getattr(cls, name))


def python_names():
    for name in sorted(fastcrawl.__all__):
        value = getattr(fastcrawl, name)
        if not inspect.isclass(value):
            yield f"def {name}{signature(value)}" if callable(value) else f"{name}: {type(value).__name__}"
        elif issubclass(value, Exception):
            yield f"class {name}({', '.join(base.__name__ for base in value.__bases__)})"
        elif issubclass(value, dict):
            yield section(f"keys of {name}", sorted(get_type_hints(value)))
        else:
            yield section(f"class {name}", members(value))


def parser_of(command):
    parse = mock.patch.object(
        argparse.ArgumentParser, "parse_known_intermixed_args", autospec=True, side_effect=SystemExit
    )
    with parse as spy, pytest.raises(SystemExit):
        main([command])
    return spy.call_args.args[0]


def argument(action):
    value = "|".join(action.choices) if action.choices else action.metavar
    parts = [", ".join(action.option_strings), value if action.nargs != 0 else None]
    if action.nargs == "*" or isinstance(action, argparse._AppendAction):
        parts.append("...")
    # The parser leaves the defaults of the crawl's options to the settings.
    default = OPTIONS[action.dest].default if action.default is argparse.SUPPRESS else action.default
    is_required = action.required and action.nargs != "*"
    parts.append("(required)" if is_required else f"= {default!r}".replace(fastcrawl.__version__, "VERSION"))
    return " ".join(filter(None, parts))


def commands():
    arguments = {
        command: [argument(action) for action in parser_of(command)._actions if action.dest != "help"]
        for command in COMMANDS
    }
    of_run = [line for line in arguments["run"] if line.startswith("--")]
    for command, lines in arguments.items():
        if command != "run" and set(of_run) <= set(lines):
            lines = [line for line in lines if line not in of_run] + ["every flag of run"]
        yield section(f"fastcrawl {command}", lines)


def crawl_and_recrawl(serve, crawl):
    """Makes a job in ./crawl with items, links and a change. Gives the metrics that its crawl served."""
    port = free_port()
    metrics = []

    def scrape():
        text = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=10).text
        return re.findall(r"^# TYPE (\w+ \w+)", text, re.MULTILINE)

    def route(hit):
        if hit.target != "/":
            return reply(status=404)
        if metrics:
            return links("/missing", head="<h1>Another heading</h1>")
        # Holding back this page keeps the crawl running until it has published its metrics.
        metrics.extend(wait_until(scrape, 20))
        return links("/missing", head="<h1>A heading</h1>")

    crawl(serve(route).url, select="heading=h1", check_links=True, metrics_port=port)
    fastcrawl.recrawl(all=True)
    return metrics


def json_keys(document):
    """Also lists the keys of the parts of a status whose keys are fixed."""
    for key, value in document.items():
        yield key
        if key in ("dedup", "checkpoints"):
            yield from (f"{key}.{inner}" for inner in value)
        elif key == "domains":
            yield from (f"{key}[].{inner}" for inner in value[0])


def outputs(capsys):
    def output_of(command):
        capsys.readouterr()
        assert main(command.split()) == 0
        return capsys.readouterr().out.removeprefix("\ufeff")

    for flags in EXPORTS:
        command = f"export {flags}".strip()
        columns = next(csv.reader(output_of(f"{command} --format csv").splitlines()))
        row = json.loads(output_of(command).splitlines()[0])
        usage_columns = [f"usage_{key}" for key in row.pop("usage", ())]
        assert sorted([*row, *usage_columns]) == sorted(columns)
        yield section(f"columns of {command}", columns)
    for command in ("status --json", "bench dedup --json --urls 1 --dedup exact"):
        title = command.partition(" --urls")[0]
        yield section(f"keys of {title}", json_keys(json.loads(output_of(command))))


def test_the_public_surface_is_that_of_the_snapshot(serve, crawl, capsys):
    metrics = section("Prometheus metrics", crawl_and_recrawl(serve, crawl))
    attributes = section(
        "attributes of a Job", (name for name in vars(fastcrawl.Job("crawl")) if name[0] != "_")
    )
    surface = "\n\n".join([*python_names(), attributes, *commands(), *outputs(capsys), metrics]) + "\n"
    if os.environ.get("UPDATE_SNAPSHOT"):
        SNAPSHOT.write_text(surface)
    assert surface == SNAPSHOT.read_text(), "if the change is meant, run this test with UPDATE_SNAPSHOT=1"


@pytest.mark.parametrize(("module", "names"), RELEASED_IMPORTS.items(), ids=RELEASED_IMPORTS)
def test_released_names_import_from_where_they_did(module, names):
    for name in names.split():
        assert getattr(importlib.import_module(module), name) is getattr(fastcrawl, name)


def test_the_released_entry_point_runs_the_command(capsys):
    assert importlib.import_module("fastcrawl.cli.main").main(["--version"]) == 0
    assert capsys.readouterr().out == f"fastcrawl {fastcrawl.__version__}\n"
