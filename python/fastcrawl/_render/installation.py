"""Finds the browser, and says how to get one if there is none."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from fastcrawl._render.program import prepared
from fastcrawl.errors import UsageError

_HEADLESS_SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")
_FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def find_browser(given: str | None) -> str:
    """Gives the path of the program. Raises UsageError if it or Playwright is missing."""
    if not importlib.util.find_spec("playwright"):
        raise UsageError("--render needs Playwright: pip install playwright")
    if given:
        if not (path := shutil.which(given)):
            raise UsageError(f"--browser {given} is not a program.")
        return os.path.abspath(path)
    on_path = filter(None, map(shutil.which, _HEADLESS_SHELLS + _FULL_BROWSERS))
    if found := _playwrights_own() or next(on_path, None):
        return found
    raise UsageError(
        f"--render needs a browser. Get one with `{sys.executable} -m playwright install --with-deps "
        "chromium-headless-shell` or `apt install chromium-headless-shell`, or name one with --browser."
    )


def check_browser(given: str | None) -> None:
    """Finds the browser and runs it as a crawl would, which shows for example that a library is missing."""
    path = find_browser(given)
    try:
        with prepared(path) as program, program.launch() as launch:
            done = subprocess.run(
                [launch.executable, "--version"],
                env=launch.environment,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=60,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"the browser {path} does not start: {error}") from None
    if done.returncode or not any(name in done.stdout for name in ("Chrom", "Edge")):
        said = (done.stderr or done.stdout).strip().rpartition("\n")[2][:200] or "it gives no version"
        whose = " for the user nobody, as whom root runs it" if program.user else ""
        raise UsageError(
            f"the browser {path} is no working Chromium{whose}: {said}. Name another with --browser."
        )


def _playwrights_own() -> str | None:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path(cache, "ms-playwright"))
    programs = [
        path for name in _HEADLESS_SHELLS for path in folder.glob(f"chromium_headless_shell-*/*/{name}")
    ]
    return str(max(programs)) if programs else None
