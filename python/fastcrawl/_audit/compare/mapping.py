"""Says where a page of the old site should be on the new one."""

import re
from collections.abc import Iterable, Iterator, Mapping

from fastcrawl import _core
from fastcrawl._audit.compare.map_file import read_map_file
from fastcrawl._files.temporary import Scratch
from fastcrawl._settings import values
from fastcrawl.errors import UsageError

_BEFORE_URL = re.compile("=(?=https?://)", re.IGNORECASE)
_BEFORE_PATH = re.compile("=(?=/)")
_WITHIN_WORD = re.compile(r"\w[\w-]")


class AddressMap(Scratch):
    """The prefixes of --map, the single pages of --map-file, and the move of the whole site."""

    def __init__(self, old_origin: str | None, new_origin: str | None) -> None:
        """An origin is None if its job has several."""
        super().__init__(
            "CREATE TABLE pages (old TEXT PRIMARY KEY, new TEXT, line INTEGER, is_used INTEGER DEFAULT 0)"
        )
        self._old_origin = old_origin
        self._new_origin = new_origin
        self._prefixes: dict[str, str] = {}
        self._used_prefixes: set[str] = set()

    def add_prefixes(self, pairs: Mapping[str, str] | Iterable[str]) -> None:
        for old_text, new_text in pairs.items() if isinstance(pairs, Mapping) else map(_split, pairs):
            old, new = self._resolved(old_text, new_text, "--map")
            if self._prefixes.setdefault(old, new) != new:
                raise UsageError(f"--map gives {old} two new addresses.")
        self._prefixes = dict(sorted(self._prefixes.items(), key=lambda pair: -len(pair[0])))

    def add_file(self, path: str) -> None:
        for line, old_text, new_text in read_map_file(path):
            old, new = self._resolved(old_text, new_text, f"{path}, line {line}")
            self.db.execute("INSERT OR IGNORE INTO pages (old, new, line) VALUES (?, ?, ?)", (old, new, line))
            if earlier := self.value("SELECT line FROM pages WHERE old = ? AND new != ?", old, new):
                raise UsageError(f"{path} gives {old} two new addresses, on lines {earlier} and {line}.")

    def map_origins(self) -> tuple[str, str] | None:
        """Maps one job's origin to the other's and gives both, unless they are equal or --map has."""
        old, new = self._old_origin, self._new_origin
        if not old or not new or old == new or f"{old}/" in self._prefixes:
            return None
        self._prefixes[f"{old}/"] = f"{new}/"
        self._used_prefixes.add(f"{old}/")
        return old, new

    def on_new_site(self, url: str) -> str:
        """The old address as visitors will ask the new site for it. Only a change of origin applies."""
        root = f"{_core.origin_of(url)}/"
        new_root = self._prefixes.get(root, root)
        return url if new_root.startswith(root) else _moved(url, root, new_root)

    def expected(self, url: str) -> str:
        """The address at which the page should now be."""
        if new := self.value("UPDATE pages SET is_used = 1 WHERE old = ? RETURNING new", url):
            return self._on_staging(new)
        for old, new in self._prefixes.items():
            if url.startswith(old) and not _WITHIN_WORD.match(url, len(old) - 1):
                self._used_prefixes.add(old)
                return self._on_staging(_moved(url, old, new))
        return url

    def unused(self) -> Iterator[str]:
        """Says which of the user's mappings have applied to no page."""
        for old in self._prefixes:
            if old not in self._used_prefixes:
                yield f"--map {old} applies to no page of the old job."
        count, line, old = self.db.execute(
            "SELECT count(*), min(line), old FROM pages WHERE NOT is_used"
        ).fetchone()
        if count:
            yield f"{count:,} of the rows of --map-file name no page of the old job, as line {line}: {old}"

    def _on_staging(self, url: str) -> str:
        """A mapping may name the addresses that the pages will have once the new site has taken over."""
        return url if self._new_origin and url.startswith(f"{self._new_origin}/") else self.on_new_site(url)

    def _resolved(self, old: str, new: str, where: str) -> tuple[str, str]:
        try:
            return _absolute(old, self._old_origin), _absolute(new, self._new_origin)
        except ValueError as error:
            raise UsageError(f"{where}: {error}") from None


def _split(pair: str) -> tuple[str, str]:
    """Splits OLD-URL=NEW-URL, either of which may have = in its query."""
    parts = _BEFORE_URL.split(pair)
    if len(parts) == 1:
        parts = _BEFORE_PATH.split(pair)
    if len(parts) == 1:
        raise UsageError(
            "--map takes OLD-URL=NEW-URL, where each begins with https:// or /. For a table, give --map-file."
        )
    if len(parts) > 2:
        raise UsageError("a --map has more than two URLs; give each pair a --map, or put it in --map-file.")
    return parts[0], parts[1]


def _absolute(address: str, origin: str | None) -> str:
    address = address.strip()
    if address.startswith("/"):
        if not origin:
            raise ValueError(f"{address} needs its scheme and host, since its job has several sites.")
        address = origin + address
    return values.without_userinfo(values.url(address))


def _moved(url: str, old: str, new: str) -> str:
    """Replaces a prefix. It does no harm if only one of the two ends with a slash."""
    rest = url.removeprefix(old)
    if rest and old.endswith("/") and new[-1].isalnum() and not rest.startswith("?"):
        return f"{new}/{rest}"
    if new.endswith("/") and not old.endswith("/"):
        return new + rest.removeprefix("/")
    return new + rest
