"""Gives the records of `export --audit` their columns. The export itself may not import the audit."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._export.options import AUDIT_COLUMNS
from fastcrawl._export.records import Context
from fastcrawl._jobs.workers import in_this_process, on_threads

# A page that has moved to another spelling of its URL is listed under that, which is the record's location.
_QUERY = f"""
    SELECT {", ".join(AUDIT_COLUMNS)} FROM pages
    WHERE url IN (:url, :location) AND method = :method AND fetched_at = :fetched_at ORDER BY url != :url"""


def with_audit(context: Context) -> Context:
    """Adds the audit's columns to an export's context, if its options ask for them."""
    return context._replace(audit=functools.partial(_columns, context)) if context.options.audit else context


@contextlib.contextmanager
def _columns(context: Context, catalog: Catalog) -> Iterator[Callable[[Row], Row]]:
    from fastcrawl._audit.facts.database import open_facts

    mapper = on_threads if context.mapper is in_this_process else context.mapper
    with open_facts(catalog.folder, mapper, context.show_progress, context.warn) as facts:
        if not facts.is_complete:
            context.warn("the crawl has not seen all of the site, so a page may have more inlinks.")

        def add_columns(record: Row) -> Row:
            # A running crawl may have added the record since the facts were read.
            values = facts.db.execute(_QUERY, record).fetchone() or [None] * len(AUDIT_COLUMNS)
            for (name, kind), value in zip(AUDIT_COLUMNS.items(), values, strict=True):
                record[name] = None if value is None else kind(value)
            return record

        yield add_columns
