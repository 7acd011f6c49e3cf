"""The part of `--indexable` that compares pages: one is left out only for another that is in the export."""

import pickle
from collections.abc import Iterable, Iterator
from operator import itemgetter

from fastcrawl import _core
from fastcrawl._catalog.redirects import walk
from fastcrawl._export.records import LeftOut, Output
from fastcrawl._files.temporary import Scratch
from fastcrawl._model.request import MAX_REDIRECTS
from fastcrawl._model.routes import route_in

_TABLES = """
    CREATE TABLE pages (id INTEGER PRIMARY KEY, url TEXT, is_copy INTEGER, canonical INTEGER, output BLOB);
    CREATE INDEX pages_by_url ON pages (url);
    CREATE INDEX pages_by_canonical ON pages (canonical) WHERE canonical IS NOT NULL;
    CREATE TABLE addresses (url TEXT, normal_form TEXT, page INTEGER, location TEXT);
    CREATE INDEX addresses_by_normal_form ON addresses (normal_form);"""


def with_duplicates_left_out(outputs: Iterable[Output]) -> Iterator[Output]:
    """Marks the copies and the pages that are canonical elsewhere. Those that may be either come last."""
    with _Pages(_TABLES) as pages:
        for output in outputs:
            if not pages.add(output):
                yield output
        pages.resolve_canonicals()
        for page, output in pages.waiting():
            left_out = pages.why_left_out(page, output.row["duplicate_of"])
            yield output._replace(content=output.content._replace(left_out=left_out))


class _Pages(Scratch):
    """The pages that nothing else leaves out, and the redirects."""

    def add(self, output: Output) -> bool:
        """Adds a record, and gives whether it has to wait until all the others are known."""
        row, canonical = output.row, output.content.canonical
        if output.content.left_out:
            if row["location"] and row["method"] == "GET":
                self._add_address(row["url"], None, row["location"])
            return False
        own_urls = dict.fromkeys(filter(None, (row["url"], row["location"])))
        waits = bool(row["duplicate_of"] or (canonical and canonical not in own_urls))
        values = row["url"], bool(row["duplicate_of"]), pickle.dumps(output) if waits else None
        page = self.db.execute("INSERT INTO pages VALUES (NULL, ?, ?, NULL, ?)", values).lastrowid
        if row["method"] == "GET":
            for url in own_urls:
                self._add_address(url, page, None)
        return waits

    def waiting(self) -> Iterator[tuple[int, Output]]:
        query = "SELECT id, output FROM pages WHERE output IS NOT NULL ORDER BY id"
        return ((page, pickle.loads(output)) for page, output in self.db.execute(query))

    def resolve_canonicals(self) -> None:
        for page, output in self.waiting():
            if (target := self._page_at(output.content.canonical)) not in (None, page):
                self.db.execute("UPDATE pages SET canonical = ? WHERE id = ?", (target, page))

    def why_left_out(self, page: int, original_url: str | None) -> LeftOut | None:
        if self._yields_to_canonical(page):
            return LeftOut.CANONICAL
        # A copy stays if another page is left out for it, as when the crawl met a variant first.
        is_canonical = self.value("SELECT 1 FROM pages WHERE canonical = ?", page)
        has_original = self.value("SELECT 1 FROM pages WHERE url = ? AND NOT is_copy", original_url)
        return LeftOut.COPY if has_original and not is_canonical else None

    def _yields_to_canonical(self, page: int) -> bool:
        """Whether its canonical stays. The end of a chain stays, and so do all the pages of a loop."""
        query = "SELECT canonical FROM pages WHERE id = ?"
        chain = list(walk(page, int, lambda each: self.value(query, each)))
        if len(chain) <= MAX_REDIRECTS:
            return (len(chain) - 1) % 2 == 1
        steps_to_loop = next((steps for steps, each in enumerate(chain) if chain.count(each) > 1), 0)
        return steps_to_loop % 2 == 1

    def _add_address(self, url: str, page: int | None, location: str | None) -> None:
        if normal_form := _normal_form(url):
            self.db.execute("INSERT INTO addresses VALUES (?, ?, ?, ?)", (url, normal_form, page, location))

    def _page_at(self, url: str | None) -> int | None:
        """The page at the end of a URL's redirects. Another spelling will do if the job lacks that one."""
        query = "SELECT page, location FROM addresses WHERE normal_form = ? ORDER BY url != ?, url LIMIT 1"
        hops = walk(url, lambda at: self.db.execute(query, (_normal_form(at), at)).fetchone(), itemgetter(1))
        return next((page for page, _ in hops if page), None)


def _normal_form(url: str) -> str | None:
    """Normalizes a URL, and keeps its route. A page can name any text as its canonical, which gives None."""
    try:
        return _core.normalize(url) + route_in(url)
    except ValueError:
        return None
