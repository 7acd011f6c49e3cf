"""Temporary folders that a killed process leaves behind."""

import signal
import subprocess
import sys
from pathlib import Path

from fastcrawl._export.destination import replacing
from fastcrawl._files.temporary import MARKER, temporary_folder

KILLED_EXPORT = """
import os, signal
from fastcrawl._export.destination import replacing

with replacing("out.jsonl") as file:
    os.kill(os.getpid(), signal.SIGKILL)
"""


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_next_export_removes_what_a_killed_one_left(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_EXPORT]).returncode == -signal.SIGKILL
    assert [name[:11] for name in names_in(tmp_path)] == [".fastcrawl-"]
    with replacing("other.jsonl"):
        pass
    assert names_in(tmp_path) == ["other.jsonl"]


def test_nothing_else_is_removed(tmp_path):
    for name in ("fc-unmarked", "elsewhere"):
        Path(name).mkdir()
    Path("elsewhere", MARKER).touch()
    Path("fc-link").symlink_to("elsewhere")
    with temporary_folder(".", "fc-") as in_use, temporary_folder(".", "fc-"):
        assert Path(in_use).is_dir()
    assert names_in(tmp_path) == ["elsewhere", "fc-link", "fc-unmarked"]
    assert names_in(tmp_path / "elsewhere") == [MARKER]
