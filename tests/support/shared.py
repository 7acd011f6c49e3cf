"""Public conformance data. It is not part of the project; CONTRIBUTING.md says where it comes from."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CONFORMANCE = Path(os.environ.get("FASTCRAWL_CONFORMANCE") or ROOT.parent / "shared" / "conformance")


def conformance(name):
    if not (path := CONFORMANCE / name).exists():
        pytest.skip(f"{name} is not in {CONFORMANCE}; set FASTCRAWL_CONFORMANCE")
    return path


def require(is_there, what):
    """Skips a test that lacks a program. In CI, which installs them all, it fails instead."""
    if not is_there:
        (pytest.fail if os.environ.get("FASTCRAWL_CI") else pytest.skip)(f"needs {what}")
