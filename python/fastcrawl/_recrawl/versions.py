"""`show` and `diff`: the stored versions of a page, and what changed between two of them."""

import contextlib
import itertools
import json
from collections.abc import Iterable, Iterator

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Moment
from fastcrawl._catalog.exports import ArchivedResponse
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.redirects import walk
from fastcrawl._catalog.versions import Version
from fastcrawl._content.html_page import Template
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.parser import agent_name
from fastcrawl._files.temporary import Scratch, ScratchSet
from fastcrawl._inputs.seeds import fetch_url
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.archived import ArchivedPages, require_bodies
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.workers import on_threads
from fastcrawl._model.reasons import VisitOutcome
from fastcrawl._model.routes import without_route
from fastcrawl._recrawl.appearance import Appearance
from fastcrawl._recrawl.comparison import TemplatePair, changed_pages, learn_templates, moment_of
from fastcrawl.errors import FastcrawlError

PAGES_PER_QUERY = 2000
MIN_SIZE_LIMIT = 1_000_000_000
"""The size of an earlier version is not kept, so a compressed one may grow to this."""


class History:
    """The stored versions of one job's pages."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        settings = saved_settings.settings_of(catalog)
        self._rules = settings.rules("any")
        self._pages = ArchivedPages(catalog, agent_name(settings))

    def version(self, url: str, at: str | None) -> Version:
        """The latest version up to a time, at the end of the URL's redirects. It raises if there is none."""
        *_, last = walk(fetch_url(url), lambda each: self.version_of(each, at), self._target_of)
        return last

    def version_of(self, url: str, at: str | None) -> Version:
        """Like `version`, for this very URL even if it redirects."""
        of_site_file = self._catalog.versions.of_site_file(fetch_url(url))
        is_site_file = of_site_file and not self._find_page(url)
        versions = of_site_file if is_site_file else self._catalog.versions.of([self._page(url)])[0]
        if not versions:
            raise self._lacks("the archive has no response", url)
        if not (until_then := [each for each in versions if at is None or each.date <= at]):
            raise FastcrawlError(f"the first version of {url} is from {versions[0].date}.")
        return until_then[-1]

    def body(self, version: Version, *, as_served: bool = False) -> Body:
        """Reads a version. Unless it is asked for as it was served, its DOM takes the place of its body."""
        places = version.place, version.payload_place, None if as_served else version.dom_place
        return self._pages.body(ArchivedResponse(version.url, MIN_SIZE_LIMIT, *places))

    def latest_body(self, url: str) -> Body:
        """Reads a page as it was last fetched, at the end of its redirects."""
        require_bodies(self._catalog)
        return self.body(self.version(url, None))

    def diff(self, url: str | None, since: str | None) -> Iterator[str]:
        """The lines of a unified diff. Without a URL, it covers the pages that have changed."""
        catalog = self._catalog
        page = self._page(url) if url else None
        if page and not since:
            moment = catalog.changes.last_change(page.key) or Moment(catalog.recrawls.latest().number)
        else:
            moment = Moment(time=since) if page else moment_of(catalog, since)
        with ScratchSet() as urls, ScratchSet() as keys:
            for key, changed_url, _ in changed_pages(catalog, moment, on_threads):
                if not page or key == page.key:
                    urls.update([changed_url])
                    keys.update([key.hex()])
            for lines in self.diffs(map(bytes.fromhex, keys), urls, moment):
                yield from lines

    def diffs(self, keys: Iterable[bytes], urls: Iterable[str], moment: Moment) -> Iterator[list[str]]:
        """The diff of each page since a moment. `urls` are those of the same pages, in any order."""
        before = moment.time or self._catalog.recrawls.latest().began_at
        with learn_templates(self._catalog.as_of(moment), self._catalog, urls, on_threads) as templates:
            for page, versions in self._with_versions(keys):
                yield self._diff_since(page, versions, before, templates)

    def changes(self, since: str) -> Iterator[tuple[StoredPage, VisitOutcome, list[str] | None]]:
        """Each page that is new, changed or gone since a time, with its diff if the archive can give one."""
        catalog, moment = self._catalog, Moment(time=since)
        with Scratch("CREATE TABLE changed (key BLOB UNIQUE, url TEXT, change TEXT)") as changed:
            found = changed_pages(catalog, moment, on_threads)
            changed.db.executemany("INSERT OR IGNORE INTO changed VALUES (?, ?, ?)", found)
            urls = (url for (url,) in changed.db.execute("SELECT url FROM changed"))
            keys = (key for (key,) in changed.db.execute("SELECT key FROM changed ORDER BY rowid"))
            with learn_templates(catalog.as_of(moment), catalog, urls, on_threads) as templates:
                for page, versions in self._with_versions(keys):
                    change = VisitOutcome(changed.value("SELECT change FROM changed WHERE key = ?", page.key))
                    try:
                        diff = self._diff_since(page, versions, since, templates)
                    except FastcrawlError:
                        diff = None
                    yield page, change, diff

    def _with_versions(self, keys: Iterable[bytes]) -> Iterator[tuple[StoredPage, list[Version]]]:
        pages = filter(None, map(self._catalog.pages.get, keys))
        while some := list(itertools.islice(pages, PAGES_PER_QUERY)):
            yield from zip(some, self._catalog.versions.of(some), strict=True)

    def _target_of(self, version: Version) -> str | None:
        if 300 <= version.status < 400:
            with contextlib.suppress(ValueError):
                return response_headers.location(self.body(version).response, version.url)
        return None

    def _diff_since(
        self, page: StoredPage, versions: list[Version], time: str, templates: TemplatePair
    ) -> list[str]:
        if not versions and page.body == "no_bodies":
            raise self._lacks("the archive has no response", page.url)
        if not versions:
            return _diff_of_record(page)
        old = next((each for each in reversed(versions) if each.date < time), None)
        new = versions[-1]
        old_template, new_template = templates.of(new.url)
        old_content, old_fields = self._lines(old, old_template)
        new_content, new_fields = self._lines(new, new_template)
        dates = old.date if old else "", new.date
        lines = _unified_diff(old_content, new_content, new.url, dates)
        if (old_fields and new_fields) or not lines:
            lines += _unified_diff(old_fields, new_fields, f"{new.url} (metadata)", dates)
        if old is None or old.items is not None:
            lines += _unified_diff(_items(old), _items(new), f"{new.url} (items)", dates)
        is_in_record_only = old is new or page.extract_error
        return lines or (_diff_of_record(page) if is_in_record_only else [])

    def _lines(self, version: Version | None, template: Template | None) -> tuple[list[str], list[str]]:
        if version is None:
            return [], []
        appearance = Appearance.of(self.body(version), template, version.date)
        return appearance.content, appearance.fields

    def _page(self, url: str) -> StoredPage:
        if page := self._find_page(url):
            return page
        raise self._lacks("the job has no record", fetch_url(url))

    def _find_page(self, url: str) -> StoredPage | None:
        url = fetch_url(url)
        pages = self._catalog.pages
        keys = (
            self._catalog.key_of(self._rules, url),
            self._catalog.key_of(self._rules, without_route(url)),
            *(key for *_, key in pages.other_methods(url)),
        )
        return next(filter(None, map(pages.get, keys)), None)

    def _lacks(self, what: str, url: str) -> FastcrawlError:
        explain = Commands.of(self._catalog).on_job("explain", url)
        return FastcrawlError(f"{what} of {url}. To see why: {explain}")


def _unified_diff(old: list[str], new: list[str], name: str, dates: tuple[str, str]) -> list[str]:
    """The lines of a unified diff of two versions. A version that does not exist has an empty date."""
    if not (hunks := _core.diff_hunks(old, new)):
        return []
    old_label, new_label = (f"{name}\t{date}" if date else name for date in dates)
    return [f"--- {old_label}", f"+++ {new_label}", *hunks]


def _diff_of_record(page: StoredPage) -> list[str]:
    """Shows a change that the archive does not, such as that of a file which is not downloaded."""
    names = ("status", "etag", "modified", "extract_error")
    fields = {name: getattr(page, name) for name in names} | {"noindex": bool(page.noindex)}
    lines = [f"{name}: {json.dumps(value)}" for name, value in fields.items() if value]
    return _unified_diff([], lines, f"{page.url} (record)", ("", page.fetched_at))


def _items(version: Version | None) -> list[str]:
    items = json.loads(version.items or "null") if version else None
    return [] if items is None else json.dumps(items, indent=1, ensure_ascii=False).splitlines()
