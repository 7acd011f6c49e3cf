"""Serves a job's archive with pywb, which has an environment of its own because it pins old libraries."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from support.archive import files_of
from support.cluster import free_port
from support.command import is_listening, wait_until
from support.shared import ROOT, require

TOOLS = ROOT / ".venv" / "replay" / "bin"


@contextlib.contextmanager
def replaying(job, *, uses_our_index=False, wacz=None):
    """Gives the URL that precedes a modifier such as id_, a slash and an archived URL."""
    require((TOOLS / "wayback").exists(), "pywb; run `make .venv/replay/made`")
    files = [path.absolute() for path in files_of(job.path)]
    subprocess.run([TOOLS / "wb-manager", "init", "site"], check=True, capture_output=True)
    if wacz:
        subprocess.run(
            [TOOLS / "wb-manager", "add", "--unpack-wacz", "site", wacz], check=True, capture_output=True
        )
    elif uses_our_index:
        job.export("collections/site/indexes/index.cdxj")
        for file in files:
            shutil.copy(file, Path("collections/site/archive"))
    else:
        subprocess.run([TOOLS / "wb-manager", "add", "site", *files], check=True, capture_output=True)
    port = free_port()
    with subprocess.Popen([TOOLS / "wayback", "--bind", "127.0.0.1", "--port", str(port)]) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/site/2"
        finally:
            server.kill()
