"""What is checked before a job is created or read."""

import sqlite3

import pytest

from fastcrawl.cli.main import main


@pytest.mark.parametrize("arguments", [["run", "http://127.0.0.1:9/"], ["status"], ["export"]])
def test_an_old_sqlite_is_refused_before_anything_is_written(arguments, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    assert main(arguments) == 1
    assert "has SQLite 3.34.1, and fastcrawl needs 3.35 or later" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
