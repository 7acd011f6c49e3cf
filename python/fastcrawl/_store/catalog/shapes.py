"""The `shapes` table: what --render auto has learnt about each kind of page on a site."""

from fastcrawl._model.rendering import Shape
from fastcrawl._store.catalog.sql import Tables


class Shapes(Tables):
    def get(self, origin: str, name: str) -> Shape:
        row = self._row("SELECT samples, is_dynamic FROM shapes WHERE origin = ? AND name = ?", origin, name)
        return Shape(row[0], bool(row[1])) if row else Shape()

    def put(self, origin: str, name: str, shape: Shape) -> None:
        self._write("INSERT OR REPLACE INTO shapes VALUES (?, ?, ?, ?)", origin, name, *shape)
