"""The entry point of a submitted job. It must run on any Python 3, to say that it is the wrong one."""

import importlib.util
import json
import os
import platform
import sys

ORDER = "fastcrawl-order.json"


def describe() -> "dict[str, str]":
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "platform": sys.platform + " " + platform.machine(),
    }


def main() -> int:
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    with open(ORDER) as file:
        order = json.load(file)
    for name, here in describe().items():
        if order["built_for"][name] != here:
            words = "fastcrawl: the cluster's {0} is {1}, and the package was built for {2}; submit from {1}."
            sys.exit(words.format(name, here, order["built_for"][name]))
    try:
        __import__("fastcrawl")
    except ImportError as error:
        sys.exit("fastcrawl: the compiled core does not load on the cluster's platform: " + str(error))
    if importlib.util.find_spec("ray") is None:
        sys.exit(
            "fastcrawl: " + sys.executable + " has no Ray; put Ray's own Python first on the head's PATH."
        )
    from fastcrawl._settings.sources import read_options
    from fastcrawl.cli._run import crawl
    from fastcrawl.cli.main import guarded

    return guarded(lambda: crawl(read_options(order["options"]), order["revisit"]))


if __name__ == "__main__":
    sys.exit(main())
