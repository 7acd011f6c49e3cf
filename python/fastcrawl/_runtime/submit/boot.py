"""The entry point of a submitted job. It must run on any Python 3, to report that the version is wrong."""

import importlib.util
import json
import os
import platform
import sys

MANIFEST = "fastcrawl-manifest.json"
"""The bundle's manifest: the crawl's options, and the Python and platform that it was built for."""


def describe() -> "dict[str, str]":
    """What must be equal on the submitting machine and on the cluster, for compiled modules to load."""
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "platform": sys.platform + " " + platform.machine(),
    }


def main() -> int:
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    with open(MANIFEST) as file:
        manifest = json.load(file)
    for name, here in describe().items():
        if manifest["built_for"][name] != here:
            message = (
                "fastcrawl: the cluster's {0} is {1}, and the package was built for {2}; submit from {1}."
            )
            sys.exit(message.format(name, here, manifest["built_for"][name]))
    try:
        __import__("fastcrawl")
    except ImportError as error:
        sys.exit("fastcrawl: the compiled core does not load on the cluster's platform: " + str(error))
    if importlib.util.find_spec("ray") is None:
        sys.exit(
            "fastcrawl: " + sys.executable + " has no Ray; put Ray's own Python first on the head's PATH."
        )
    from fastcrawl._settings.sources import read_options
    from fastcrawl.cli._run import run_crawl
    from fastcrawl.cli.main import report_errors

    if manifest["shards"]:
        from fastcrawl.cli._shards import run_shards

        options, revisit = manifest["options"], manifest["revisit"]
        return report_errors(lambda: run_shards(read_options(options), revisit, manifest["shards"]))
    return report_errors(lambda: run_crawl(read_options(manifest["options"]), manifest["revisit"]))


if __name__ == "__main__":
    sys.exit(main())
