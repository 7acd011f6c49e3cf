"""The tables from which links are judged: the seeds' sites, depths and trap allowances."""

from collections.abc import Iterable, Iterator, Sequence

from fastcrawl import _core
from fastcrawl._catalog.sql import Tables
from fastcrawl._model.request import Request


class Scope(Tables):
    """The queries of admission. A root is the host and folder of a seed, or of a seed's redirect."""

    def add_roots(self, urls: Iterable[str]) -> None:
        rows = [(*_core.root_of(url), _core.origin_of(url)) for url in urls]
        self._db.executemany("INSERT OR IGNORE INTO roots VALUES (?, ?, ?)", rows)

    def root_urls(self, *, one_per_host: bool, limit: int = -1) -> Iterator[str]:
        query = f"SELECT origin || folder FROM roots {'GROUP BY site' if one_per_host else ''} LIMIT ?"
        return (url for (url,) in self._db.execute(query, (limit,)))

    def has_root_on_host_of(self, url: str) -> bool:
        return bool(self._row("SELECT 1 FROM roots WHERE site = ?", _core.root_of(url)[0]))

    def add_out_of_scope_redirect(self, seed: str, target: str, target_key: bytes) -> None:
        """Notes a seed that redirects out of its prefix."""
        self._write("INSERT OR REPLACE INTO strays VALUES (?, ?, ?)", seed, target, target_key)

    def take_seeds_redirected_to(self, target_key: bytes) -> list[str]:
        rows = self._rows("DELETE FROM strays WHERE target_key = ? RETURNING seed", target_key)
        return [seed for (seed,) in rows]

    def add_seed_origins(self, origins: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO seeded VALUES (?)", zip(sorted(origins), strict=True))

    def seed_origins(self) -> Iterator[str]:
        """The origins that the user gave in any run, without those that seeds redirected to."""
        return (origin for (origin,) in self._db.execute("SELECT origin FROM seeded"))

    def is_recorded_or_admitted(self, key: bytes) -> bool:
        """Whether a key has a record or, if depths are tracked, has been admitted."""
        query = "SELECT 1 FROM pages WHERE key = ?1 UNION ALL SELECT 1 FROM reach WHERE key = ?1"
        return bool(self._row(query, key))

    def keep_links(self, request: Request, packed_links: bytes, is_redirect: bool) -> int:
        """Keeps a fetched page's links, and gives the least depth at which the page has been met."""
        statement = (
            "INSERT INTO reach VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET depth = min(depth, ?2), links = ?3, redirects = ?4 RETURNING depth"
        )
        return int(self._rows(statement, request.key, request.depth, packed_links, is_redirect)[0][0])

    def note_depth(self, key: bytes, depth: int) -> tuple[bytes | None, bool] | None:
        """If this is the least depth so far, gives the page's kept links and whether it is a redirect."""
        statement = (
            "INSERT INTO reach (key, depth) VALUES (?1, ?2) "
            "ON CONFLICT DO UPDATE SET depth = ?2 WHERE ?2 < depth RETURNING links, redirects"
        )
        rows = self._rows(statement, key, depth)
        return rows[0] if rows else None

    def met_below_seeds(self, keys: Sequence[bytes]) -> list[bytes]:
        """Those of the keys whose least depth so far is more than 0."""
        return [key for (key,) in self._select_many("SELECT key FROM reach WHERE key IN {} AND depth", keys)]

    def is_known_suspect(self, key: bytes) -> bool:
        return bool(self._row("SELECT 1 FROM suspects WHERE key = ?", key))

    def add_suspects(self, keys: list[bytes]) -> bool:
        """Gives whether any of the keys was new."""
        return (
            self._db.executemany("INSERT OR IGNORE INTO suspects VALUES (?)", zip(keys, strict=True)).rowcount
            > 0
        )

    def spend_allowance(self, family: str, allowance: int | None) -> bool:
        """Counts one more suspect link of a site or path. Gives False once the allowance is used up."""
        statement = (
            "INSERT INTO allowances VALUES (?, 1) ON CONFLICT DO UPDATE SET spent = spent + 1 WHERE spent < ?"
        )
        return self._write(statement, family, allowance)
