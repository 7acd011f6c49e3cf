"""What becomes of a link: it is passed on to the Scheduler, or accounted for as skipped."""

import sqlite3
from collections import deque
from collections.abc import Iterable

from fastcrawl import _core
from fastcrawl._model import ASSET, CHECK, FOLLOWED, LISTED, MAX_REDIRECTS, Batch, Found, Task
from fastcrawl._settings import Settings
from fastcrawl._settings.refusal import NO_HTTPS, refusal
from fastcrawl._store.admission.traps import GROWTH, SUSPICIONS, Traps
from fastcrawl._store.catalog.catalog import set_meta
from fastcrawl._store.catalog.journal import Journal

SIEVE_SLOTS = 1 << 18
_ROWS = 4096
CHECKED = ("out_of_scope", "not_included", "max_depth", "no_follow")
"""The reasons for which a link is not followed, and --check-links asks for its target all the same."""

# Of a key's refused links the nearest is kept, but one that only --max-depth stops comes before all others.
_SKIP = """
    INSERT INTO skipped (key, url, reason, depth, referrer, kind, queued) SELECT ?1, ?2, ?3, ?4, ?5, ?6, 0
    WHERE NOT EXISTS (SELECT 1 FROM pages WHERE key = ?1)
    ON CONFLICT DO UPDATE SET url = ?2, reason = ?3, depth = ?4, referrer = ?5, kind = ?6
    WHERE NOT queued AND (?3 != 'max_depth', ?4) < (reason != 'max_depth', depth)
"""


def rules_of(database: sqlite3.Connection, settings: Settings) -> _core.Rules:
    """With the scope of the job's seeds open."""
    rules, group = settings.rules(), "" if settings.scope == "prefix" else "GROUP BY site"
    for (url,) in database.execute(f"SELECT origin || folder FROM roots {group}"):
        rules.add_root(url)
    return rules


class Intake:
    def __init__(
        self, database: sqlite3.Connection, settings: Settings, sieve_slots: int = SIEVE_SLOTS
    ) -> None:
        self._db = database
        self._settings = settings
        self._sieve_slots = sieve_slots
        self._forget()
        self._offsite_rules = settings.offsite_rules()
        self.rules = rules_of(database, settings)
        self._traps = Traps(database, settings, self.rules)

    def _forget(self) -> None:
        self._sieve = _core.Sieve(self._sieve_slots)
        self._loose_sieves = {kind: _core.Sieve(self._sieve_slots // 16) for kind in (ASSET, CHECK)}

    def add_roots(self, urls: Iterable[str]) -> None:
        """Opens the scope of seeds, or of the URLs that they redirect to."""
        roots = {_core.root_of(url): url for url in urls}
        rows = [(*root, _core.origin_of(url)) for root, url in roots.items()]
        self._db.executemany("INSERT OR IGNORE INTO roots VALUES (?, ?, ?)", rows)
        if sum(map(self.rules.add_root, roots.values())):
            set_meta(self._db, "scope_grew", True)

    def follow(self, found: Found, batch: Batch, *, grows: bool = False) -> bytes:
        """Gives the links that it passed on."""
        if found.kind in (ASSET, CHECK):
            return self._take_loosely(found, batch)
        followed = self._take(found, batch, grows)
        if self._settings.max_depth is None:
            return followed
        waiting = deque(self._reach(followed, found.depth))
        while waiting:
            found = waiting.popleft()
            waiting += self._reach(self._take(found, batch, grows), found.depth)
        return followed

    def _take(self, found: Found, batch: Batch, grows: bool) -> bytes:
        settings, (links, refused) = self._settings, self._sift(found, grows)
        is_too_deep = settings.max_depth is not None and found.depth > settings.max_depth
        is_unwanted = found.depth and not settings.follow and found.kind != FOLLOWED
        if is_too_deep or is_unwanted:
            reason = "no_follow" if is_unwanted else "max_depth"
            links, refused = b"", refused + [(*link, reason) for link in _core.unpack_links(links)]
        self.skip(refused, found.depth, found.referrer, found.kind)
        if links:
            batch.found.append(Found(links, *found[1:]))
        if settings.check_links and found.kind != LISTED:
            urls = [url for key, url, reason in refused if reason in CHECKED and not self._is_crawled(key)]
            urls = [url for url in urls if self._offsite_rules.judge(url) is None]
            self._queue_checks(urls, found, batch)
        return links

    def _take_loosely(self, found: Found, batch: Batch) -> bytes:
        links, refused = self._loose_sieves[found.kind].sift(found.links, 0, self._offsite_rules)
        if found.hops > MAX_REDIRECTS:
            links, refused = b"", refused + [(*link, "too_nested") for link in _core.unpack_links(links)]
        self.skip(refused, found.depth, found.referrer, found.kind)
        if found.kind == CHECK:
            self._queue_checks([url for _, url in _core.unpack_links(links)], found, batch)
        elif links:
            batch.found.append(found._replace(links=links))
        return links

    def _queue_checks(self, urls: list[str], found: Found, batch: Batch) -> None:
        if urls:
            batch.found.append(found._replace(links=self.rules.pack(urls, CHECK), kind=CHECK, data=None))

    def _is_crawled(self, key: bytes) -> bool:
        query = "SELECT 1 FROM pages WHERE key = ?1 UNION ALL SELECT 1 FROM reach WHERE key = ?1"
        return bool(self._db.execute(query, (key,)).fetchone())

    def _sift(self, found: Found, grows: bool) -> tuple[bytes, list[tuple[bytes, str, str]]]:
        """Seeds, and what sitemaps list or an extractor asks for, are never taken for traps."""
        depth, page, traps = found.depth, found.referrer, self._traps
        if found.kind == FOLLOWED or found.data:
            # A plain link to the same page may just have passed.
            return _core.Sieve(1).sift(found.links, depth, self.rules)
        if not depth or not page:
            return self._sieve.sift(found.links, depth, self.rules)
        grows = grows or traps.is_growing(page, depth - 1)
        links, refused = self._sieve.sift(found.links, depth, self.rules, traps.core, page, grows)
        if not refused:
            return links, refused
        if admitted := {link: link[1] for link in refused if link[2] in SUSPICIONS and traps.admits(*link)}:
            links += self.rules.pack(list(admitted.values()))
            refused = [link for link in refused if link not in admitted]
        return links, refused

    def skip(
        self, refused: list[tuple[bytes, str, str]], depth: int, referrer: str | None, kind: str = ""
    ) -> None:
        if refused:
            self._db.executemany(_SKIP, [(*link, depth, referrer, kind or None) for link in refused])

    def least_depth(self, task: Task, links: bytes, redirects: bool) -> int:
        """Under --max-depth, keeps a page's links: a shorter path to it may bring them within the limit."""
        if self._settings.max_depth is None:
            return task.depth
        (depth,) = self._db.execute(
            "INSERT INTO reach VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET depth = min(depth, ?2), links = ?3, redirects = ?4 RETURNING depth",
            (task.key, task.depth, links, redirects),
        ).fetchall()[0]
        return int(depth)

    def _reach(self, links: bytes, depth: int) -> list[Found]:
        """The links of the recorded pages that turn out to be nearer a seed than was known."""
        nearer = []
        for key, _ in _core.unpack_links(links):
            for kept, redirects in self._db.execute(
                "INSERT INTO reach (key, depth) VALUES (?1, ?2) "
                "ON CONFLICT DO UPDATE SET depth = ?2 WHERE ?2 < depth RETURNING links, redirects",
                (key, depth),
            ).fetchall():
                lowered = "UPDATE pages SET depth = ?2 WHERE key = ?1 AND ?2 < depth RETURNING url"
                if (pages := self._db.execute(lowered, (key, depth)).fetchall()) and kept:
                    nearer.append(Found(kept, depth + (not redirects), pages[0][0]))
        return nearer

    def rejudge(self, journal: Journal, *, everything: bool) -> None:
        """Lets in the skipped URLs that a wider scope now allows, or with `everything`, new settings."""
        which = f"reason NOT IN ('invalid_url', 'not_http', 'too_nested', '{NO_HTTPS}')"
        if not everything:
            which = "reason = 'out_of_scope' AND NOT queued"
        fields = "id, reason, queued, ifnull(kind, ''), key, url, depth, referrer"
        query = f"SELECT {fields} FROM skipped WHERE id > ? AND id <= ? AND {which} ORDER BY id LIMIT {_ROWS}"
        last = 0
        self._forget()
        # A link that is still a trap gets a new row.
        (end,) = self._db.execute("SELECT max(id) FROM skipped").fetchone()
        while rows := self._db.execute(query, (last, end)).fetchall():
            batch, last = Batch(), rows[-1][0]
            for row, old_reason, queued, kind, key, url, depth, referrer in rows:
                task = Task(key, url, depth, referrer, kind=kind)
                if reason := self._reason(task, old_reason):
                    if reason != old_reason:
                        self._db.execute("UPDATE skipped SET reason = ? WHERE id = ?", (reason, row))
                    continue
                self._db.execute("DELETE FROM skipped WHERE id = ?", (row,))
                if queued:
                    batch.requeued.append(task)
                else:
                    found = Found(self.rules.pack([url]), depth, referrer, 0, kind)
                    self.follow(found, batch, grows=old_reason == GROWTH)
            journal.append(batch)
        set_meta(self._db, "scope_grew", False)

    def _reason(self, task: Task, old_reason: str) -> str | None:
        """robots.txt is not judged here: the Scheduler does that again before any request."""
        if old_reason == "nofollow" and not self._settings.ignore_robots:
            return old_reason
        if old_reason == "logout" and self._settings.skip_logout is not False:
            return old_reason
        if old_reason == "excluded" and self.rules.excluding(task.url) is not None:
            return old_reason
        return refusal(self._settings, self.rules, task)
