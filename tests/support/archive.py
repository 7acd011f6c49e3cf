"""A job's archive, as another project's reader sees it."""

import base64
import gzip
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from warcio.archiveiterator import ArchiveIterator


class Stored(NamedTuple):
    kind: str
    url: str
    fields: dict
    headers: dict
    payload: bytes


def files_of(job="crawl"):
    return sorted(Path(job, "warc").iterdir())


def stored(job="crawl"):
    records = []
    for path in files_of(job):
        with path.open("rb") as file:
            for record in ArchiveIterator(file):
                fields = dict(record.rec_headers.headers)
                headers = {name.lower(): value for name, value in getattr(record.http_headers, "headers", ())}
                records.append(
                    Stored(
                        record.rec_type,
                        fields.get("WARC-Target-URI"),
                        fields,
                        headers,
                        record.raw_stream.read(),
                    )
                )
    return records


def unpacked(job="crawl"):
    return b"".join(gzip.decompress(path.read_bytes()) for path in files_of(job))


def holders_of(secret, job):
    """The files of a job that hold a secret, as it is or as a Basic login. The archive is unpacked."""
    contents = {path.name: path.read_bytes() for path in job.path.iterdir() if path.is_file()}
    contents["warc"] = unpacked(job.path)
    assert b"WARC-Type: request" in contents["warc"]
    forms = secret, base64.b64encode(b"me:" + secret)
    return [name for name, content in contents.items() if any(form in content for form in forms)]


def assert_is_sound(job="crawl"):
    subprocess.run(["gzip", "-t", *files_of(job)], check=True)
    subprocess.run([Path(sys.executable).with_name("warcio"), "check", *files_of(job)], check=True)
