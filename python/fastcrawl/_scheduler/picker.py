"""Takes the requests for a lease from a site's queue, and ends those that must not be sent."""

import math
from collections.abc import Iterable, Sequence

from fastcrawl import _core
from fastcrawl._model import STORE, Outgoing
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import RENEWAL_PRIORITY, Request
from fastcrawl._model.result import LeaseEnd, Result, ResultBatch, Skip
from fastcrawl._model.steering import Steering
from fastcrawl._scheduler import errbacks
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.failing_sites import result_without_request
from fastcrawl._scheduler.frontier import Frontier
from fastcrawl._scheduler.gates import GateContext, Screened, SiteGate
from fastcrawl._scheduler.leases import ISOLATE_AFTER_CRASHES, NO_FETCHER, PageLimits
from fastcrawl._scheduler.placement import MAX_LEASE_SIZE
from fastcrawl._scheduler.site import Site
from fastcrawl._scheduler.user_requests import LinkedFirst, RequestSecrets
from fastcrawl._settings.refusal import refusal

MAX_LEASE_BODY_BYTES = 1_000_000
RESULT_GRACE = 20.0
"""The last result of a lease gets this long to pass through the Store."""
FAIL_AFTER_CRASHES = ISOLATE_AFTER_CRASHES + 3
"""Any one death may be chance, so a request fails only after three Fetchers died with nothing else."""


class RequestPicker:
    """Chooses the requests of each lease. It works on a run of them at a time, since that is cheaper."""

    def __init__(
        self,
        context: GateContext,
        gates: Sequence[SiteGate],
        rules: _core.Rules,
        frontier: Frontier,
        page_limits: PageLimits,
        linked_first: LinkedFirst,
        secrets: RequestSecrets,
    ) -> None:
        self._settings, self._leases = context.settings, context.leases
        self._rules = rules
        self._frontier = frontier
        self._page_limits = page_limits
        self._gates = gates
        self._linked_first = linked_first
        self._secrets = secrets
        self._refusals = ResultBatch()
        self.steering = Steering()

    def flush(self) -> Outgoing:
        """Gives the message for the Store about the requests that have been ended, if there are any."""
        refusals, self._refusals = self._refusals, ResultBatch()
        return [(STORE, refusals)] if refusals else []

    def take(self, domain: Domain, site: Site, size: int, now: float) -> list[Request]:
        """Takes up to `size` requests to fetch. Those that are refused on the way go to the Store."""
        picked: list[Request] = []
        ended: list[Result | Skip] = []
        room, limit = self._page_limits.room_in_recrawl(domain)
        least_priority = self._priority_of_rivals(domain, site, now)
        while len(picked) < size and len(ended) < MAX_LEASE_SIZE:
            if picked and site.top_priority < least_priority:
                break
            run, is_last = self._take_run(domain, site, picked, size, now)
            if not run:
                break
            for request in self._screen(site, run, ended, now):
                if room < math.inf and request.adds_record:
                    room -= 1
                    if room < 0:
                        ended.append(Skip(request, limit))
                        continue
                picked.append(request)
            if picked and is_last:
                break
        self._send_to_store(domain, site, ended, now)
        return picked

    def awaits_answer(self, site: Site) -> bool:
        """Whether a site's next submission must wait for the answer to an earlier one."""
        submissions = site.submissions
        if submissions.latest and self._leases.with_key(submissions.latest):
            return True
        return submissions.is_any_interrupted and site.has_delayed

    def end_without_request(self, domain: Domain, site: Site, now: float) -> None:
        """Ends those requests of a failing site for which there is no point in waiting."""
        ended: list[Result | Skip] = []
        due_by = math.inf if site.health.given_up else now
        while len(ended) < min(MAX_LEASE_SIZE, self._page_limits.left(domain)):
            if (request := next(self._frontier.peek(domain, site, 1, due_by), None)) is None:
                break
            reason = refusal(self._settings, self._rules, request) or self._steered_refusal(request)
            result = Skip(request, reason) if reason else result_without_request(site, request, now)
            if result is None:
                break
            self._frontier.remove(domain, site, 1, due_by)
            ended.append(result)
        self._send_to_store(domain, site, ended, now)

    def take_for_errbacks(self, domain: Domain, site: Site, size: int, now: float) -> list[Request]:
        """Takes up to `size` requests whose failure is known. One that has crashed too often is recorded."""
        requests = list(self._frontier.peek(domain, site, size, now))
        if requests:
            self._frontier.remove(domain, site, len(requests), now)
        crashing = [each for each in requests if each.crashes >= FAIL_AFTER_CRASHES]
        self._lease_to_store(domain, site, [Result.of_known_failure(each, now) for each in crashing], now)
        return [each for each in requests if each.crashes < FAIL_AFTER_CRASHES]

    def _priority_of_rivals(self, domain: Domain, site: Site, now: float) -> float:
        """The highest priority that another of the domain's sites has ready."""
        others = domain.sites.values() if self._frontier.has_priorities else ()
        ready = (each.top_priority for each in others if each is not site and is_ready(each, now))
        return max(ready, default=-math.inf)

    def _take_run(
        self, domain: Domain, site: Site, picked: list[Request], size: int, now: float
    ) -> tuple[list[Request], bool]:
        """Takes some requests that may share a lease with those `picked`, and says whether no more may."""
        run: list[Request] = []
        body_bytes = sum([len(request.body) for request in picked if request.body])
        for request in self._frontier.peek(domain, site, size - len(picked), now):
            # One that may have killed a Fetcher, may be sent only once or renews secrets goes alone.
            is_sent_once = not request.retry or request.key in self._linked_first.unsent_in
            goes_alone = is_sent_once or request.crashes > 0 or request.priority == RENEWAL_PRIORITY
            if goes_alone and (picked or run):
                break
            if request.submission:
                request = site.submissions.resumed(request)
            if request.is_submission and not self._gets_turn(site, request, [*picked, *run]):
                # It moves to its queue, since as a due retry it would hold up the answer that it waits for.
                self._frontier.remove(domain, site, len(run) + 1, now)
                self._frontier.put_back(site.origin, [request])
                return run, True
            run.append(request)
            body_bytes += len(request.body or b"")
            if goes_alone or body_bytes >= MAX_LEASE_BODY_BYTES:
                self._frontier.remove(domain, site, len(run), now)
                return run, True
        if run:
            self._frontier.remove(domain, site, len(run), now)
        return run, False

    def _gets_turn(self, site: Site, submission: Request, in_lease: list[Request]) -> bool:
        """Whether a submission may be sent now. If so, the site's next must wait for it."""
        if submission.alias_of or not site.submissions.needs_turn(submission):
            return True
        if self.awaits_answer(site) or any(each.key == site.submissions.latest for each in in_lease):
            return False
        site.submissions.latest = submission.key
        return True

    def _screen(
        self, site: Site, requests: list[Request], ended: list[Result | Skip], now: float
    ) -> list[Request]:
        """Gives the requests that may be sent, and adds what the others come to to `ended`."""

        def sift(screened: Iterable[Screened]) -> list[Request]:
            kept = []
            for each in screened:
                if isinstance(each, Request):
                    kept.append(each)
                else:
                    ended.append(each)
            return kept

        # A link was judged when it was found, but the settings may have changed since.
        settings, rules = self._settings, self._rules
        requests = sift(
            [Skip(each, reason) if (reason := refusal(settings, rules, each)) else each for each in requests]
        )
        if self.steering.exclude:
            requests = sift(
                [Skip(each, reason) if (reason := self._steered_refusal(each)) else each for each in requests]
            )
        for gate in self._gates:
            requests = sift(gate.screen(site, requests))
        if self._linked_first.unsent_in:
            requests = sift([self._linked_first.sent_once(each, now) for each in requests])
        requests = sift(self._secrets.screen(requests, now))
        return sift(
            [
                Result(each, now, error="crashed", failed=True)
                if each.crashes >= FAIL_AFTER_CRASHES
                else each
                for each in requests
            ]
        )

    def _steered_refusal(self, request: Request) -> SkipReason | None:
        """Unlike --exclude of `run`, steering also refuses seeds, since their list may be at fault."""
        is_excluded = self.steering.excludes(request.url) or self.steering.excludes(request.current_url)
        return SkipReason.EXCLUDED if is_excluded else None

    def _send_to_store(self, domain: Domain, site: Site, ended: list[Result | Skip], now: float) -> None:
        without_errback = [each for each in ended if not errbacks.take_over(self._frontier, each)]
        self._lease_to_store(domain, site, without_errback, now)

    def _lease_to_store(self, domain: Domain, site: Site, ended: Sequence[Result | Skip], now: float) -> None:
        """Leases ended requests to the Store, so that they are queued again if the message is lost."""
        if not ended:
            return
        requests = [result.request for result in ended]
        lease = self._leases.open(
            domain,
            site,
            requests,
            fetcher=NO_FETCHER,
            holder=STORE,
            issued_at=now,
            expires_at=now + RESULT_GRACE,
        )
        for item in (*ended, LeaseEnd(lease)):
            self._refusals.add(item)


def is_ready(site: Site, now: float) -> bool:
    """Whether a site has a request that could be leased now."""
    is_held = site.parked or site.health.given_up or site.health.is_exhausted or site.is_being_checked
    return not is_held and site.ready_at() <= now
