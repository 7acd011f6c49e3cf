"""The Steering: what `fastcrawl steer` has asked of a job, as the ring's components get it."""

import functools
from typing import NamedTuple, Self

from fastcrawl import _core


class Steering(NamedTuple):
    """The sum of all changes so far. Applying it twice does no harm."""

    serial: int = 0
    """It rises with each change. It is 0 for a job that nobody has steered."""
    exclude: tuple[str, ...] = ()
    exclusions_undone: int = 0
    """How many patterns have been taken out of `exclude`. The job notes how many it has acted on."""
    rate: float | None = None
    replaced_rate: float | None = None
    """The --rate that the job had saved when `rate` was set."""
    run_id: str = ""
    """The one run for which the remaining fields hold."""
    seeds: tuple[str, ...] = ()
    is_paused: bool = False
    must_stop: bool = False

    def for_run(self, run_id: str) -> Self:
        """Leaves out what was meant for another run. Whoever wrote a job elsewhere cannot know the id."""
        if run_id and run_id == self.run_id:
            return self
        return self._replace(run_id=run_id, seeds=(), is_paused=False, must_stop=False)

    def excludes(self, url: str) -> bool:
        return bool(self.exclude) and _rules_for(self.exclude).is_excluded(url)


@functools.lru_cache(2)
def _rules_for(exclude: tuple[str, ...]) -> _core.Rules:
    return _core.Rules("any", (), exclude)
