"""Reads from a job what the tests judge it by."""

import contextlib
import sqlite3


def items_of(job):
    return [record.data for record in job.records() if record.data]


def skipped_urls(job):
    """The reason for each URL that was not fetched."""
    with contextlib.closing(sqlite3.connect(job.path / "pages.sqlite")) as database:
        return dict(database.execute("SELECT url, reason FROM skipped"))
