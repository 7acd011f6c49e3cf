"""Admits seeds. Those of a long list are admitted while the crawl runs, from a copy in the job folder."""

import hashlib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._inputs.lines import blocks
from fastcrawl._inputs.seeds import Seed, is_named_as_table, read_seeds
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._store.admission import request_options
from fastcrawl._store.admission.links import LinkAdmission

SEEDS_PER_BATCH = 8192
BAD_LINES_KEPT = 10
"""The summary of a run names so many of the bad lines that were read while it ran."""
LIST_FILE, TABLE_FILE = FILES = "unread-seeds.txt", "unread-seeds.csv"
_AS_SEEDS = Links(packed=b"", depth=0, referrer=None)
_MAY_BE_USERINFO = re.compile(rb"(?://|:)[^/:\s]*@")


def admit(catalog: Catalog, admission: LinkAdmission, seeds: Sequence[Seed]) -> None:
    """Journals one batch. The seeds must be valid, and have no passwords."""
    catalog.scope.add_seed_origins({_core.origin_of(seed.url) for seed in seeds})
    batch = Batch()
    for is_bare, group in itertools.groupby(seeds, lambda seed: seed.is_bare):
        urls = [seed.url for seed in group]
        admission.widen_scope(urls)
        kind = Kind.BARE_SEED if is_bare else Kind.PAGE
        admission.admit(_AS_SEEDS._replace(packed=admission.rules.pack(urls), kind=kind), batch)
        admission.aliases.set_seeds_apart(urls, batch)
    catalog.journal.append(batch)


def admit_requests(
    catalog: Catalog, admission: LinkAdmission, seeds: Sequence[tuple[str, RequestOptions]]
) -> None:
    """Like `admit`, for the seeds that are more than a URL."""
    urls = [url for url, _ in seeds]
    catalog.scope.add_seed_origins(set(map(_core.origin_of, urls)))
    admission.widen_scope(urls)
    batch = Batch()
    links = (
        _AS_SEEDS._replace(packed=admission.rules.pack([url], options.key_space), options=options)
        for url, options in seeds
    )
    request_options.admit_all(catalog, admission, links, batch)
    catalog.journal.append(batch)


def skip_invalid(catalog: Catalog, seed: Seed) -> None:
    text = (seed.url[:200] or f"line {seed.line}").encode(errors="replace")
    key = hashlib.blake2b(text, digest_size=16).digest()
    catalog.skipped.add_links([(key, text.decode(), SkipReason.INVALID_URL, 0, None)])


class _Position(NamedTuple):
    """How far a long list has been read. The job stores it as a list."""

    file: str
    column: str | None
    line: int
    """The last line that has been read."""
    lines: int


class LongSeedList:
    """Reads a long list of seeds in parts, within the caller's transaction. A job has at most one."""

    def __init__(self, catalog: Catalog, admission: LinkAdmission) -> None:
        self._catalog = catalog
        self._admission = admission
        stored = catalog.meta.get("unread_seeds", None)
        self._position = _Position(*stored) if stored else None
        self._seeds: Iterator[Seed] | None = None

    @property
    def lines_left(self) -> int:
        return max(1, self._position.lines - self._position.line) if self._position else 0

    def begin(self, path: str, column: str | None, after_line: int) -> bool:
        """Copies a file, of which the first lines have been admitted.

        Gives False if it must be read at once instead: a password is never stored, and a file that is not
        in UTF-8 may have to be refused.
        """
        folder, name = self._catalog.folder, TABLE_FILE if is_named_as_table(path) else LIST_FILE
        folder.write(name, b"")
        lines = 0
        for block in blocks(path):
            if (b"@" in block and _MAY_BE_USERINFO.search(block)) or block.decode(
                errors="ignore"
            ).encode() != block:
                folder.remove(name)
                return False
            folder.write(name, block, append=True)
            lines += block.count(b"\n")
        folder.sync(name)
        folder.sync()
        self._catalog.meta.set("bad_seed_lines", [])
        self._save(_Position(name, column, after_line, lines))
        return True

    def admit_more(self) -> None:
        if not (position := self._position):
            return
        if self._seeds is None:
            path = str(self._catalog.folder.path / position.file)
            # The warnings about the file's layout were given when its first lines were read.
            self._seeds = read_seeds(path, position.column, lambda _: None, position.line)
        seeds = list(itertools.islice(self._seeds, SEEDS_PER_BATCH))
        valid = [seed for seed in seeds if not seed.error]
        admit(self._catalog, self._admission, valid)
        invalid = [seed for seed in seeds if seed.error]
        for seed in invalid:
            skip_invalid(self._catalog, seed)
        if invalid:
            lines = [*self._catalog.meta.get("bad_seed_lines", []), *(seed.line for seed in invalid)]
            self._catalog.meta.set("bad_seed_lines", lines[:BAD_LINES_KEPT])
        self._save(position._replace(line=seeds[-1].line) if len(seeds) == SEEDS_PER_BATCH else None)

    def after_commit(self) -> None:
        if self._seeds and not self._position:
            self._seeds = None
            for name in FILES:
                self._catalog.folder.remove(name)

    def _save(self, position: _Position | None) -> None:
        self._position = position
        self._catalog.meta.set("unread_seeds", position)
