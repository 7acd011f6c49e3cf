"""Says what to request next on the way to a site's tdmrep.json. Nothing here does any I/O."""

from fastcrawl import _core
from fastcrawl._model.reasons import HARMFUL
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import SiteCheck
from fastcrawl._model.robots import MAX_ROBOTS_REDIRECTS, RedirectChain, RobotsFetch
from fastcrawl._model.signals import SiteFile
from fastcrawl._settings import Settings


def tdmrep_url(origin: str) -> str:
    return origin + SiteFile.TDMREP


class TdmrepFetch:
    """The requests for one site's file. Each hop obeys the robots.txt of its own site, which comes first."""

    def __init__(self, origin: str, robots: _core.Robots, settings: Settings, rules: _core.Rules) -> None:
        request = Request(key=b"", url=tdmrep_url(origin), depth=0, referrer=origin, kind=Kind.TDMREP)
        self._chain = RedirectChain(request, settings.user_agent, ignore_robots=settings.ignore_robots)
        self._chain.set_rules(origin, robots)
        self._rules = rules
        self._robots_fetch: RobotsFetch | None = None

    @property
    def request(self) -> Request:
        if self._robots_fetch:
            # Without a referrer, the Store does not take the file for that of one of the job's sites.
            return self._robots_fetch.request._replace(referrer=None)
        return self._chain.request

    @property
    def crawl_delay(self) -> float:
        return self._chain.crawl_delay

    def on_answer(self, answer: SiteCheck) -> bytes | None:
        """Gives the file, or None if `request` must be sent next. One that is out of reach is empty."""
        chain = self._chain
        if fetch := self._robots_fetch:
            if (robots_txt := fetch.on_answer(answer.location, answer.body)) is None:
                return None
            chain.set_robots(fetch.origin, robots_txt)
        elif not answer.location:
            return answer.body
        elif chain.request.hops >= MAX_ROBOTS_REDIRECTS or self._rules.refusal(answer.location) in HARMFUL:
            return b""
        else:
            chain.request = chain.request._replace(url=answer.location, hops=chain.request.hops + 1)
        origin = chain.unread_origin
        self._robots_fetch = RobotsFetch(origin) if origin else None
        return b"" if chain.forbidding_rule else None
