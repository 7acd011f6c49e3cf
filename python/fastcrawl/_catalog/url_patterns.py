"""The queries of rendering. The table `shapes` has what --render auto has learnt about each URL pattern."""

from collections.abc import Iterator

from fastcrawl._catalog.recrawls import Recrawls
from fastcrawl._catalog.sql import Tables
from fastcrawl._model.request import Request


class UrlPatterns(Tables):
    def get(self, origin: str, name: str) -> tuple[int, bool]:
        """Gives the number of a pattern's samples, and whether rendering has changed any."""
        row = self._row("SELECT samples, is_dynamic FROM shapes WHERE origin = ? AND name = ?", origin, name)
        return (row[0], bool(row[1])) if row else (0, False)

    def put(self, origin: str, name: str, samples: int, is_dynamic: bool) -> None:
        self._write("INSERT OR REPLACE INTO shapes VALUES (?, ?, ?, ?)", origin, name, samples, is_dynamic)

    def of_page(self, key: bytes) -> tuple[bool, str, str | None] | None:
        """Returns whether and why a record was rendered, and its URL pattern, if `note_page` has set them."""
        query = "SELECT rendered, render_reason, shape FROM pages WHERE key = ? AND render_reason IS NOT NULL"
        row = self._row(query, key)
        return (bool(row[0]), row[1], row[2]) if row else None

    def note_page(
        self, key: bytes, is_rendered: bool, reason: str, pattern: str | None, dom: int | None
    ) -> None:
        """Adds to a record whether and why it was rendered, its URL pattern, and the capture of its DOM."""
        statement = "UPDATE pages SET rendered = ?, render_reason = ?, shape = ?, dom = ? WHERE key = ?"
        self._write(statement, is_rendered or None, reason, pattern, dom, key)

    def revisit_unrendered(self) -> Iterator[list[Request]]:
        is_html = "ifnull(content_type, 'text/html') IN ('text/html', 'application/xhtml+xml')"
        condition = f"rendered IS NULL AND status BETWEEN 200 AND 299 AND size AND {is_html}"
        return Recrawls(self._db).revisit_where(condition)

    def revisit_taken_for_static(self, origin: str, url_pattern: str) -> Iterator[list[Request]]:
        condition = "render_reason = 'static' AND shape = ? AND instr(url, ?) = 1"
        return Recrawls(self._db).revisit_where(condition, url_pattern, f"{origin}/")
