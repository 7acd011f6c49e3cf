"""A job's archive, as another project's reader sees it."""

import base64
import gzip
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from obstore.store import S3Store
from warcio.archiveiterator import ArchiveIterator

from fastcrawl._archive.archive import bucket_of, label_of
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._model import site_captures
from support.report import packed_columns


class Stored(NamedTuple):
    kind: str
    url: str
    fields: dict
    headers: dict
    payload: bytes


def files_of(job="crawl"):
    """Those in a bucket are downloaded."""
    with Catalog.reading(Folder(job)) as catalog:
        url, name = bucket_of(catalog), label_of(catalog).name
    if not url:
        return sorted(Path(job, "warc").iterdir())
    store = S3Store.from_url(f"{url}/{name}", client_options={"allow_http": True})
    folder = Path(tempfile.mkdtemp(dir="."))
    for each in store.list().collect():
        (folder / each["path"]).write_bytes(store.get(each["path"]).bytes())
    return sorted(folder.iterdir())


def stored(job="crawl"):
    """All but the exchanges of robots.txt and tdmrep.json, which have no record in the job."""
    of_sites = _site_captures(job)
    return [each for each in _all_stored(job) if (each.url, each.fields["WARC-Date"]) not in of_sites]


def site_files(job="crawl"):
    """The responses and requests that `stored` leaves out."""
    of_sites = _site_captures(job)
    return [each for each in _all_stored(job) if (each.url, each.fields["WARC-Date"]) in of_sites]


def _site_captures(job):
    with Catalog.reading(Folder(job)) as catalog:
        rows = list(catalog.captures.all())
    return {(row.url, row.date) for row in rows if (row.payload_hash or b"").startswith(site_captures.MARKER)}


def _all_stored(job):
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


def files_holding(*texts, job="crawl"):
    """Each of the job's files and objects that holds one of the texts, with that text."""
    found = []
    for path in {*filter(Path.is_file, Path(job).rglob("*")), *files_of(job)}:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if path.name == "report.html":
            content += str(packed_columns(path)).encode()
        found += (f"{path}: {text}" for text in texts if text.encode() in content)
    return found


def assert_is_sound(job="crawl"):
    subprocess.run(["gzip", "-t", *files_of(job)], check=True)
    subprocess.run([Path(sys.executable).with_name("warcio"), "check", *files_of(job)], check=True)
