"""WARC records as other tools write them, byte by byte, and a job's pages as an import has left them."""

import base64
import gzip
import hashlib
import itertools
from pathlib import Path

import fastcrawl
from support.command import fastcrawl_in_process
from support.server import reply

SITE = "https://site.example"
_ids = itertools.count()


def sha1(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def record(kind, url, block, day=1, version="1.1", **fields):
    """A keyword such as `refers_to_date` is the field WARC-Refers-To-Date. None leaves a field out."""
    url = SITE + url if url.startswith("/") else url
    own = {"type": kind, "record_id": f"<urn:test:{next(_ids)}>", "target_uri": url}
    own |= {"date": f"2020-01-{day:02}T12:00:00Z", "block_digest": sha1(block)}
    plain = {
        "Content-Type": fields.pop("content_type", None),
        "Content-Length": fields.pop("length", len(block)),
    }
    named = {
        f"WARC-{name.replace('_', '-').title()}": value for name, value in (own | fields).items()
    } | plain
    lines = "".join(f"{name}: {value}\r\n" for name, value in named.items() if value is not None)
    return f"WARC/{version}\r\n{lines}\r\n".encode() + block + b"\r\n\r\n"


def html(text):
    return f"<title>{text}</title><main><p>This page is about {text}, and says so in a sentence.</p></main>"


def page(url, text=None, day=1, **fields):
    return record("response", url, reply(html(text or url)), day, **fields)


def write(name, *records):
    """A name that ends in .gz gets a gzip member for each record. Returns the offset of each."""
    members = [gzip.compress(each, mtime=0) if name.endswith(".gz") else each for each in records]
    Path(name).write_bytes(b"".join(members))
    return list(itertools.accumulate(map(len, members), initial=0))


def imported(*records, job="crawl"):
    write("one.warc.gz", *records)
    return fastcrawl.import_archives("one.warc.gz", job=job)


def titles(job="crawl"):
    return {each.url.removeprefix(SITE): each.title for each in fastcrawl.Job(job).records()}


def shown(url, *options, job="crawl"):
    return fastcrawl_in_process("show", job, SITE + url if url.startswith("/") else url, *options).stdout
