"""Writes the stored bodies of a job as files."""

import functools
import html
import posixpath
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from fastcrawl import _core
from fastcrawl._archive.archive import ArchiveDamage
from fastcrawl._catalog.exports import SUCCESSES, ArchivedResponse, Row
from fastcrawl._catalog.gaps import Lack
from fastcrawl._catalog.redirects import walk
from fastcrawl._export.destination import Upload
from fastcrawl._export.file_names import FileNames, host_folder, relative_href
from fastcrawl._export.folder import ExportFolder
from fastcrawl._export.mirror.modules import FOLDER
from fastcrawl._export.mirror.relinking import Relinker
from fastcrawl._export.records import Context, JobRecords
from fastcrawl._fetcher.parse import assets
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.scripts import is_javascript
from fastcrawl._files.outputs import job_that_uses
from fastcrawl._files.temporary import ScratchSet
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.saved_settings import settings_of
from fastcrawl._model.http import pieces_of

Stored = tuple[bytes, Row, ArchivedResponse]
"""A record whose whole body is in the archive, with its key."""


class Mirror:
    """The files of one job. All paths are relative to the root of the folder."""

    def __init__(
        self, job: JobRecords, folder: ExportFolder, upload: Upload | None, *, rewrites_links: bool
    ) -> None:
        self._catalog = job.catalog
        self._usage = job.usage
        self._losses = job.losses
        self._folder = folder
        self._upload = upload
        self._rules = settings_of(job.catalog).rules("any")
        self._pages = ArchivedPages(job.catalog)
        self._rewrites_links = rewrites_links
        self._names = FileNames(adds_endings=rewrites_links)
        self._refused_paths = ScratchSet()
        self._relinker = Relinker(self)
        self.path_of = functools.lru_cache(50_000)(self._follow)
        self.start_page: str | None = None
        """Once a mirror is written, the path of the file at which to begin."""

    def write(self, context: Context) -> None:
        """Writes all the files, and deletes those of earlier exports that are stale."""
        self._warn_of_missing_files(context.warn)
        has_lost_bodies = self._catalog.gaps.of(Lack.LOST_BODY).urls > 0
        with self._names as names, self._refused_paths:
            self._assign_names()
            for key, row, response in context.show_progress(self._stored(), "files", None):
                # A record has no path if a crawl has added it meanwhile.
                if not (path := names.path_of(key)):
                    continue
                if path in self._refused_paths:
                    self._folder.delete(path)
                    continue
                if job := job_that_uses(posixpath.join(self._folder.root, path)):
                    context.warn(f"{row['url']} was left out, since its path belongs to the job in {job}.")
                    continue
                try:
                    self._folder.write(path, self._content(path, row, response))
                    self._note_type(path, row)
                except ArchiveDamage as error:
                    self._losses.add(row["url"], str(error))
                    has_lost_bodies = True
            if self._rewrites_links:
                self._write_start_pages()
        # The file of an earlier export may be the last copy of a lost body.
        if not has_lost_bodies:
            self._folder.delete_stale()

    def read(self, path: str) -> Body | None:
        """Reads the response from which a file is made, unless the archive has lost it."""
        key = self._names.key_of(path)
        return self._pages.body_if_any(self._catalog.exports.response_of(key)) if key else None

    def add(self, path: str, content: bytes) -> str:
        """Writes a file that the site does not have, once, at this path or a like one. Gives the path."""
        key = f"added {path}".encode()
        if not (known := self._names.path_of(key)):
            known = self._names.assign_own(key, path)
            if not job_that_uses(posixpath.join(self._folder.root, known)):
                self._folder.write(known, [content])
        return known

    def _warn_of_missing_files(self, warn: Callable[[str], None]) -> None:
        run = Commands.of(self._catalog).run
        if self._rewrites_links and not settings_of(self._catalog).assets:
            lack = "the job has no images or styles, so the mirror loads them from the web"
            warn(f"{lack}. To get them: {run(assets=True)}")
        if left_out := sum(gap.urls for gap in self._catalog.gaps.left_out().values()):
            lack = f"{left_out:,} files were not downloaded, because of their types"
            warn(f"{lack}. To get them: {run(files=True)}")

    def _assign_names(self) -> None:
        """Names the refused pages too, so that no other file's path depends on the purpose."""
        names = self._names
        for _, _, response in self._stored():
            names.reserve_folders(response.url)
            if self._rewrites_links:
                names.reserve_folders(f"{_core.origin_of(response.url)}/{FOLDER}/")
        for key, row, response in self._stored():
            names.assign(key, response.url, row["content_type"])
            if self._usage.refuses(row):
                self._refused_paths.update(filter(None, [names.path_of(key)]))

    def _write_start_pages(self) -> None:
        """Writes an index.html that leads to the seed's page, for a host that has none and redirects."""
        for url, location in self._catalog.findings.seeds():
            if not (path := self.path_of(url)):
                continue
            if location and not self._names.is_taken(index := f"{host_folder(url)}/index.html"):
                path = self.add(index, _forwarding_page(relative_href(path, index)))
            self.start_page = self.start_page or path

    def _note_type(self, path: str, row: Row) -> None:
        """Gives an object in a bucket its response's type. A mirror's pages and styles are in UTF-8."""
        if self._upload and (media_type := row["content_type"]):
            is_rewritten = self._rewrites_links and ("html" in media_type or media_type == "text/css")
            charset = "utf-8" if is_rewritten else row["encoding"]
            content_type = f"{media_type}; charset={charset.lower()}" if charset else media_type
            self._upload.note_type(path, content_type)

    def _stored(self) -> Iterator[Stored]:
        for row, response, _ in self._usage.judged(SUCCESSES):
            if response and row["body"] == "stored" and not (row["location"] and self._is_redirect(row)):
                yield self._key_of(row["url"], response.options.key_space), row, response

    def _key_of(self, url: str, space: str = "") -> bytes:
        return self._rules.key(url, space) if space else self._catalog.key_of(self._rules, url)

    def _is_redirect(self, row: Row) -> bool:
        """Whether a page with a 2xx status leads, by a script or a refresh, to another that the job has."""
        if row["method"] != "GET" or (key := self._key_of(row["location"])) == self._key_of(row["url"]):
            return False
        target = self._catalog.pages.get(key)
        return bool(target and target.is_success_or_redirect)

    def _content(self, path: str, row: Row, archived: ArchivedResponse) -> Iterable[bytes]:
        if not self._rewrites_links:
            archived = archived._replace(dom_place=None)
        response = self._pages.response(archived)
        if self._rewrites_links and (row["encoding"] or is_javascript(row["content_type"])):
            body = Body(archived.url, response)
            if body.document:
                # The scripts that made a DOM have done their work, and would undo it without their server.
                return [self._relinker.page(body, path, keeps_scripts=not archived.dom_place)]
            if body.media_type == "text/css":
                return [self._relinker.stylesheet(body, path)]
            if body.media_type == assets.SVG and (drawing := self._relinker.drawing(body, path)):
                return [drawing]
            if assets.is_readable_script(body) and (script := self._relinker.script(body, path)):
                return [script]
        return pieces_of(response.body or b"")

    def _follow(self, url: str) -> str | None:
        """The path of the file at the end of a URL's redirects."""
        pages = walk(url, lambda each: self._catalog.pages.get(self._key_of(each)), attrgetter("location"))
        path = next(filter(None, (self._names.path_of(page.key) for page in pages)), None)
        return None if not path or path in self._refused_paths else path


def _forwarding_page(href: str) -> bytes:
    href = html.escape(href)
    return (
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0; url={href}">\n'
        f'<title>Redirect</title><a href="{href}">{href}</a>\n'
    ).encode()
