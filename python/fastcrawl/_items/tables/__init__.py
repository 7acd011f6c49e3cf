"""Turns a page's tables of data into rows under their headers."""

from fastcrawl._items.tables.rows import table_rows

__all__ = ["table_rows"]
