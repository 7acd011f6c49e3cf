"""Decides under which key, and in which round, each staged capture is recorded.

Round 0 makes the job as it was before its last changes. Each later round has one more version of some pages,
and is logged as a recrawl, so that `diff` and `export --changes` work as they do after a crawl.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._importer.linking import IS_EXCHANGE, SITE, in_order
from fastcrawl._importer.staging import Capture, Staging
from fastcrawl._model.http import PDF_TYPES, is_text
from fastcrawl._model.signals import SiteFile
from fastcrawl._model.spelling import is_spelt_as, own_key, verbatim_key
from fastcrawl._settings import media_types
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._store.admission.links import LinkAdmission

MAX_ROUNDS = 20
"""Each round reads its sites' templates, so only this many versions of a page are compared one by one."""
IN_TIME = "date, (SELECT rank FROM files WHERE files.id = file), id"
"""The order of captures. For equal dates it does not depend on the order in which the files were named."""
IN_FILES = "(SELECT rank FROM files WHERE files.id = file), id"
_IS_PAGE = f"{IS_EXCHANGE} AND owner IS NULL"


class Plan(NamedTuple):
    rounds: int
    changes_since: str | None
    """The time from which captures count as changes. It is None if the files hold only one crawl."""
    added: int
    repeated: int
    removed: int


def plan(staging: Staging, catalog: Catalog, admission: LinkAdmission, changes_since: str | None) -> Plan:
    """Fills in the columns `key`, `is_asset` and `round`. A killed import gives its `changes_since` again."""
    db = staging.db
    db.execute("CREATE INDEX by_file ON captures (file, date)")
    db.execute("UPDATE files SET began_at = (SELECT min(date) FROM captures WHERE file = files.id)")
    files = db.execute("SELECT id FROM files ORDER BY began_at, name").fetchall()
    db.executemany("UPDATE files SET rank = ? WHERE id = ?", ((rank, id) for rank, (id,) in enumerate(files)))
    db.create_function("is_removed", 1, admission.removed.matches)
    # A removed capture is owned by no page. Its row stays, since it may be the original of a revisit.
    removed = db.execute(
        "UPDATE captures SET owner = 0 WHERE is_removed(url) OR is_removed(page_url)"
    ).rowcount
    _assign_keys(staging, catalog, admission.rules)
    total = staging.value("SELECT count(*) FROM captures WHERE key IS NOT NULL")
    _mark_new(staging, catalog)
    added = staging.value("SELECT count(round) FROM captures")
    changes_since = changes_since or _start_of_changes(staging, catalog)
    if changes_since:
        db.execute(
            f"""UPDATE captures SET round = max(1, place - max(0, total - {MAX_ROUNDS})) FROM (
                SELECT id AS placed, row_number() OVER (PARTITION BY key ORDER BY {IN_TIME}) AS place,
                    count(*) OVER (PARTITION BY key) AS total
                FROM captures WHERE round IS NOT NULL AND date >= ?) WHERE id = placed""",
            (changes_since,),
        )
    rounds = staging.value("SELECT ifnull(max(round), 0) + 1 FROM captures")
    return Plan(rounds, changes_since, added, total - added, removed)


def _assign_keys(staging: Staging, catalog: Catalog, rules: _core.Rules) -> None:
    """Gives each URL a key of its own. Of those that a crawl would merge, the shortest has the usual key."""
    db = staging.db
    db.execute("CREATE TABLE keys (key BLOB PRIMARY KEY, url TEXT) WITHOUT ROWID")
    db.execute("CREATE INDEX by_page ON captures (page_url, key_space)")
    db.execute(
        f"CREATE TABLE urls AS SELECT page_url, key_space, location, media_type, max(date) FROM captures "
        f"WHERE {_IS_PAGE} GROUP BY 1, 2 ORDER BY location IS NOT NULL, length(page_url), 1"
    )
    has_assets = staging.value("SELECT max(has_assets) FROM files WHERE began_at IS NOT NULL")
    for url, space, location, media_type, _ in db.execute("SELECT * FROM urls ORDER BY rowid"):
        key = _key_for(staging, catalog, rules, url, space, location)
        db.execute("INSERT OR IGNORE INTO keys VALUES (?, ?)", (key, url))
        is_asset = bool(SiteFile.at(url)) or (has_assets and media_types.is_asset(media_type or ""))
        db.execute(
            f"UPDATE captures SET key = ?, is_asset = ? WHERE page_url = ? AND key_space = ? AND +{_IS_PAGE}",
            (key, is_asset, url, space),
        )
    db.execute("CREATE INDEX by_key ON captures (key, date)")


def _key_for(
    staging: Staging, catalog: Catalog, rules: _core.Rules, url: str, space: str, location: str | None
) -> bytes:
    usual = rules.key(url, space)
    spelt, verbatim = own_key(rules, usual, url), verbatim_key(usual, url)
    holders = {}
    for key in (verbatim, spelt, usual):
        page = catalog.pages.get(key)
        if page and (url == page.url or (page.is_success and url == page.location)):
            return key
        holders[key] = page.url if page else staging.value("SELECT url FROM keys WHERE key = ?", key)
    if not holders[usual]:
        # The usual key is left for the target of a redirect such as that from /a to /a/.
        leads_to_twin = location and location != url and rules.key(location, space) == usual
        return verbatim if leads_to_twin else usual
    return verbatim if holders[spelt] or is_spelt_as(rules, url, holders[usual]) else spelt


def _mark_new(staging: Staging, catalog: Catalog) -> None:
    """Puts each capture into round 0, unless the job has it or a later record repeats it."""
    staging.db.execute(
        f"""UPDATE captures SET round = 0 WHERE id IN (
            SELECT last_value(id) OVER (
                PARTITION BY key, date, status, digest ORDER BY {IN_TIME}
                ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
            FROM captures WHERE key IS NOT NULL)"""
    )
    is_held = (
        "EXISTS (SELECT 1 FROM held WHERE url = captures.url AND date = captures.date "
        "AND status = captures.status AND +digest = captures.digest)"
    )
    for capture in in_order(staging, f"round = 0 AND {is_held}", "id"):
        # Two POSTs to one URL may have got the same answer at the same time.
        page = catalog.pages.get(capture.key or b"")
        if page and page.fetched_at >= capture.date:
            staging.update(capture, round=None)


def _start_of_changes(staging: Staging, catalog: Catalog) -> str | None:
    """Returns when the second crawl among the files began, or the first that is later than the job."""
    if newest := catalog.imports.newest_fetch():
        later = staging.value("SELECT min(date) FROM captures WHERE round = 0 AND date > ?", newest)
        if later:
            return str(later)
    repeats = f"""
        SELECT date, digest, status, (SELECT began_at FROM files WHERE id = file) AS began_at,
            lag(date) OVER page AS earlier_date, lag(digest) OVER page AS earlier_digest
        FROM captures WHERE round = 0 AND NOT is_asset WINDOW page AS (PARTITION BY key ORDER BY {IN_TIME})"""
    in_later_file = f"SELECT min(began_at) FROM ({repeats}) WHERE began_at > earlier_date"
    with_other_body = (
        f"SELECT min(date) FROM ({repeats}) WHERE date > earlier_date AND digest != earlier_digest"
    )
    start: str | None = staging.value(in_later_file) or staging.value(with_other_body)
    return start


def widen_scope(staging: Staging, catalog: Catalog, admission: LinkAdmission) -> None:
    """Takes the folders of the pages into the scope, so that a recrawl stays where the archive has been.

    They do not become seeds, since a seed may reach a private address and gets the user's headers.
    """
    pages = "SELECT page_url FROM captures WHERE round IS NOT NULL AND {} ORDER BY length(page_url)"
    for condition in ("NOT is_asset", "is_asset"):
        for (url,) in staging.db.execute(pages.format(condition)):
            if admission.rules.refusal(url, is_requested=True) == "out_of_scope":
                admission.widen_scope([url])
        if any(catalog.scope.root_urls(one_per_host=True, limit=1)):
            break
    catalog.meta.set("scope_grew", False)


def options_for_bodies(staging: Staging) -> GivenOptions:
    """Returns the options with which a recrawl downloads the kinds of file that the archive has."""
    options: GivenOptions = {}
    query = "SELECT DISTINCT media_type, is_asset FROM captures WHERE round IS NOT NULL AND status = 200"
    for media_type, is_asset in staging.db.execute(f"{query} AND media_type IS NOT NULL"):
        if is_asset and media_types.is_asset(media_type):
            options["assets"] = True
        elif not is_text(media_type):
            options["documents" if media_type in PDF_TYPES else "files"] = True
    return options


def captures_of_round(staging: Staging, number: int) -> Iterator[Capture]:
    """Yields a round's captures in the order of their files, but the versions of one page in that of time.

    The first round begins with the captures that belong to a site and not to a page.
    """
    firsts = f"""
        SELECT first_value(id) OVER (PARTITION BY key ORDER BY {IN_TIME}) FROM captures WHERE round = ?1"""
    return itertools.chain(
        staging.captures(f"owner = {SITE} AND ?1 = 0 ORDER BY {IN_TIME}", number),
        staging.captures(f"id IN ({firsts}) ORDER BY {IN_FILES}", number),
        staging.captures(f"round = ?1 AND id NOT IN ({firsts}) ORDER BY {IN_TIME}", number),
    )
