"""The entry point of a submitted job. It must run on any Python 3, to report that the version is wrong."""

import importlib.util
import io
import json
import os
import platform
import subprocess
import sys
import zipfile

MANIFEST = "fastcrawl-manifest.json"
"""The crawl's options. They may hold secrets, so they come in a package of their own."""
PLATFORM = "fastcrawl-platform.json"
"""The Python and the platform that the bundle was built for."""
_TAKE_PACKAGE = "fastcrawl/_engine/ray/take_package.py"


def describe() -> "dict[str, str]":
    """What must be equal on the submitting machine and on the cluster, for compiled modules to load."""
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "platform": sys.platform + " " + platform.machine(),
    }


def main(manifest_uri: str) -> int:
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    has_ray = importlib.util.find_spec("ray") is not None
    # This comes first, so that the secrets leave the cluster's store even if the crawl cannot run.
    package = _take_package(manifest_uri) if has_ray else b""
    with open(PLATFORM) as file:
        built_for = json.load(file)
    for name, here in describe().items():
        if built_for[name] != here:
            message = (
                "fastcrawl: the cluster's {0} is {1}, and the package was built for {2}; submit from {1}."
            )
            sys.exit(message.format(name, here, built_for[name]))
    try:
        __import__("fastcrawl")
    except ImportError as error:
        sys.exit("fastcrawl: the compiled core does not load on the cluster's platform: " + str(error))
    if not has_ray:
        sys.exit(
            "fastcrawl: " + sys.executable + " has no Ray; put Ray's own Python first on the head's PATH."
        )
    if not package:
        sys.exit("fastcrawl: the crawl's options cannot be read from the cluster; submit it again.")
    from fastcrawl.cli.main import report_errors

    return report_errors(lambda: _run(package))


def _take_package(uri: str) -> bytes:
    """Takes a package from the cluster, in another process, or a crawl would use that Ray as its own."""
    reading_end, writing_end = os.pipe()
    command = [sys.executable, _TAKE_PACKAGE, uri, str(writing_end)]
    with subprocess.Popen(command, pass_fds=[writing_end]), open(reading_end, "rb") as pipe:
        os.close(writing_end)
        return pipe.read()


def _run(package: bytes) -> int:
    from fastcrawl._settings.sources import read_options
    from fastcrawl.cli._submit import run_on_cluster

    with zipfile.ZipFile(io.BytesIO(package)) as members:
        files = {name: members.read(name) for name in members.namelist()}
    manifest = json.loads(files.pop(MANIFEST))
    given = read_options(manifest["options"])
    return run_on_cluster(given, files, manifest["revisit"], manifest["jobs"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
