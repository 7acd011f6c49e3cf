"""One call of `steer`: reads its options, and refuses what the job cannot take."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import SPIDER_FILE
from fastcrawl._jobs import credentials, saved_settings
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.seeding import refuse_new_hosts
from fastcrawl._model.steering import Steering
from fastcrawl._secrets.names import has_secret_in_query
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import as_flags, read_options
from fastcrawl._settings.values import without_userinfo
from fastcrawl._store.admission.removed import RemovedUrls
from fastcrawl.errors import UsageError

_READ_AS = {"exclude": "exclude", "unexclude": "exclude", "rate": "rate", "add": "urls"}
"""The option of `run` whose reader each value has."""


class Change(NamedTuple):
    """What the user asks for, parsed and checked."""

    exclude: tuple[str, ...] = ()
    unexclude: tuple[str, ...] = ()
    rate: float | None = None
    add: tuple[str, ...] = ()
    add_seeds: bool = False
    pause: bool = False
    resume: bool = False
    stop: bool = False

    @classmethod
    def read(cls, raw: Mapping[str, object], spell: Callable[[str], str] = str) -> Self:
        """Raises UsageError for a bad value. It names the option as `spell` does."""

        if unknown := [name for name in raw if name not in cls._fields]:
            raise UsageError(f"steer has no option {unknown[0]!r}; it takes {', '.join(cls._fields)}.")

        def parsed(name: str) -> object:
            if name not in _READ_AS:
                return bool(raw[name])
            option = _READ_AS[name]
            value = read_options({option: raw[name]}, lambda _: spell(name))[option]
            if raw[name] in ("", [""], "none") and not value:
                raise UsageError(f"{spell(name)} needs a value.")
            return value

        change = cls(**{name: parsed(name) for name in raw})  # type: ignore[arg-type]
        if change.pause + change.resume + change.stop > 1:
            raise UsageError(f"give only one of {spell('pause')}, {spell('resume')} and {spell('stop')}.")
        if change.add_seeds and not change.add:
            raise UsageError(f"{spell('add_seeds')} lets {spell('add')} name a new host; give that too.")
        if not all(isinstance(seed, str) for seed in change.add):
            raise UsageError(f"{spell('add')} takes only URLs; give a Request to `crawl`.")
        if both := set(change.exclude) & set(change.unexclude):
            raise UsageError(f"{both.pop()!r} is given to both {spell('exclude')} and {spell('unexclude')}.")
        return change

    def checked_for(self, catalog: Catalog, steering: Steering) -> Self:
        """Gives the change with its seeds as the job takes them. Raises UsageError if it cannot be made."""
        if catalog.folder.exists(SPIDER_FILE):
            raise UsageError(
                f"the job in {catalog.folder} is a Scrapy spider's, which has its own queue and cannot be "
                "steered. Stop it with Ctrl+C, and repeat its command with the new options."
            )
        settings = Settings(**saved_settings.load(catalog))
        self._check_unexclude(catalog, settings, steering)
        change = self._replace(add=tuple(map(settings.page_url, self.add)))
        steered = change.applied_to(steering, settings.rate)
        try:
            _core.Rules("any", (), (*settings.exclude, *steered.exclude))
        except ValueError as error:
            raise UsageError(f"the job cannot take so many patterns: {error}") from None
        for url in change.add:
            _check_seed(catalog, settings, steered, url)
        if not change.add_seeds:
            refuse_new_hosts(catalog, change.add)
        return change

    def applied_to(self, steering: Steering, saved_rate: float | None) -> Steering:
        kept = [pattern for pattern in steering.exclude if pattern not in self.unexclude]
        if self.rate is not None:
            steering = steering._replace(rate=self.rate, replaced_rate=saved_rate)
        return steering._replace(
            serial=steering.serial + 1,
            exclude=tuple(dict.fromkeys([*kept, *self.exclude])),
            exclusions_undone=steering.exclusions_undone + len(steering.exclude) - len(kept),
            seeds=tuple(dict.fromkeys([*steering.seeds, *self.add])),
            is_paused=self.pause or (steering.is_paused and not self.resume),
            must_stop=self.stop or steering.must_stop,
        )

    def _check_unexclude(self, catalog: Catalog, settings: Settings, steering: Steering) -> None:
        for pattern in self.unexclude:
            if pattern in steering.exclude:
                continue
            if pattern in settings.exclude:
                others = tuple(each for each in settings.exclude if each != pattern)
                again = Commands.of(catalog).run(exclude=others or "")
                raise UsageError(f"{pattern!r} was given to `run`, and only a run can drop it: {again}")
            steered = as_flags({"exclude": steering.exclude}) or "no exclusion"
            raise UsageError(f"{pattern!r} is not excluded; the job was steered with {steered}.")


def _check_seed(catalog: Catalog, settings: Settings, steering: Steering, url: str) -> None:
    """Refuses a seed that would never be fetched, or that would carry or attract a secret."""
    if url != without_userinfo(url) or has_secret_in_query(url):
        raise UsageError("a seed with a password or a key cannot go through a file; give it to `run`.")
    if settings.shard:
        raise UsageError(
            "every shard must get a new seed, so it cannot be steered in; give it to their runs."
        )
    if steering.excludes(url):
        raise UsageError(f"{url} matches a steered exclusion; undo that with --unexclude.")
    if RemovedUrls.of(catalog).matches(url):
        raise UsageError(f"{url} matches a pattern that `fastcrawl remove` was given, so no run fetches it.")
    origin = _core.origin_of(url)
    if credentials.were_given(catalog) and origin not in catalog.scope.seed_origins():
        raise UsageError(
            f"the job sends its headers and credentials to its seeds' origins, and {origin} is not one of "
            "them. If it may have them, give the seed to `run`."
        )
