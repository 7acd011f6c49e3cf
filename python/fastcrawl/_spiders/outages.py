"""Keeps an outage from turning a spider's queue into failures, by making its requests wait."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable

from fastcrawl._model.http import HttpResponse
from fastcrawl._model.reasons import SkipReason
from fastcrawl._scheduler.failing_sites import MAX_BACKOFF_IN_OUTAGE
from fastcrawl._scheduler.network import DEFAULT_GIVE_UP_AFTER, GIVE_UP_WITHOUT_CHECK, needs_name_server
from fastcrawl._settings import Settings

MAX_SITES_KEPT = 50
"""So many of the sites that have answered are remembered for the next run."""
CHECK_LIFETIME = 2.0


class Outages:
    """Decides whether a request that got no connection waits, or fails as it would under Scrapy.

    It fails at once if its site has never answered, unless a site that has answered is now silent too. A site
    that has answered is waited for: briefly if another still answers, and otherwise for --give-up-after.
    """

    def __init__(
        self,
        settings: Settings,
        answered: Iterable[str],
        answers: Callable[[str], Awaitable[bool]],
        warn: Callable[[str], None],
    ) -> None:
        """`answers` sends a connectivity check to an origin."""
        self._backoff = settings.backoff
        self._limit = DEFAULT_GIVE_UP_AFTER if settings.give_up_after is None else settings.give_up_after
        self._answered = dict.fromkeys(answered)
        self._answers = answers
        self._warn = warn
        self._silent_since: dict[str, float] = {}
        self._checks: dict[str, tuple[float, asyncio.Future[bool]]] = {}
        self._has_stopped = asyncio.Event()
        self.has_given_up = False

    @property
    def sites_to_remember(self) -> list[str]:
        return list(self._answered)[-MAX_SITES_KEPT:]

    def on_answer(self, origin: str) -> None:
        self._answered[origin] = None
        self._silent_since.pop(origin, None)

    def stop(self) -> None:
        """Cancels the requests that wait, now or later. They stay in the job's queue."""
        self._has_stopped.set()

    async def wait(self, origin: str, failure: HttpResponse) -> bool:
        """Returns True when a request that got no connection may be tried again, or False if it fails."""
        is_known = origin in self._answered
        may_be_ours = failure.is_local or failure.error in ("dns", "timeout")
        is_refused = failure.error == SkipReason.PRIVATE_ADDRESS or (
            failure.error == "tls" and failure.is_permanent
        )
        if is_refused or not (is_known or may_be_ours) or (failure.error == "proxy" and not is_known):
            return False
        is_network_up = await self._does_another_site_answer(origin, by_name=failure.error == "dns")
        if not is_known and is_network_up is not False:
            return False
        if origin not in self._silent_since:
            if not self._silent_since:
                self._warn(
                    f"{origin} does not answer ({failure.cause}); its requests wait (--give-up-after)."
                )
            self._silent_since[origin] = time.monotonic()
        seconds = time.monotonic() - self._silent_since[origin]
        if is_network_up and seconds >= min(self._limit, GIVE_UP_WITHOUT_CHECK):
            self._answered.pop(origin, None)
            return False
        self.has_given_up |= seconds >= self._limit
        delay = min(max(self._backoff, seconds / 2, 0.1), MAX_BACKOFF_IN_OUTAGE)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._has_stopped.wait(), delay)
            raise asyncio.CancelledError
        return True

    async def _does_another_site_answer(self, origin: str, *, by_name: bool) -> bool | None:
        """Asks the last site that has answered for the first time. It gives None if there is no such site."""
        others = (each for each in reversed(self._answered) if each != origin)
        suitable = [each for each in others if not by_name or needs_name_server(f"{each}/")]
        if not suitable:
            return None
        reference = next((each for each in suitable if each not in self._silent_since), suitable[0])
        began_at, check = self._checks.get(reference, (0.0, None))
        if check is None or (check.done() and time.monotonic() - began_at > CHECK_LIFETIME):
            check = asyncio.ensure_future(self._answers(reference))
            self._checks[reference] = time.monotonic(), check
        return await asyncio.shield(check)
