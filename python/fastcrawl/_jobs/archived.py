"""Reads pages back from a job's archive."""

from fastcrawl._archive.archive import ArchiveDamage, archive_of
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import ArchivedResponse
from fastcrawl._fetcher.http.responses import decompress, response_from_head
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import HttpResponse, Spooling
from fastcrawl.errors import JobError


def require_bodies(catalog: Catalog) -> None:
    if not catalog.captures.last_id() and catalog.exports.has_downloaded_bodies():
        raise JobError(
            f"the job in {catalog.folder} has kept no bodies to read; crawl again, without --no-bodies."
        )


class ArchivedPages:
    """The responses in one job's archive. It uses no database, so it works in any thread or process."""

    def __init__(self, catalog: Catalog, agent: str = "") -> None:
        """`agent` is the name by which robots meta tags address the crawler."""
        self._archive = archive_of(catalog)
        self._agent = agent

    def response(self, archived: ArchivedResponse) -> HttpResponse:
        """Reads a response, decompressed, with its DOM as its body. Raises ArchiveDamage if it is lost."""
        head, payload = self._archive.read_record(archived.place)
        response = response_from_head(head)
        if archived.dom_place:
            return response.with_dom(bytes(self._archive.read_record(archived.dom_place)[1]))
        if archived.payload_place:
            _, payload = self._archive.read_record(archived.payload_place)
        return decompress(response._replace(body=payload), archived.size, Spooling())

    def body(self, archived: ArchivedResponse) -> Body:
        return Body(archived.url, self.response(archived), self._agent)

    def body_if_any(self, archived: ArchivedResponse | None) -> Body | None:
        """Like `body`, but a lost response gives None. Whoever exports that page reports its loss."""
        try:
            return self.body(archived) if archived else None
        except ArchiveDamage:
            return None
