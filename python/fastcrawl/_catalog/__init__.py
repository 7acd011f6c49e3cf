"""All SQL of the job's database, pages.sqlite. No other code knows its tables."""

from fastcrawl._catalog.catalog import FILE, Catalog

__all__ = ["FILE", "Catalog"]
