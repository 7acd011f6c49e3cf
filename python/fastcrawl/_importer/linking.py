"""Links the staged records that belong together.

Those are a response and its request, a revisit and its original, and a page that fastcrawl has archived with
its DOM, its sub-requests and its redirects to another spelling.
"""

from collections.abc import Iterator

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._importer.sources import Fault
from fastcrawl._importer.staging import Capture, Staging
from fastcrawl._model.capture import DOM_PREFIX, SCREENSHOT_PREFIX
from fastcrawl._model.robots import MAX_ROBOTS_REDIRECTS
from fastcrawl._model.routes import without_route
from fastcrawl._model.signals import SiteFile

IS_EXCHANGE = "kind IN ('response', 'revisit', 'resource')"
SITE = -1
"""The owner of a capture that a crawl has made of its own accord, such as that of robots.txt."""
_INDEXES = (
    "captures (url, date)",
    "captures (record_id)",
    "captures (declared_digest) WHERE digest IS NOT NULL",
    "captures (digest)",
    "captures (request) WHERE request IS NOT NULL",
    "captures (owner) WHERE owner IS NOT NULL",
    "requests (record_id)",
    "requests (concurrent_to)",
)
_IS_NEIGHBOUR = """
    id = captures.id + {side} * iif(captures.file IN (SELECT file FROM begin_with_request), -1, 1)
    AND NOT EXISTS (SELECT 1 FROM captures AS other WHERE other.request = requests.id)"""
_IS_ITS_REQUEST = (
    "record_id = captures.concurrent_to",
    "concurrent_to = captures.record_id",
    # Some writers name neither record in the other, and only put them side by side.
    _IS_NEIGHBOUR.format(side=1),
    _IS_NEIGHBOUR.format(side=-1),
)
_IS_OWN = "file IN (SELECT id FROM files WHERE is_own)"


def pair_requests(staging: Staging) -> None:
    """Gives each capture its request. One that has none counts as the answer to a GET."""
    db = staging.db
    for number, index in enumerate(_INDEXES):
        db.execute(f"CREATE INDEX index_{number} ON {index}")
    db.execute(
        "CREATE TABLE begin_with_request AS SELECT file FROM requests GROUP BY 1 "
        "HAVING min(id) + 1 IN (SELECT min(id) FROM captures GROUP BY file)"
    )
    for condition in _IS_ITS_REQUEST:
        db.execute(
            "UPDATE captures SET (request, key_space) = (SELECT max(id), ifnull(key_space, '') FROM requests "
            f"WHERE {condition} AND url = captures.url) WHERE request IS NULL AND {IS_EXCHANGE}"
        )
    # The answer to a HEAD has a length and no body.
    db.execute("UPDATE captures SET truncation = NULL WHERE key_space LIKE 'HEAD:%'")


def list_held(staging: Staging, catalog: Catalog) -> None:
    """Copies the index of the job's archive, in which the catalog could not look up a URL or a digest."""
    staging.db.execute("CREATE TABLE held (id INTEGER PRIMARY KEY, url, date, status, digest, media_type)")
    rows = (
        (each.id, each.url, each.date, each.status, each.digest, each.media_type)
        for each in catalog.captures.all()
    )
    staging.db.executemany("INSERT INTO held VALUES (?, ?, ?, ?, ?, ?)", rows)
    staging.db.execute("CREATE INDEX held_by_url ON held (url, date)")
    staging.db.execute("CREATE INDEX held_by_digest ON held (digest)")


def resolve_revisits(staging: Staging, catalog: Catalog) -> Iterator[Fault]:
    """Gives each revisit its original, which may be a revisit too. Yields those that have none."""
    has_resolved = True
    while has_resolved:
        has_resolved = False
        for revisit in in_order(staging, "digest IS NULL", "date, id"):
            if found := _original_of(staging, catalog, revisit):
                has_resolved = True
                own_head = () if revisit.status is None else ("status", "media_type", "location")
                staging.update(
                    revisit, **{name: value for name, value in found.items() if name not in own_head}
                )
    for revisit in staging.captures("digest IS NULL ORDER BY id"):
        yield staging.fault(
            revisit, f"the revisit of {revisit.url} has no original in these files or in the job"
        )
    staging.db.execute("DELETE FROM captures WHERE digest IS NULL")


def other_digests(staging: Staging) -> Iterator[tuple[str, str]]:
    """Yields the digest that a response declares and the one that it has in the job, where they differ."""
    query = "SELECT declared_digest, digest FROM captures WHERE declared_digest != digest"
    return staging.db.execute(f"{query} AND key IS NOT NULL AND original IS NULL")


def in_order(staging: Staging, condition: str, order: str) -> Iterator[Capture]:
    """Yields the captures that now meet a condition. The caller may change any of them meanwhile."""
    staging.db.execute("DROP TABLE IF EXISTS turns")
    staging.db.execute(f"CREATE TABLE turns AS SELECT id FROM captures WHERE {condition} ORDER BY {order}")
    for (number,) in staging.db.execute("SELECT id FROM turns ORDER BY rowid"):
        if capture := staging.capture("id = ?", number):
            yield capture


def _original_of(staging: Staging, catalog: Catalog, revisit: Capture) -> dict[str, object] | None:
    """Returns the columns that a revisit takes from its original, among the files or else in the job."""
    url = revisit.refers_to_url or revisit.url
    # A 304 has no payload, so any digest in its record may be that of nothing.
    declared = None if revisit.is_not_modified else revisit.declared_digest
    stored = declared and (catalog.imports.stored_digest(declared) or declared)
    found = (
        _in_files(staging, "record_id = ?", revisit.refers_to_id)
        or _in_files(staging, "declared_digest = ?", declared)
        or _in_either(staging, "digest = ?", stored)
    )
    if not found and (date := revisit.refers_to_date):
        # The dates of WARC 1.0 have whole seconds.
        named = "url = ? AND date BETWEEN ? AND ? ORDER BY date = ? DESC"
        found = _in_either(staging, named, url, date[:19], f"{date[:19]}~", date)
    elif not found and revisit.is_not_modified:
        earlier = "url = ? AND date <= ? AND status = 200 ORDER BY date DESC"
        found = _in_either(staging, earlier, url, revisit.date)
    return found[1] if found else None


_Original = tuple[str, dict[str, object]]
"""The date of an original, and the columns that a revisit takes from it."""


def _in_either(staging: Staging, condition: str, *values: object) -> _Original | None:
    """Returns the later of the originals that meet a condition in the files and in the job."""
    found = _in_files(staging, condition, *values), _in_job(staging, condition, *values)
    return max(filter(None, found), key=lambda each: each[0], default=None)


def _in_files(staging: Staging, condition: str, *values: object) -> _Original | None:
    if not (found := staging.capture(f"digest IS NOT NULL AND {condition}", *values)):
        return None
    columns = {
        name: getattr(found, name) for name in ("digest", "truncation", "status", "media_type", "location")
    }
    return found.date, columns | {"original": found.original or found.id}


def _in_job(staging: Staging, condition: str, *values: object) -> _Original | None:
    query = f"SELECT date, -id, digest, status, media_type FROM held WHERE {condition} LIMIT 1"
    if not (row := staging.db.execute(query, values).fetchone()):
        return None
    return row[0], dict(zip(("original", "digest", "status", "media_type"), row[1:], strict=True))


def attach_to_pages(staging: Staging, rules: _core.Rules) -> None:
    """Gives an owner to each capture that is archived with a page, and has no record of its own."""
    staging.db.execute(f"UPDATE captures SET page_url = url WHERE {IS_EXCHANGE}")
    for dom in in_order(staging, f"kind = '{DOM_PREFIX}'", "date, id"):
        _attach_dom(staging, dom)
    for screenshot in in_order(staging, f"kind = '{SCREENSHOT_PREFIX}'", "id"):
        of_page = f"url = ? AND date <= ? AND kind = '{DOM_PREFIX}' ORDER BY date DESC"
        if its_dom := staging.capture(of_page, screenshot.url, screenshot.date):
            staging.update(screenshot, owner=its_dom.owner)
    _attach_to_sites(staging)
    redirects = f"location IS NOT NULL AND owner IS NULL AND key_space = '' AND {_IS_OWN}"
    # The target follows its redirect, unless it has answered a recrawl with a 304, which is not archived.
    for which in ("date >= ?2 ORDER BY date, id", "date < ?2 AND page_url = ?3 ORDER BY date DESC"):
        for redirect in in_order(staging, redirects, "date DESC, id DESC"):
            _attach_redirect(staging, rules, redirect, which)
    # A browser asks for ranges of a file that it may also have whole. Such a part is no version of the file.
    staging.db.execute(
        "UPDATE captures SET owner = (SELECT max(id) FROM captures AS whole WHERE url = captures.url "
        "AND status = 200 AND key_space = '' AND owner IS NULL) WHERE status = 206 AND owner IS NULL"
    )


def _attach_to_sites(staging: Staging) -> None:
    """Finds the site files that fastcrawl has archived, and their redirects. They had no records."""
    staging.db.create_function("site_file_at", 1, SiteFile.at)
    is_own_get = f"{IS_EXCHANGE} AND key_space = '' AND {_IS_OWN}"
    for capture in in_order(staging, f"{is_own_get} AND site_file_at(url) IS NOT NULL", "id"):
        staging.update(capture, owner=SITE)
        hop = capture
        for _ in range(MAX_ROBOTS_REDIRECTS):
            target = staging.capture(
                f"url = ? AND date >= ? AND {is_own_get} ORDER BY date", hop.location, hop.date
            )
            # A site may redirect to one of its pages, which the crawl may have fetched too.
            if not target or (target.status == 200 and target.media_type == "text/html"):
                break
            staging.update(target, owner=SITE)
            hop = target


def _attach_dom(staging: Staging, dom: Capture) -> None:
    """Finds a DOM's page, and the sub-requests that a crawl has written just before the DOM."""
    has_dom = f"SELECT 1 FROM captures AS made WHERE made.owner = captures.id AND made.kind = '{DOM_PREFIX}'"
    page = staging.capture(
        f"url = ? AND date <= ? AND {IS_EXCHANGE} AND owner IS NULL AND location IS NULL "
        f"AND NOT EXISTS ({has_dom}) ORDER BY date DESC",
        without_route(dom.url),
        dom.date,
    )
    if not page:
        return
    staging.update(dom, owner=page.id)
    staging.update(page, page_url=dom.url)
    accept = "SELECT accept FROM requests WHERE id = ?"
    earlier = dom
    while before := staging.capture(
        f"id < ? AND +file = ? AND {_IS_OWN} ORDER BY id DESC", earlier.id, dom.file
    ):
        # The browser sends an Accept header of its own.
        if not before.request or staging.value(accept, before.request) == staging.value(accept, page.request):
            break
        staging.update(earlier := before, owner=page.id)


def _attach_redirect(staging: Staging, rules: _core.Rules, redirect: Capture, which: str) -> None:
    """Joins a redirect such as that from /a to /a/ with its target, as the crawl did in one record."""
    assert redirect.location
    if rules.key(redirect.url) != rules.key(redirect.location):
        return
    target = staging.capture(
        f"url = ?1 AND id != ?4 AND key_space = '' AND {IS_EXCHANGE} AND {_IS_OWN} AND {which}",
        *(redirect.location, redirect.date, redirect.url, redirect.id),
    )
    if target and (page := staging.capture("id = ? AND location IS NULL", target.owner or target.id)):
        staging.update(redirect, owner=page.id)
        staging.update(page, page_url=redirect.url)
